"""Each section of the report against its command, on a store that has today's trips."""

import datetime as dt
import io
import re

import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast.store.catalog import City
from tests.support.reports import read_constant, read_prose
from tests.support.towns import simulate_trips

pytestmark = pytest.mark.slow

NOW = dt.datetime(2024, 2, 14, 11)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """This morning has been twice as busy as usual."""
    store = tmp_path_factory.mktemp("today")
    logs = simulate_trips("2024-01-08", NOW), simulate_trips("2024-02-14", NOW, seed=1)
    names = pd.DataFrame({"zone": ["north", "south"], "name": ["Hill", "Vale"]})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(City, "now", lambda _: NOW)
        cabcast.ingest(store, pd.concat(logs), names.assign(borough=["Town", "Coast"]))
        cabcast.train(store, model="gp", workers=1, rounds=1)
        yield store


@pytest.fixture(scope="module")
def page(store, tmp_path_factory):
    return cabcast.report(store, output=tmp_path_factory.mktemp("page") / "report.html")


def read_rosters(page):
    """The numbers in each cell of each table."""
    section = page.read_text().partition('<section id="roster">')[2].partition("</section>")[0]
    tables = (re.findall(r"<td.*?>(.*?)</td>", table) for table in section.split("<table")[1:])
    return [[list(map(int, re.findall(r"\d+", cell))) for cell in cells] for cells in tables]


def test_the_days_are_those_of_forecast(store, page):
    zones, forecast = read_constant(page, "ZONES")["days"], cabcast.forecast(store)
    for column in ("forecast", "lo80", "hi80", "lo95", "hi95"):
        assert zones[column] == forecast.pivot(index="zone", columns="date")[column].values.tolist()
    total = cabcast.forecast(store, total=True)["forecast"]
    assert read_constant(page, "WEEK")["city"]["forecast"] == total.round().tolist()


def test_the_hours_are_those_of_forecast_and_follow_today(store, page):
    hours = read_constant(page, "HOURS")
    expected = cabcast.forecast(store, every="hour").pivot(index="zone", columns="time")["mean"]
    shown = np.hstack(hours["pickups"])
    np.testing.assert_array_equal(shown, expected.to_numpy()[hours["places"]])
    assert shown[:, 11].sum() > 1.1 * shown[:, 24 + 11].sum()
    assert "follow today's pickups" in read_prose(page, 'id="hours"')


def test_the_rosters_are_those_of_roster(store, page):
    for shown, by in zip(read_rosters(page), (None, "borough"), strict=True):
        table = cabcast.roster(store, by=by).sort_values(["zone", "shift", "date"])
        assert shown == table[["cabs"]].values.tolist()


def test_a_fixed_fleets_rosters_are_those_of_roster(cli, store, tmp_path):
    cli("report", "--cabs", 8, "--store", store)
    page = tmp_path / "report.html"
    for shown, by in zip(read_rosters(page), ((), ("--by", "borough")), strict=True):
        printed = cli("roster", "--cabs", 8, *by, "--store", store)
        table = pd.read_csv(io.StringIO(printed.stdout)).sort_values(["zone", "shift", "date"])
        expected = table[["cabs", "needed", "uncovered"]].round().to_numpy()
        np.testing.assert_array_equal([(*cell, 0)[:3] for cell in shown], expected)
        assert " ".join(printed.stderr.splitlines()[-3:]) in read_prose(page)
