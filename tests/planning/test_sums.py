"""`forecast` and `validate` by area, shift and measure."""

import io
import shutil

import duckdb
import pandas as pd
import pytest

import cabcast
from cabcast.planning.settings import THREE_SHIFTS

COLUMNS = ["forecast", "lo80", "hi80", "lo95", "hi95", "mean", "name"]
# The same shifts, for a table with a column `time`.
SHIFT = """(time - interval 6 hour)::date::timestamp as date,
    ['06-14', '14-22', '22-06'][1 + hour(time - interval 6 hour) // 8] as shift"""


def test_the_means_of_shifts_are_the_sums_of_their_hours_across_a_clock_change(cli, store):
    printed = cli("forecast", "--store", store, "--by", "borough", "--shifts", THREE_SHIFTS)
    shifts = pd.read_csv(io.StringIO(printed.stdout), parse_dates=["date"])
    assert list(shifts) == ["date", "shift", "zone", *COLUMNS]
    hours = cabcast.forecast(store, start="2024-03-09", days=8, every="hour")
    sums = duckdb.from_df(hours).aggregate(f"{SHIFT}, sum(mean) as total").df()
    both = shifts.merge(sums)
    assert len(both) == 21
    assert both["mean"].tolist() == pytest.approx(both["total"].tolist(), abs=1e-3)
    # A third of each day's 600 trips, drawn at random, is 200 give or take 15.
    assert ((both["hi80"] - both["lo80"]) / 2).between(11, 19).all()


@pytest.mark.parametrize("every", ["hour", "day", "week", "month"])
def test_areas_add_up_over_any_period(store, every):
    depots = pd.DataFrame({"zone": ["north", "south"], "area": "Main"})
    areas = cabcast.forecast(store, by=depots, every=every, days=2, quantiles=0.9)
    total = cabcast.forecast(store, total=True, every=every, days=2)
    assert areas.iloc[:, 0].equals(total.iloc[:, 0])
    assert areas["mean"].tolist() == pytest.approx(total["mean"].tolist(), abs=2e-3)
    assert areas["q90"].tolist() == pytest.approx(areas["hi80"].tolist())


def test_shifts_are_days_of_their_own(cli, store):
    refused = cli("forecast", "--store", store, "--shifts", "6-14", "--every", "week", fails=True)
    assert "Leave out --every week" in refused.stderr


def test_each_measure_comes_in_its_own_unit(store):
    def add_up(measure, **options):
        return cabcast.forecast(store, measure=measure, **options).groupby("zone")["mean"].sum()

    pickups = add_up("pickups").sum()
    assert add_up("revenue").sum() == pytest.approx(20 * pickups, rel=0.01)
    assert add_up("dropoffs")["port"] == pytest.approx(pickups / 2, rel=0.05)
    hours = add_up("cab-hours", shifts=THREE_SHIFTS)
    assert hours.tolist() == pytest.approx([pickups / 2 * m / 60 for m in (11, 7)], rel=0.07)


def test_validation_counts_the_true_shifts_and_sees_no_later_demand(store, log, tmp_path):
    def validate(name, later):
        copy = shutil.copytree(store, tmp_path / name)
        cabcast.ingest(copy, later, service="fleet")
        options = {"by": "borough", "shifts": THREE_SHIFTS, "model": "gp"}
        return cabcast.validate(copy, start="2024-03-02", horizons=[7], **options).forecasts

    later = log[log["pickup_time"] >= "2024-03-09"]
    rows = validate("whole", later)
    trips = duckdb.from_df(log.rename(columns={"pickup_time": "time"}))
    both = rows.merge(trips.aggregate(f"{SHIFT}, count(*) as trips").df())
    assert len(both) == 16 * 3 - 1  # the last night has not ended
    assert both["actual"].equals(both["trips"].astype(float))

    thinned = validate("thinned", later[::3])
    assert thinned[COLUMNS][:42].equals(rows[COLUMNS][:42])
    assert thinned["mean"].iloc[-1] < 0.9 * rows["mean"].iloc[-1]


def test_revenue_is_in_cents(tmp_path, log):
    early = log[log["pickup_time"] < "2024-02-12"]
    cabcast.ingest(tmp_path, early.assign(total=17.37))
    cabcast.train(tmp_path, model="gp")
    figures = cabcast.forecast(tmp_path, measure="revenue", every="week").select_dtypes("float")
    assert figures.equals(figures.round(2))
    assert not figures.equals(figures.round())
