import datetime as dt
import json
import re

import numpy as np
import pandas as pd
import pytest
import shapely

import cabcast
from cabcast.reporting.wording import round_for_chart, say_roughly, say_span
from cabcast.store.artifacts import read_newest
from tests.support.browser import DESKTOP, PHONE, open_page
from tests.support.histories import simulate_history

SERVICE = "<i>fleet</i> & 'co'"
NAMES = ["</script><b>Docks", "%{z} <a href='x'>y</a>", 'Old "town" &amp;']
EVENT = "<img src=x onerror=alert(1)>"
QUICK = {"workers": 1, "rounds": 1}
TODAY = dt.date.today()


def tabulate(history):
    hourly = history.hourly is not None
    counts = history.hourly.reshape(-1, len(history.zones)) if hourly else history.daily
    times = pd.date_range(history.days[0], periods=len(counts), freq="h" if hourly else "D")
    table = pd.DataFrame(counts.astype(int), times.rename("time"), history.zones)
    return table.melt(var_name="zone", value_name="pickups", ignore_index=False).reset_index()


def read_constant(html, name):
    return json.loads(re.search(rf"^const {name} = (.*);$", html, re.MULTILINE)[1])


def read_prose(path):
    """The page's words, without its scripts and tags."""
    body = path.read_text(encoding="utf-8").partition("<body>")[2].partition("</footer>")[0]
    return " ".join(re.sub(r"<script.*?</script>|<[^>]+>", " ", body).split())


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    """Three zones by the hour, with shapes and a validation. Zone 3's fair trebles its pickups."""
    folder = tmp_path_factory.mktemp("town")
    history = simulate_history(days=84, hourly=True)  # to 27 March 2022
    fairs = ["2022-01-19", "2022-02-09", "2022-03-23", "2022-03-30"]
    history.hourly[np.isin(history.days, np.array(fairs, "M8[D]")), :, 2] *= 3
    features = [
        {
            "type": "Feature",
            "properties": {"zone": place + 1, "name": name},
            "geometry": shapely.box(place, 0, place + 1, 1).__geo_interface__,
        }
        for place, name in enumerate(NAMES)
    ]
    (folder / "zones.json").write_text(
        json.dumps({"type": "FeatureCollection", "features": features})
    )
    events = pd.DataFrame({"date": fairs, "name": EVENT, "zone": 3})
    store = cabcast.Store(folder / "store")
    cabcast.ingest(store, tabulate(history), events, folder / "zones.json", service=SERVICE)
    validation = cabcast.validate(store, start="2022-03-07", **QUICK)
    cabcast.train(store, **QUICK)
    return store, validation, cabcast.report(store, output=folder / "report.html")


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """Days that end two months ago, with no names, shapes, hours or validation."""

    def make(sizes):
        folder = tmp_path_factory.mktemp("bare")
        history = simulate_history(days=42, sizes=sizes, first=TODAY - dt.timedelta(102))
        cabcast.ingest(folder / "store", tabulate(history))
        cabcast.train(folder / "store", **QUICK)
        return cabcast.report(folder / "store", output=folder / "report.html")

    return make


def test_the_page_holds_the_forecast_that_the_command_gives(town):
    store, _, path = town
    html = path.read_text(encoding="utf-8")
    zones, forecast = read_constant(html, "ZONES"), cabcast.forecast(store)
    assert zones["names"] == NAMES
    for column in ("forecast", "lo80", "hi80", "lo95", "hi95"):
        assert zones[column] == forecast.pivot(index="zone", columns="date")[column].values.tolist()
    total = cabcast.forecast(store, total=True)["forecast"]
    np.testing.assert_allclose(read_constant(html, "WEEK")["city"]["forecast"], total, atol=0.5)
    assert f"About {say_roughly(total.sum())} pickups" in html


def test_the_heat_map_has_each_hour_in_its_place(town):
    store, _, path = town
    hours = read_constant(path.read_text(encoding="utf-8"), "HOURS")
    expected = cabcast.forecast(store, every="hour").query("zone == 3")["forecast"]
    assert hours["places"] == [2, 1, 0]
    np.testing.assert_allclose(np.array(hours["pickups"])[:, 0].ravel(), expected, atol=0.5)


def test_the_scores_are_the_validations(town):
    _, validation, path = town
    day, week = validation.scores.itertuples()
    cells = [day.wape_pct, day.naive_wape_pct, week.wape_pct, week.naive_wape_pct]
    assert " ".join(f"{cell:.1f}%" for cell in cells) in read_prose(path)
    charted = read_constant(path.read_text(encoding="utf-8"), "ACCURACY")["horizons"][1]
    rows = validation.forecasts.query("horizon == 7")
    assert charted["actual"]["city"] == rows.groupby("date")["actual"].sum().tolist()
    assert charted["forecast"]["zones"][1] == rows.query("zone == 2")["forecast"].tolist()


def test_the_store_keeps_the_page(town):
    store, _, path = town
    kept = store.read(lambda snapshot: read_newest(snapshot, "reports", SERVICE))
    assert kept == path.read_bytes()


def test_an_assumption_is_stated_once(bare, caplog):
    caplog.set_level("INFO", "cabcast")
    bare([80])
    assert caplog.text.count("assumes seasonal normals") == 1


def test_one_zone_with_late_data_and_nothing_else(bare):
    path = bare([80])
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


@pytest.mark.browser
@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_planner_opens_a_zone_and_markup_stays_text(town, device):
    store, _, path = town
    first_zone = cabcast.forecast(store).query("zone == 1")
    with open_page(path, device) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == device["viewport"]["width"]
        assert page.text_content("#service") == SERVICE
        assert page.text_content("#departures .who") == NAMES[2]
        assert page.text_content("#departures .tag.event").startswith(f"{EVENT} +")
        assert page.text_content("#episodes .tag") == EVENT
        assert page.locator("main img, #hours-chart a").count() == 0
        assert page.locator("#hours-chart .ytick").all_text_contents()[0] == NAMES[2]

        page.click("#map [data-zone='0']")
        assert page.text_content("#zone-choice :checked") == NAMES[0]
        drawn = page.evaluate("Object.fromEntries(byId('zone-chart').data.map(t => [t.name, t.y]))")
        assert drawn["Forecast"] == first_zone["forecast"].tolist()
        assert drawn["95%"] == first_zone["hi95"].tolist()

        for tabs, changed in {
            "measure": "#map",
            "day": "#hours-chart",
            "horizon": "#city-test",
        }.items():
            before = page.locator(changed).screenshot()
            page.locator(f"#{tabs}-tabs [aria-pressed=false]").first.click()
            assert page.locator(changed).screenshot() != before


@pytest.mark.browser
def test_two_thousand_zones_without_shapes_are_a_list(bare):
    with open_page(bare(np.linspace(1, 300, 2000)), PHONE) as page:
        row = page.locator("#ranking button").nth(3)
        name = row.locator("span").first.text_content()
        row.click()
        assert page.text_content("#zone-choice :checked") == name
        assert page.locator("#zone-choice option").count() == 2000
        assert "unknown days" in page.text_content("#zone-chart")
