import pytest

import cabcast
from cabcast.ingestion.fetching.steps import merge_month
from cabcast.operations import monthly
from cabcast.sources.downloads.months import TripMonth, shift_month
from cabcast.sources.downloads.tlc import NotPublishedError
from tests.support.logs import simulate_log
from tests.support.months import months_ago, publish_month
from tests.support.publishers import Reply


def load(store, publishers, month, service="green"):
    publish_month(publishers, month, service)
    merge_month(store, monthly.download(store, TripMonth(service, month)))


def test_the_schedule_follows_the_stored_tlc_services(store, publishers):
    cabcast.ingest(store, simulate_log("2020-01-01", "2020-01-05"))
    assert monthly.choose_months(store, "2020-02", None, "parquet", is_scheduled=True) == []
    by_hand = monthly.choose_months(store, None, None, "csv", is_scheduled=False)
    assert by_hand == [TripMonth("yellow", months_ago(3), "csv")]
    load(store, publishers, "2020-01")
    scheduled = monthly.choose_months(store, "2020-02", None, "parquet", is_scheduled=True)
    assert scheduled == [TripMonth("green", "2020-02")]


def test_only_a_recent_month_is_waited_for_and_never_in_a_backfill(publishers):
    month = TripMonth("green", months_ago(3))
    assert not monthly.is_published(month, can_wait=True)
    with pytest.raises(NotPublishedError):
        monthly.is_published(month, can_wait=False)
    with pytest.raises(cabcast.CabcastError, match="403"):
        monthly.is_published(TripMonth("green", months_ago(7)), can_wait=True)
    publish_month(publishers, month.month)
    assert monthly.is_published(month, can_wait=True)


def test_the_last_twelve_months_are_reloaded_if_republished(store, publishers):
    too_old, oldest, same, broken = (shift_month("2021-02", -back) for back in (13, 12, 2, 1))
    for month in (too_old, oldest, same, broken):
        load(store, publishers, month)
    publish_month(publishers, too_old, seed=1)
    trips = publish_month(publishers, oldest, seed=1)
    publishers.files[f"green_tripdata_{broken}.parquet"] = b"PAR1"
    assert monthly.reload_republished(store, TripMonth("green", "2021-02")) == [oldest]
    assert cabcast.demand(store, start="2020-02-01", end="2020-02-29")["pickups"].sum() == trips
    assert len(publishers.list_queries(f"green_tripdata_{same}.parquet")) == 1
    republished, kept = publishers.notices
    assert f"republished green {oldest}" in republished
    assert f"green {broken} keeps its stored edition" in kept


def test_a_month_goes_ahead_without_its_weather(store, publishers):
    publishers.faults["noaa"] = [Reply(503)] * 4
    load(store, publishers, "2020-01")
    assert store.catalog().list_services() == ["green"]
    assert "without its weather" in publishers.notices[0]


def test_a_merge_can_be_run_again_after_success_or_refusal(store, publishers):
    month = TripMonth("green", "2020-02")
    publish_month(publishers, "2020-01")
    publishers.files[f"{month.stem}.parquet"] = publishers.files["green_tripdata_2020-01.parquet"]
    download = monthly.download(store, month)
    with pytest.raises(cabcast.CabcastError, match="misnamed"):
        merge_month(store, download)
    publish_month(publishers, "2020-02")
    assert merge_month(store, download)
    assert not merge_month(store, download)
    assert (store.root / "raw/refused").children() == []
