import io
import re
import shutil

import numpy as np
import openpyxl
import pandas as pd
import pytest

import cabcast
from cabcast.planning.shifts import parse_shifts
from tests.support.towns import simulate_trips


def find_needs(log, utilisation):
    """The cabs that each shift's busiest hour needed."""
    hours = (log["dropoff_time"] - log["pickup_time"]) / pd.Timedelta("1h")
    by_hour = hours.groupby(log["pickup_time"].dt.floor("h")).sum()
    return by_hour.resample("8h", offset="6h").max()[1:-1] / utilisation


@pytest.mark.parametrize(("level", "slack"), [(0.5, 0.1), (0.9, 0.05)])
def test_the_cabs_cover_the_busiest_hour_as_often_as_asked(store, level, slack):
    # So low a utilisation makes a whole cab a small step.
    cabs = cabcast.roster(store, start="2024-03-11", service_level=level, utilisation=0.05)["cabs"]
    needs = find_needs(simulate_trips("2025-01-01", "2025-07-01", seed=1), 0.05).to_numpy()
    assert (cabs.to_numpy()[:, None] >= needs).mean() == pytest.approx(level, abs=slack)


def test_a_log_with_no_durations_needs_trip_minutes(cli, log):
    cabcast.ingest(None, log.loc[log["pickup_time"] < "2024-02-12", ["pickup_time", "zone"]])
    cabcast.train(model="gp")
    assert "--trip-minutes 15" in cli("roster", fails=True).stderr
    printed = cli("roster", "--trip-minutes", 12, "--utilisation", 0.5, "--shifts", "08-09")
    table = pd.read_csv(io.StringIO(printed.stdout))
    assert list(table) == ["date", "shift", "zone", "pickups", "cabs", "name"]
    # Nine hours in ten have at most 31 or 32 trips, where 25 are usual.
    assert table["cabs"].median() == pytest.approx(32 * 12 / 60 / 0.5, abs=1)


def test_an_area_with_no_demand_gets_no_cab(store, tmp_path):
    copy = shutil.copytree(store, tmp_path / "store")
    lone = pd.DataFrame({"pickup_time": ["2024-01-20 10:00"], "zone": "port"})
    cabcast.ingest(copy, lone, service="fleet", add=True)
    cabs = cabcast.roster(copy, by="borough", days=2).groupby("zone")["cabs"]
    assert (cabs.max()["Coast"], cabs.min()["Town"] > 0) == (0, True)


def test_the_sheet_has_names_and_shifts_down_and_a_week_across(store, tmp_path):
    table = cabcast.roster(store, by="zone", days=8, output=tmp_path / "roster.xlsx")
    workbook = openpyxl.load_workbook(tmp_path / "roster.xlsx")
    sheet = workbook["Roster"]
    rows = list(sheet.values)
    assert rows[2][:4] == ("Area", "Shift", "Sat 9 Mar", "Sun 10 Mar")
    assert [row[:2] for row in rows[3:7:3]] == [("=Hill", "06-14"), ("<b>Vale", "06-14")]
    assert sheet["A4"].data_type == "s"
    cabs = table.pivot(index=["zone", "shift"], columns="date", values="cabs").to_numpy()
    np.testing.assert_array_equal([row[2:] for row in rows[3:9]], cabs[:, :7])
    assert [row[2] for row in rows[10:17]] == ["Sat 16 Mar", *cabs[:, 7]]
    assert ([page.id for page in sheet.row_breaks.brk], sheet.page_setup.orientation) == (
        [10],
        "landscape",
    )
    assert workbook["Table"].max_row == len(table) + 1


def roster_of(folder, log, **options):
    cabcast.ingest(folder, log)
    cabcast.train(folder, model="gp")
    return cabcast.roster(folder, utilisation=0.05, **options)["cabs"]


@pytest.mark.slow
def test_trips_with_no_drop_off_time_take_as_long_as_the_others(log, tmp_path):
    log = log[log["pickup_time"] < "2024-02-12"]
    is_blank = (np.random.default_rng(0).random(len(log)) < 0.3) | (log["pickup_time"].dt.hour == 3)
    blanked = log.copy()
    blanked.loc[is_blank, ["dropoff_time", "dropoff_zone"]] = None
    whole, part = roster_of(tmp_path / "whole", log), roster_of(tmp_path / "part", blanked)
    assert part.sum() == pytest.approx(whole.sum(), rel=0.03)
    hours = [cabcast.forecast(tmp_path / n, measure="cab-hours")["mean"] for n in ("whole", "part")]
    np.testing.assert_allclose(*hours, rtol=0.03)


