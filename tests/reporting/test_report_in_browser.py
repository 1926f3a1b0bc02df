import json

import numpy as np
import pandas as pd
import pytest
import shapely

import cabcast
from tests.support import track_records
from tests.support.browser import check_page, read_table, wait_for_charts
from tests.support.histories import simulate_history
from tests.support.orders import TODAY, export_orders, set_clock, simulate_rides
from tests.support.reports import EVENT, NAMES, QUICK, SERVICE, tabulate, write_report

pytestmark = pytest.mark.browser

LONG_NAME = "Governor's Island/Ellis Island/Liberty Island and the Northern Ferry Terminals"


@pytest.fixture(scope="session")
def forecasts(town):
    return {every: cabcast.forecast(town[0], every=every) for every in ("day", "hour")}


@pytest.fixture(scope="session")
def many_zones(tmp_path_factory):
    """2,000 zones without shapes, whose data ends two months ago."""
    folder, first = tmp_path_factory.mktemp("many"), np.datetime64("today") - 102
    history = simulate_history(days=42, sizes=np.linspace(1, 300, 2000), first=first)
    cabcast.ingest(folder / "store", tabulate(history))
    cabcast.train(folder / "store", model="gp")
    return write_report(folder / "store", folder)


def wait_for_zone(page, name):
    page.wait_for_function(
        "name => byId('zone-choice').selectedOptions[0].text === name", arg=name, polling=50
    )
    wait_for_charts(page)


def open_figures(page, chart):
    page.locator(f"{chart} + details summary").press("Enter")
    page.wait_for_selector(f"{chart} + details table")
    return read_table(page.locator(f"{chart} + details"))


def test_every_figure_can_be_read_and_markup_stays_text(town, forecasts, screen):
    with screen.open(town[2]) as page:
        assert page.text_content("#service") == SERVICE
        assert page.text_content("#departures .who") == NAMES[2]
        assert page.text_content("#departures .tag.event").startswith(f"{EVENT} +")
        assert page.text_content("#episodes .tag") == EVENT
        assert page.locator("main img, #hours-chart a").count() == 0
        assert page.locator("#hours-chart .ytick").all_text_contents()[0] == NAMES[2]

        days = forecasts["day"].query("zone == 3").itertuples()
        ranges = [f"{day.lo95:,.0f} – {day.hi95:,.0f}" for day in days]
        assert page.locator("#zone-days .ranges :last-child").all_text_contents() == ranges
        name, *hours = open_figures(page, "#hours-chart")[1]
        assert name == NAMES[2]
        means = forecasts["hour"].query("zone == 3")["mean"][:24]
        np.testing.assert_allclose(list(map(float, hours)), means, atol=0.5)
        assert len(open_figures(page, "#city-test")) == 1 + 21
        assert page.locator("#city-test .scatterlayer .point").count() == 2 * 21

        paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert (int(paper.removeprefix("rgb(").split(",")[0]) < 128) == (screen.theme == "dark")
        check_page(page)

        for tabs, changed in {"measure": "#map", "day": "#hours", "horizon": "#groups"}.items():
            marks = page.locator(f"{changed} :is([data-zone], table:visible)")
            before = marks.evaluate_all("marks => marks.map(mark => mark.outerHTML)")
            page.locator(f"#{tabs}-tabs [aria-pressed=false]").first.press("Enter")
            assert marks.evaluate_all("marks => marks.map(mark => mark.outerHTML)") != before


def test_a_zone_takes_the_focus_and_outlasts_back_and_a_reload(town, forecasts, desktop):
    with desktop.open(town[2], "#zone=2") as page:
        wait_for_zone(page, NAMES[1])
        page.click("#map [data-zone='0']")
        wait_for_zone(page, NAMES[0])
        drawn = page.evaluate("Object.fromEntries(byId('zone-chart').data.map(t => [t.name, t.y]))")
        assert drawn["Forecast"] == forecasts["day"].query("zone == 1")["forecast"].tolist()

        page.locator("#departures a").first.press("Enter")
        wait_for_zone(page, NAMES[2])
        page.keyboard.press("Tab")
        assert page.evaluate("document.activeElement.id") == "zone-choice"
        page.evaluate("history.back()")
        wait_for_zone(page, NAMES[0])

        page.click("nav a[href='#accuracy']")
        page.reload()
        wait_for_zone(page, NAMES[0])


def test_the_map_zooms_and_the_charts_fit_the_paper(town, desktop):
    with desktop.open(town[2]) as page:
        zone = page.locator("#map [data-zone='1']")
        opening = zone.bounding_box()["width"]
        page.locator("#zones").get_by_label("Zoom in").click()
        page.locator("#map").press("+")
        box = zone.bounding_box()
        assert box["width"] == pytest.approx(1.6**2 * opening, rel=0.05)
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + 80, y, steps=4)
        page.mouse.up()
        assert zone.bounding_box()["x"] == pytest.approx(box["x"] + 80, abs=2)
        assert page.text_content("#zone-choice :checked") == NAMES[2]

        assert page.text_content("#unit") == "Pickups this week"
        page.evaluate(
            """addEventListener("beforeprint", () => {
                window.printed = [...document.querySelectorAll(".main-svg")]
                    .map((picture) => picture.width.baseVal.value);
            })"""
        )
        page.pdf(format="A4")
        a4_less_margins = (210 - 2 * 12) / 25.4 * 96
        assert min(page.evaluate("printed")) / a4_less_margins > 0.9
        assert max(page.evaluate("printed")) < a4_less_margins


