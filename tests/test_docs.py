"""The docs' examples run, on simulated files with the names that they use, and their links hold."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cabcast
from tests.support.logs import between, save, simulate_log
from tests.support.towns import simulate_trips

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
# Their commands need a cluster, a scheduler or the network, and are run by those tests.
NEED_SERVICES = {"airflow.md", "hadoop.md", "runbook.md"}


def find_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def find_commands(page):
    lines = "".join(find_blocks(page, "(?:sh|bash)")).replace("\\\n", " ").splitlines()
    words = [shlex.split(line, comments=True) for line in lines]
    return [
        line[place + 1 :]
        for line in words
        for place, word in enumerate(line)
        if word in ("cabcast", ".venv/bin/cabcast") and (place == 0 or line[place - 1] == "|")
    ]


def has_examples(page):
    return find_commands(page) or find_blocks(page, "python")


def find_shown_commands(page):
    """Those of transcripts, which are not run, since the page does not give all their files."""
    lines = re.findall(r"(?m)^\$ cabcast (.*)", "".join(find_blocks(page, "console")))
    return [shlex.split(line) for line in lines]


def find_anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("examples"), np.random.default_rng(0)
    log = simulate_log("2018-11-10", "2019-01-20", per_day=600, zones=(48, 132, 161, 236))
    cabcast.ingest(folder / "cabcast-store", log, service="green")
    cabcast.train(folder / "cabcast-store", workers=1, rounds=1)

    for name, start in {
        "january": "2024-01-29",
        "february": "2024-02-01",
        "counts": "2024-03-22",
    }.items():
        times = pd.date_range(start, periods=400, freq="10min")
        series = pd.DataFrame({"time": times, "value": random.poisson(10 + times.hour)})
        series.to_csv(folder / f"{name}.csv", index=False)
    days = pd.date_range("2024-01-01", periods=60)
    demand = pd.DataFrame({"unique_id": "airport", "ds": days, "y": random.poisson(90, 60)})
    demand.to_csv(folder / "demand.csv", index=False)
    week = pd.date_range("2019-01-01", periods=7)
    pd.DataFrame({"date": week, "zone": 48, "forecast": 150}).to_csv(folder / "my-forecast.csv")
    group = random.integers(2, size=200)
    table = pd.DataFrame({"hours": random.normal(8 * group, 1), "km": random.normal(90 * group, 9)})
    for name in ("drivers", "phones", "new"):
        table.assign(price_range=group).to_csv(folder / f"{name}.csv", index=False)
    places = random.normal((40.7, -74.0), 0.002, (200, 2)) + 0.1 * group[:, None]
    pd.DataFrame(places, columns=["lat", "lon"]).to_csv(folder / "pickups.csv", index=False)
    taps = pd.DataFrame({"card": 1, "line": 5, "vehicle": 2, "tap_time": log["pickup_time"][:200]})
    taps.to_csv(folder / "taps.csv", index=False)
    return folder


def set_up_planner(page):
    """No store yet: a folder of trips, and the tables that the page shows."""
    shutil.rmtree("cabcast-store")
    log = simulate_trips("2024-01-08", "2024-03-06", per_day=200)
    save(between(log, "2024-01-08", "2024-03-04"), Path("trips/log.csv"))
    save(between(log, "2024-03-04", "2024-03-06"), Path("last-week.csv"))
    days = pd.date_range("2024-01-08", "2024-03-10")
    save(pd.DataFrame({"date": days, "rain_mm": days.day % 5 * 4}), Path("weather.csv"))
    names = ["depots", "rain", "events", "cabs"]
    for name, table in zip(names, find_blocks(page, "csv"), strict=True):
        Path(f"{name}.csv").write_text(table)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page.name not in NEED_SERVICES and has_examples(page)],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, cli, examples):
    shutil.copytree(examples, ".", dirs_exist_ok=True)
    if ["demo"] in find_commands(page):
        shutil.rmtree("cabcast-store")
    if page.name == "planning.md":
        set_up_planner(page)
    for arguments in find_commands(page):
        cli(*arguments, stdin=Path("counts.csv").read_text())
    exec("".join(find_blocks(page, "python")), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_options_and_make_targets_exist(page, cli):
    text = page.read_text()
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    for link, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", text):
        assert anchor in find_anchors(page.parent / link if link else page)

    makefiles = [CHECKOUT / "Makefile", *(CHECKOUT / "make").glob("*.mk")]
    targets = {t for file in makefiles for t in re.findall(r"(?m)^([\w-]+):", file.read_text())}
    assert set(re.findall(r"(?m)(?:^|`)make ([a-z][\w-]*)(?=`|$| [A-Z#]|  )", text)) <= targets

    for arguments in find_commands(page) + find_shown_commands(page):
        command = next(word for word in arguments if word in dir(cabcast))
        offered = cli(command, "--help").stdout
        assert [word for word in arguments if word[:2] == "--" and word not in offered] == []