@pytest.mark.slow
def test_the_cabs_follow_trips_that_have_lately_become_shorter(log, tmp_path):
    log = log[log["pickup_time"] < "2024-03-09"]
    lengths = log["dropoff_time"] - log["pickup_time"]
    was_slow = (log["pickup_time"] < "2024-02-10").astype(int)
    slow = log.assign(dropoff_time=log["dropoff_time"] + 0.25 * lengths * was_slow)
    ratio = roster_of(tmp_path / "slow", slow).sum() / roster_of(tmp_path / "even", log).sum()
    assert 0.97 < ratio < 1.08  # The mean of all weeks is 13% longer than the last four's.


def test_a_further_shift_adds_no_cab_hours(store):
    options = {"start": "2024-03-11", "utilisation": 0.05}
    three = cabcast.roster(store, **options)
    four = cabcast.roster(store, shifts="06-14,14-22,22-06,10:15-18:15", **options)
    assert four["shift"][3] == "10:15-18:15"
    assert 0.97 * three["cabs"].sum() <= four["cabs"].sum() <= three["cabs"].sum()


def test_a_fixed_fleet_leaves_as_many_uncovered_as_it_says(cli, store):
    options = ("--store", store, "--start", "2024-03-11", "--by", "zone", "--utilisation", 0.1)
    printed = cli("roster", *options, "--cabs", 40)
    table = pd.read_csv(io.StringIO(printed.stdout))
    assert list(table)[4:] == ["cabs", "name", "needed", "uncovered"]
    assert set(table.groupby(["date", "shift"])["cabs"].sum()) == {40}
    plain = pd.read_csv(io.StringIO(cli("roster", *options).stdout))
    assert table["needed"].equals(plain["cabs"])

    later = simulate_trips("2025-01-01", "2025-07-01", seed=1)
    needs = (later["dropoff_time"] - later["pickup_time"]) / pd.Timedelta("1h") / 0.1
    hours = needs.groupby([later["pickup_time"].dt.floor("h"), later["zone"]]).agg(["size", "sum"])
    cabs = table.groupby("zone")["cabs"].mean()
    lost = hours["size"] * (1 - cabs.div(hours["sum"], level="zone")).clip(0)
    # It allows for an error in the day's level, which the simulation lacks.
    assert 0.95 < table["uncovered"].sum() / (lost.sum() * 7 / 181) < 1.25

    more = pd.read_csv(io.StringIO(cli("roster", *options, "--cabs", 50).stdout))
    gain = int(re.search(r"10 more cabs would cover (\d+)", printed.stderr)[1])
    assert gain == pytest.approx(table["uncovered"].sum() - more["uncovered"].sum(), abs=1)


def test_a_fixed_fleets_workbook_shows_what_is_uncovered_and_needed(store, tmp_path):
    table = cabcast.roster(store, cabs=4, output=tmp_path / "roster.xlsx")
    workbook = openpyxl.load_workbook(tmp_path / "roster.xlsx")
    for sheet, column in {"Roster": "cabs", "Uncovered": "uncovered", "Needed": "needed"}.items():
        shown = [row[2:] for row in list(workbook[sheet].values)[3:6]]
        expected = table.pivot(index="shift", columns="date", values=column)
        np.testing.assert_allclose(shown, expected, atol=0.051)
    assert "10 more cabs would cover" in workbook["Uncovered"]["A2"].value


@pytest.mark.parametrize(
    "wrong",
    [
        ("--cabs", 0),
        ("--service-level", 90),
        ("--utilisation", 0),
        ("--trip-minutes", -1),
        ("--days", 0),
    ],
)
def test_a_wrong_setting_is_named(cli, store, wrong):
    assert wrong[0] in cli("roster", "--store", store, *wrong, fails=True).stderr


@pytest.mark.parametrize(
    "shifts", ["04-14,10:30-20,18-06", "22-06,05:45-22:15", "07-07,23-09,12-13"]
)
def test_a_fixed_fleet_caps_the_cabs_on_the_road_across_staggered_shifts(store, shifts):
    table = cabcast.roster(store, by="zone", shifts=shifts, cabs=7, utilisation=0.1, days=3)
    spans = dict(zip(parse_shifts(shifts).labels, parse_shifts(shifts).spans, strict=True))
    on_road = np.zeros(4 * 96)  # by quarter hour
    for row in table.itertuples():
        start, end = (96 * (row.date - table["date"][0]).days + 4 * h for h in spans[row.shift])
        on_road[int(start) : int(end)] += row.cabs
    assert on_road.max() == 7
