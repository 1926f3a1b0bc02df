import datetime as dt
import json
import re
import shutil
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast.operations.daily import publish_zone_types
from cabcast.reporting.wording import round_for_chart, say_precipitation, say_roughly, say_span
from cabcast.store.artifacts import read_newest
from tests.support.histories import simulate_history
from tests.support.reports import (
    NAMES,
    QUICK,
    SERVICE,
    read_constant,
    read_prose,
    tabulate,
    write_report,
)

TODAY = dt.date.today()


def report_on(folder, *tables):
    cabcast.ingest(folder / "store", *tables)
    cabcast.train(folder / "store", **QUICK)
    return write_report(folder / "store", folder)


def test_the_page_holds_the_forecast_that_the_command_gives(town):
    store, _, path = town
    zones, forecast = read_constant(path, "ZONES"), cabcast.forecast(store)
    assert zones["names"] == NAMES
    for column in ("forecast", "lo80", "hi80", "lo95", "hi95"):
        expected = forecast.pivot(index="zone", columns="date")[column]
        assert zones["days"][column] == expected.values.tolist()
    total = cabcast.forecast(store, total=True)["forecast"]
    np.testing.assert_allclose(read_constant(path, "WEEK")["city"]["forecast"], total, atol=0.5)
    assert f"About {say_roughly(total.sum())} pickups" in read_prose(path)


def test_the_heat_map_has_each_hour_in_its_place(town):
    store, _, path = town
    hours = read_constant(path, "HOURS")
    expected = cabcast.forecast(store, every="hour").query("zone == 3")["mean"]
    assert hours["places"] == [2, 1, 0]
    np.testing.assert_allclose(np.array(hours["pickups"])[:, 0].ravel(), expected)


def test_an_event_in_an_empty_zone_leads_and_a_handful_is_not_listed(tmp_path):
    history = simulate_history(days=140, sizes=(300, 0, 1))
    fortnights = np.arange(5, 154, 14)
    history.daily[fortnights[:-1], 1:] = 400, 7
    dates = history.days[0] + fortnights
    events = pd.DataFrame({"date": dates.repeat(2), "name": "Match", "zone": [2, 3] * len(dates)})
    path = report_on(tmp_path, tabulate(history), events)
    listed = read_prose(path, 'id="departures"').partition("Types of zone")[0]
    first = re.search(r"each cause\. Zone 2 Sat 28 May (\d+) against 0 Match", listed)
    assert int(first[1]) == pytest.approx(400, rel=0.1)
    assert "Zone 3" not in listed
    zones = read_constant(path, "ZONES")
    assert zones["days"]["forecast"][2][5] >= 4
    assert zones["days"]["percent"][2][5] is None
    assert (zones["week"]["usual"][1], zones["week"]["direction"][1]) == (0, 1)


def test_a_zone_with_some_busy_weeks_is_set_against_their_plain_mean(tmp_path):
    history = simulate_history(days=140, sizes=(300, 45))
    history.daily[-42::7, 1] = 35, 61, 36, 58, 35, 57
    days = read_constant(report_on(tmp_path, tabulate(history)), "ZONES")["days"]
    assert days["usual"][1][0] == 47
    assert days["percent"][1][0] == round(100 * (days["forecast"][1][0] / 47 - 1))


def test_steady_quiet_zones_are_a_usual_week_and_show_their_means(tmp_path):
    history = simulate_history(days=140, sizes=[1] * 30)
    counts = np.random.default_rng(1).poisson(0.4, history.daily.shape)
    path = report_on(tmp_path, tabulate(replace(history, daily=counts)))
    assert "much like a usual week" in read_prose(path)
    week = read_constant(path, "ZONES")["week"]
    means = cabcast.forecast(tmp_path / "store").groupby("zone")["mean"].sum()
    np.testing.assert_allclose(week["forecast"], means, atol=0.051)
    assert min(week["forecast"]) > 1
    assert sum(week["usual"]) == pytest.approx(counts[-42:].sum() / 6, rel=0.02)


@pytest.mark.parametrize(
    ("rain_mm", "snow_mm", "said"),
    [
        (30, 50, "Snow, 5 cm; rain and melted snow, 30 mm"),
        (np.nan, 25, "Snow, 2.5 cm"),
        (12, np.nan, "Rain, 12 mm"),
        (0.2, 0, ""),
    ],
)
def test_a_days_snow_does_not_hide_its_rain(rain_mm, snow_mm, said):
    assert say_precipitation(np.array([1, -2, rain_mm, snow_mm, 3])) == said


def test_the_store_keeps_the_page(town):
    store, _, path = town
    kept = store.read(lambda snapshot: read_newest(snapshot, "reports", SERVICE))
    assert kept == path.read_bytes()


def test_one_zone_with_late_data_and_nothing_else(tmp_path, caplog):
    caplog.set_level("INFO", "cabcast")
    history = simulate_history(days=42, sizes=[80], first=TODAY - dt.timedelta(102))
    path = report_on(tmp_path, tabulate(history))
    assert caplog.text.count("assumes seasonal normals") == 1
    prose = read_prose(path)
    lead = int(re.search(r"looks (\d+) to \d+ days ahead", prose)[1])
    assert abs(lead - 61) <= 1  # the day can turn while the test runs
    assert "have not been tested yet" in prose
    assert not re.search("Hour by hour|Types of zone|Simulated|nan", prose)


def test_the_command_needs_a_model_and_labels_simulated_data(cli, tmp_path):
    store = cabcast.Store()
    cabcast.ingest(store, tabulate(simulate_history(days=42)))
    assert "cabcast train" in cli("report", fails=True).output
    assert not (tmp_path / "report.html").exists()
    cabcast.train(store, **QUICK)
    with store.writing() as change:
        change.catalog.is_simulated = True
    cli("report")
    assert "Simulated data" in read_prose(tmp_path / "report.html")


def test_wording():
    assert [say_roughly(n) for n in (0.4, 12_438, 999_600)] == ["0", "12,400", "1 million"]
    assert say_span(dt.date(2019, 1, 28), dt.date(2019, 2, 3)) == "28 January to 3 February 2019"
    assert json.dumps(round_for_chart([0.26, 3, 120.6, np.nan])) == "[0.3, 3, 121, null]"


def test_stored_zone_types_serve_until_a_new_model_is_trained(tmp_path, monkeypatch):
    store = cabcast.Store(tmp_path / "store")
    report_on(tmp_path, tabulate(simulate_history(days=60)))
    publish_zone_types(store, store.choose_service())
    monkeypatch.setattr("cabcast.reporting.briefing.find_zone_types", lambda *_: 1 / 0)
    write_report(store, tmp_path)
    time.sleep(1)  # A model's time is in whole seconds.
    cabcast.train(store, **QUICK)
    with pytest.raises(ZeroDivisionError):
        write_report(store, tmp_path)


def test_with_too_many_hours_to_hold_it_goes_by_days(town, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("cabcast.store.history.MAX_HISTORY_STEPS", 1000)
    path = cabcast.report(
        shutil.copytree(str(town[0].root), tmp_path / "store"), output=tmp_path / "page.html"
    )
    assert read_constant(path, "ZONES")["days"] == read_constant(town[2], "ZONES")["days"]
    assert "The report goes by days" in caplog.text
