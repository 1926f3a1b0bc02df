import pytest

from tests.support.browser import DESKTOP, PHONE, open_page
from tests.support.series import scale_span, simulate_counts

NAME = "<img src=x onerror=alert(1)>.csv"


@pytest.fixture
def series(tmp_path):
    series = scale_span(simulate_counts(days=18), "2024-01-22 12:00", "2024-01-22 13:00", 0)
    series = series[series["time"].dt.day != 17]
    series.to_csv(tmp_path / NAME, index=False)
    return series


def test_the_page_lists_the_episode_and_keeps_the_name_as_text(cli, series, tmp_path):
    cli("alerts", NAME, "--output", "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "Mon 22 Jan 2024, 12:00" in page
    assert NAME not in page
    assert "&lt;img src=x" in page


@pytest.mark.parametrize("command", ["alerts", "nowcast"])
def test_a_few_rows_make_a_page(cli, series, tmp_path, command):
    series[:7].to_csv("few.csv", index=False)
    cli(command, "few.csv", "--output", "page.html")
    assert "<h1>few.csv</h1>" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.browser
@pytest.mark.parametrize("device", [DESKTOP, PHONE])
def test_the_band_and_the_alert_are_drawn(cli, series, tmp_path, device):
    cli("alerts", NAME, "--output", "page.html")
    with open_page(tmp_path / "page.html", device) as page:
        assert page.inner_text("h1") == NAME
        assert page.locator(".cartesianlayer .js-fill").get_attribute("d").count("Z") == 2
        assert page.locator(".cartesianlayer .point").count() == 1
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.browser
def test_the_next_steps_are_drawn(cli, series, tmp_path):
    series[:100].to_csv("past.csv", index=False)
    cli("nowcast", "past.csv", "--steps", 4, "--output", "page.html")
    with open_page(tmp_path / "page.html") as page:
        assert page.locator(".cartesianlayer .point").count() == 4
        assert "GM(1,1)" in page.inner_text("main")
