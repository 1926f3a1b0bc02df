"""The Forecast page in both themes, on a phone, and by the keyboard alone."""

import pytest

import cabcast
from cabcast.operations import daily, problems
from cabcast.operations.airflow.page.overview import render_overview
from tests.support.browser import DESKTOP, PHONE, check_page, launch
from tests.support.track_records import KNOWN, issue_badly, start_fleet

pytestmark = pytest.mark.browser

CONTROLS = "a, button, .scroll"
IS_SEEN_FOCUSED = "e => e.matches(':focus') && getComputedStyle(e).outlineStyle != 'none'"


@pytest.fixture(scope="module")
def html(tmp_path_factory):
    store = start_fleet(cabcast.Store(tmp_path_factory.mktemp("page")))
    issue_badly(store, KNOWN, KNOWN + 14)
    daily.publish_forecast(store, "fleet")
    problems.record_failure(store, "run", "key", problems.Problem("fleet", "A step failed."))
    return render_overview(store, lambda: store.root / "inbox", lambda explained: [])


@pytest.mark.parametrize(("device", "theme"), [(DESKTOP, "light"), (PHONE, "dark")])
def test_it_passes_axe_follows_the_theme_and_tab_reaches_every_control(html, device, theme):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = launch(playwright, "chromium", device, theme).browser
        page = browser.new_page(offline=True, color_scheme=theme, **device)
        page.set_content(html)
        check_page(page)
        red = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
        assert (int(red) < 128) == (theme == "dark")
        controls = page.locator(CONTROLS).all()
        assert len(controls) == 5
        for control in controls:
            page.keyboard.press("Tab")
            assert control.evaluate(IS_SEEN_FOCUSED)
