import datetime as dt

import pandas as pd
import pytest

import cabcast
from cabcast.filesystem import locate
from cabcast.operations import nowcasting
from cabcast.operations.airflow.page.overview import render_overview
from cabcast.store.catalog import City
from tests.support.browser import Page
from tests.support.fine_demand import simulate_fine_demand, tabulate_counts
from tests.support.results import read_file

_, DEMAND = simulate_fine_demand(minutes=60)
NOON = 40 * 24 + 12


@pytest.fixture
def set_clock(monkeypatch):
    def set_to(hours_after_noon):
        now = dt.datetime(2022, 2, 12, 12) + dt.timedelta(hours=hours_after_noon)
        monkeypatch.setattr(City, "now", lambda _: now)

    set_to(0.2)
    return set_to


@pytest.fixture
def fleet(store, set_clock):
    cabcast.ingest(store, tabulate_counts(DEMAND, last=NOON), service="fleet")
    assert nowcasting.choose_services(store, None) == []  # It has no model.
    cabcast.train(store, workers=1, rounds=1)
    return store


def show(store):
    inbox = locate(store.root.path.with_name("inbox"))
    return Page(render_overview(store, lambda: inbox, lambda explained: []))


def test_only_fresh_demand_that_has_changed_is_due(fleet, set_clock):
    assert nowcasting.choose_services(fleet, None) == ["fleet"]
    nowcasting.publish_nowcast(fleet, "fleet")
    assert nowcasting.choose_services(fleet, None) == []
    cabcast.ingest(fleet, tabulate_counts(DEMAND, NOON, NOON + 1), service="fleet")
    assert nowcasting.choose_services(fleet, None) == ["fleet"]
    set_clock(72)
    assert nowcasting.choose_services(fleet, None) == []
    assert nowcasting.choose_services(fleet, "fleet") == ["fleet"]


def test_the_page_shows_the_next_hours_and_the_last_hour_s_alert(fleet, set_clock):
    cabcast.ingest(fleet, pd.DataFrame({"zone": [2, 3], "name": ["=Port", "<img src=x>"]}))
    set_clock(1.2)
    crowd = tabulate_counts(DEMAND, NOON, NOON + 1)
    crowd.loc[crowd["zone"] == 2, "pickups"] = 2000
    cabcast.ingest(fleet, crowd, service="fleet")
    nowcasting.publish_nowcast(fleet, "fleet")
    nowcasting.publish_alerts(fleet, "fleet")
    page = show(fleet)
    assert {"The next hours", "13:00", "16:00", "=Port", "<img src=x>"} <= set(page.texts)
    assert "2,000 pickups in the hour from 12:00" in page.text
    assert "This is stale" not in page.text
    stored = read_file(fleet, "fleet", "nowcast.csv").content
    assert stored.startswith(b"time,zone,forecast,lo80,hi80,lo95,hi95,mean,name")
    set_clock(6)
    page = show(fleet)
    assert "hours ago" not in page.text
    assert page.problems[0].startswith("Time zone The store has none")
    cabcast.configure(fleet, timezone="America/New_York")
    assert "Time zone" not in show(fleet).text
    assert "demand that ends 5 hours ago" in show(fleet).text
