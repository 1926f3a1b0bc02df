import re

import pytest

import cabcast
from tests.support.browser import DESKTOP, check_page, read_table
from tests.support.series import scale_span, simulate_counts

NAME = "<img src=x onerror=alert(1)>.csv"


def read_words(path):
    main = path.read_text(encoding="utf-8").partition("<main")[2].partition("</main>")[0]
    return " ".join(re.sub(r"<script.*?</script>|<[^>]+>", " ", main).split())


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


def test_each_value_stands_with_its_own_time(cli, tmp_path):
    series = simulate_counts(days=6).set_index("time")[:"2024-01-13 13:00"]
    series.loc["2024-01-13 12:00":, "value"] = [520, 400, 7]
    series.to_csv("series.csv")
    cli("alerts", "series.csv", "--output", "page.html")
    words = read_words(tmp_path / "page.html")
    assert "▲ 520 on Sat 13 Jan 2024, 12:00 Above" in words
    assert "▼ 7 on Sat 13 Jan 2024, 13:00 Below" in words
    assert words.count("Still open") == 1


def test_a_bands_edge_never_reads_like_the_value_that_crossed_it(cli, tmp_path, monkeypatch):
    series = simulate_counts(days=6).set_index("time")[:"2024-01-13 12:00"]
    series.iloc[-1] = 0
    series.to_csv("series.csv")
    found = cabcast.alerts("series.csv")
    found.table["lo"] = found.episodes["lo"] = 0.03
    monkeypatch.setattr("cabcast.alerts", lambda *_, **__: found)
    cli("alerts", "series.csv", "--output", "page.html")
    assert "▼ 0 on Sat 13 Jan 2024, 12:00 Below its band of 0.03 to" in read_words(
        tmp_path / "page.html"
    )


def test_a_test_files_page_has_its_name_and_folds_the_kernel_away(cli, series, tmp_path):
    series[:100].to_csv("past.csv", index=False)
    series[100:130].to_csv("test.csv", index=False)
    cli("nowcast", "past.csv", "--test", "test.csv", "--output", "page.html")
    assert "<h1>test.csv</h1>" in (tmp_path / "page.html").read_text(encoding="utf-8")
    shown, _, folded = read_words(tmp_path / "page.html").partition("The method")
    assert "18 rows after learning from past.csv" in shown
    assert "kernel" in folded
    assert "kernel" not in shown


@pytest.mark.parametrize(("unit", "form"), [(1, r"\d(\.\d)?"), (0.001, r"0\.\d{6}")])
def test_forecasts_are_rounded_by_the_size_of_the_series(cli, tmp_path, unit, form):
    quiet = simulate_counts(days=2, mean=0.3)
    quiet.assign(value=quiet["value"] * unit).to_csv("quiet.csv", index=False)
    cli("nowcast", "quiet.csv", "--steps", 3, "--output", "page.html")
    forecasts = re.findall(r"2024, \d\d:\d\d (\S+)", read_words(tmp_path / "page.html"))
    assert [bool(re.fullmatch(form, forecast)) for forecast in forecasts] == [True] * 3


@pytest.mark.parametrize(
    ("command", "said"), [("alerts", "Too few rows to judge"), ("nowcast", "too few rows to learn")]
)
def test_a_few_rows_make_a_page(cli, series, tmp_path, command, said):
    series[:7].to_csv("few.csv", index=False)
    cli(command, "few.csv", "--output", "page.html")
    assert "<h1>few.csv</h1>" in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert said in read_words(tmp_path / "page.html")


@pytest.mark.browser
def test_the_band_and_the_alert_are_drawn(cli, series, tmp_path, screen):
    cli("alerts", NAME, "--output", "page.html")
    with screen.open(tmp_path / "page.html") as page:
        assert page.inner_text("h1") == NAME
        assert page.locator(".cartesianlayer .js-fill").get_attribute("d").count("Z") == 2
        assert page.locator(".cartesianlayer .point").count() == 1
        assert ("Drag across" in page.inner_text("main")) == (screen.device is DESKTOP)
        check_page(page)


@pytest.mark.browser
def test_the_next_steps_are_drawn(cli, series, tmp_path, phone):
    series[:100].to_csv("past.csv", index=False)
    cli("nowcast", "past.csv", "--steps", 4, "--output", "page.html")
    with phone.open(tmp_path / "page.html") as page:
        assert page.locator(".cartesianlayer .point").count() == 4
        assert "kernel" not in page.inner_text("main")
        page.get_by_text("The method").click()
        assert "GM(1,1)" in page.inner_text("main")
        check_page(page)
        page.get_by_text("Show the figures").click()
        page.wait_for_selector(".figures table")
        assert read_table(page.locator(".figures"))[-5][1:] == [f"{series['value'][99]:.0f}", ""]