def test_two_thousand_zones_without_shapes_are_a_list(many_zones, phone):
    with phone.open(many_zones) as page:
        row = page.locator("#ranking button").nth(3)
        row.click()
        wait_for_zone(page, row.locator("span").first.text_content())
        assert page.locator("#zone-choice option").count() == 2000
        assert "unknown days" in page.text_content("#zone-chart")


def test_the_warning_of_a_poor_track_record_is_on_the_first_screen(tmp_path, phone):
    store = track_records.start_fleet(cabcast.Store(tmp_path / "store"))
    track_records.issue_badly(store, 70, 84)
    with phone.open(write_report(store, tmp_path)) as page:
        assert page.locator("#behind").bounding_box()["y"] < 100
        check_page(page)


@pytest.fixture(scope="session")
def busy_fleet(tmp_path_factory):
    """A log with statuses and bookings, a long name, small zones on a wide map, and a fair."""
    folder = tmp_path_factory.mktemp("busy")
    boxes = {"north": (0, 0, 0.03, 0.03), "south": (0.03, 0, 0.06, 0.03), "port": (0.9, 0, 1, 0.1)}
    names = {"north": LONG_NAME, "south": "Vale", "port": "Quay"}
    features = [
        {
            "type": "Feature",
            "properties": {"zone": zone, "name": names[zone], "borough": zone.title()},
            "geometry": shapely.box(*box).__geo_interface__,
        }
        for zone, box in boxes.items()
    ]
    shapes = folder / "zones.geojson"
    shapes.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    fair = pd.DataFrame({"date": [TODAY], "event": EVENT, "uplift": 300})
    orders = export_orders(simulate_rides("2024-01-22", "2024-03-19"))
    is_evening = (orders["requested_time"].dt.hour == 19) & (orders["status"] == "Completed")
    orders.loc[is_evening & (orders["zone"] == "north"), "status"] = "No car available"
    with pytest.MonkeyPatch.context() as patch:
        set_clock(patch)
        cabcast.ingest(folder / "store", orders, shapes, fair)
        cabcast.train(folder / "store", model="gp", **QUICK)
        return cabcast.report(folder / "store", output=folder / "report.html", cabs=8)


def find_overflow(page, selector):
    """The pixels by which any of these reaches past the card that holds it."""
    return page.locator(selector).evaluate_all(
        """parts => Math.max(...parts.map(part => part.getBoundingClientRect().right
            - part.closest(".card").getBoundingClientRect().right))"""
    )


def test_lost_work_and_the_days_reasons_fit_every_screen(busy_fleet, screen):
    with screen.open(busy_fleet) as page:
        assert read_table(page.locator("#shortages"))[1][0].startswith(LONG_NAME)
        assert page.text_content(".days .tag.event") == f"{EVENT} +300"
        assert "booked" in page.text_content(".days .degrees")
        assert page.locator("#roster .short").count() > 0
        assert find_overflow(page, "#lost td") <= 0
        assert find_overflow(page, ".days .tag") <= 0
        check_page(page)


def test_on_a_phone_labels_stay_and_leave_room_for_the_figures(busy_fleet, phone):
    with phone.open(busy_fleet) as page:
        open_figures(page, "#hours-chart")
        for region in ("#roster .scroll", "#hours .scroll"):
            table = page.locator(region).last
            label = table.locator("[scope=row]").first
            left = label.bounding_box()["x"]
            assert table.evaluate("table => (table.scrollLeft = 999, table.scrollLeft)") > 50
            assert label.bounding_box()["x"] == pytest.approx(left, abs=1)
            assert label.bounding_box()["width"] < table.bounding_box()["width"] / 2


def test_names_appear_as_the_map_is_zoomed(busy_fleet, phone):
    with phone.open(busy_fleet) as page:
        name = page.locator("#map text", has_text="Vale")
        assert not name.is_visible()
        for _ in range(3):
            page.locator("#zones").get_by_label("Zoom in").click()
        assert name.get_attribute("display") == "inline"
        assert 9 < name.evaluate("name => name.getBoundingClientRect().height") < 20


def test_a_link_to_no_zone_is_said_and_an_hour_is_rounded_once(town, desktop):
    with desktop.open(town[2], "#zone=<b>9999") as page:
        assert "no zone “<b>9999”" in page.locator("#no-zone:visible").text_content()
        page.click("#map [data-zone='0']")
        assert not page.locator("#no-zone").is_visible()
        shown = page.locator("#hours-chart .heatmap-label").all_text_contents()
        means = cabcast.forecast(town[0], every="hour", days=1)["mean"]
        assert sorted(map(int, shown)) == sorted(np.floor(means + 0.5))
