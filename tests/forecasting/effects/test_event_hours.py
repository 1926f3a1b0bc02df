"""An event's `pickups`, through the commands."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest

import cabcast
from tests.support.orders import NOW, export_orders, set_clock, simulate_rides
from tests.support.towns import simulate_trips

HEADER = "date,end,event,zone,pickups\n"
FINAL = "2024-03-05 18:00,22:00,Final,north,200\n"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = tmp_path_factory.mktemp("overrides")
    cabcast.ingest(store, simulate_trips("2024-01-29", "2024-03-04"))
    cabcast.train(store, model="gp")
    return store


def events(rows):
    return pd.read_csv(io.StringIO(HEADER + rows))


def by_zone(table, column="mean"):
    return table.pivot(index=table.columns[0], columns="zone", values=column)


@pytest.mark.parametrize("pickups", [0, 7, 5000])
def test_a_day_gets_the_figure_and_no_other_changes(store, pickups):
    expected = cabcast.forecast(store)
    table = cabcast.forecast(store, scenario=events(f"2024-03-06,,Fair,south,{pickups}\n"))
    is_own = (table["date"] == "2024-03-06") & (table["zone"] == "south")
    [row] = table[is_own].itertuples()
    assert (row.forecast, row.mean) == (pickups, pickups)
    assert row.hi95 == round(pickups + 1.96 * pickups**0.5)
    pd.testing.assert_frame_equal(table[~is_own], expected[~is_own])


def test_hours_get_the_figure_and_the_others_keep_theirs(store):
    plain = by_zone(cabcast.forecast(store, every="hour"))["north"]["2024-03-05"]
    table = cabcast.forecast(store, every="hour", scenario=events(FINAL))
    for column in ("mean", "forecast"):
        hours = by_zone(table, column)["north"]["2024-03-05"].to_numpy()
        assert hours[18:22].sum() == pytest.approx(200, abs=0.3)
        np.testing.assert_allclose(hours[:18], plain[:18], rtol=0.03)
    day = by_zone(cabcast.forecast(store, scenario=events(FINAL)))["north"]["2024-03-05"]
    assert day == pytest.approx(hours.sum(), abs=0.5)

    parts = cabcast.explain(store, every="hour", scenario=events(FINAL))
    own = parts[(parts["part"] == "Final") & (parts["pickups"].abs() > 0.01)]
    assert own["time"].dt.hour.tolist() == [18, 19, 20, 21]


def test_days_and_zones_share_the_figure_and_a_narrower_event_holds_within_it(store):
    strike = "2024-03-05,2024-03-12,Strike,,800\n"
    table = by_zone(cabcast.forecast(store, days=9, scenario=events(strike)))
    assert table["2024-03-05":].to_numpy().sum() == pytest.approx(800, abs=0.01)
    nested = events("2024-03-06,,Fair,north,500\n" + strike)
    table.loc["2024-03-06", "north"] = 500
    np.testing.assert_allclose(by_zone(cabcast.forecast(store, scenario=nested)), table[:7])


def test_an_ingested_file_is_events_and_not_counts(store, tmp_path):
    copy = shutil.copytree(store, tmp_path / "store")
    (tmp_path / "plans.csv").write_text(HEADER + FINAL)
    cabcast.ingest(copy, tmp_path / "plans.csv")
    evening = cabcast.forecast(copy, shifts="18-22", in_zone="north")
    assert evening["mean"][1] == pytest.approx(200, abs=0.01)
    dropoffs = [cabcast.forecast(each, measure="dropoffs") for each in (copy, store)]
    pd.testing.assert_frame_equal(*dropoffs)


@pytest.mark.slow
def test_neither_bookings_nor_todays_trips_move_it(tmp_path, monkeypatch):
    set_clock(monkeypatch)
    cabcast.ingest(tmp_path, export_orders(simulate_rides("2024-01-22", "2024-03-19")))
    cabcast.train(tmp_path, model="gp")
    start = NOW.ceil("h")
    fair = {"date": [start], "end": start + pd.Timedelta("2h"), "event": "Fair", "pickups": 90}
    hours = cabcast.forecast(tmp_path, every="hour", total=True, scenario=pd.DataFrame(fair))
    own = hours[hours["time"] >= start][:2]
    assert own["mean"].sum() == pytest.approx(90, abs=0.01)
    assert own["booked"].sum() > 0


@pytest.mark.parametrize(
    ("cells", "message"),
    [({"pickups": -5}, "from 0"), ({"pickups": "20%"}, "uplift"), ({"uplift": 50}, "Keep one")],
)
def test_mistakes_are_named(store, cells, message):
    with pytest.raises(cabcast.CabcastError, match=message):
        cabcast.forecast(store, scenario=events(FINAL).assign(**cells))
