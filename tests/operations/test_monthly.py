import pytest

import cabcast
from cabcast.ingestion.fetching.steps import download_month, merge_month
from cabcast.operations import monthly
from cabcast.sources.downloads.months import TripMonth, shift_month
from cabcast.sources.downloads.tlc import NotPublishedError
from cabcast.store.side_tables import ZoneBook
from tests.support.logs import simulate_log
from tests.support.months import months_ago, publish_month
from tests.support.publishers import Reply


def load(store, publishers, month, service="green"):
    publish_month(publishers, month, service)
    merge_month(store, download_month(store, TripMonth(service, month)))


def test_the_schedule_follows_the_stored_tlc_services(store, publishers):
    by_hand = monthly.choose_months(store, None, None, "csv", "manual")
    assert by_hand == [TripMonth("yellow", months_ago(3), "csv")]
    cabcast.ingest(store, simulate_log("2020-01-01", "2020-01-05"))
    assert monthly.choose_months(store, "2020-02", None, "parquet", "scheduled") == []
    with pytest.raises(cabcast.CabcastError, match="The run names no service"):
        monthly.choose_months(store, None, None, "csv", "manual")
    load(store, publishers, "2020-01")
    scheduled = monthly.choose_months(store, "2020-02", None, "parquet", "scheduled")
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
    with pytest.raises(cabcast.CabcastError, match=f"green {broken} keeps its stored edition"):
        monthly.revisit_earlier_months(store, TripMonth("green", "2021-02"), catch_up=False)
    assert cabcast.demand(store, start="2020-02-01", end="2020-02-29")["pickups"].sum() == trips
    assert len(publishers.list_queries(f"green_tripdata_{same}.parquet")) == 1
    [notice] = publishers.notices
    assert f"republished green {oldest}" in notice


def test_missed_months_are_caught_up_but_not_one_that_was_removed(store, publishers):
    for month in ("2020-07", "2020-08", "2020-10"):
        load(store, publishers, month)
    cabcast.remove(store, "green_tripdata_2020-08")
    for month in ("2020-06", "2020-09", "2020-12"):
        publish_month(publishers, month)
    newest = TripMonth("green", "2021-01")
    assert monthly.revisit_earlier_months(store, newest, catch_up=False) == []
    with pytest.raises(cabcast.CabcastError, match="green 2020-11 could not be caught up"):
        monthly.revisit_earlier_months(store, newest, catch_up=True)
    held = cabcast.demand(store)["date"].dt.strftime("%Y-%m").unique().tolist()
    assert held == ["2020-07", "2020-09", "2020-10", "2020-12"]
    assert monthly.revisit_earlier_months(store, TripMonth("green", "2023-01"), True) == []


@pytest.mark.parametrize(
    ("month", "service", "run_type", "sentence"),
    [
        ("2132-07", "green", "manual", "2132-07 has not ended"),
        (months_ago(0), "green", "manual", f"The newest month that is due is {months_ago(3)}"),
        ("2021-13", None, "manual", "'2021-13' is not a month. Write it as 2019-01"),
        ("2010-01", "green", "manual", "green trips start in 2014-01"),
        ("2021-01", None, "backfill", "The backfill names no service"),
    ],
)
def test_a_month_that_cannot_come_is_refused(store, month, service, run_type, sentence):
    with pytest.raises(cabcast.CabcastError, match=sentence):
        monthly.choose_months(store, month, service, "parquet", run_type)


def test_missing_weather_is_an_error_that_does_not_cost_the_zones(store, publishers):
    publishers.faults["noaa"] = [Reply(503)] * 4
    with pytest.raises(cabcast.CabcastError, match=r"weather of 2020-01 is missing.*503"):
        monthly.fetch_zones_and_weather(store, TripMonth("green", "2020-01"))
    assert store.zones().names["74"].name == "East Harlem North"


def test_tlcs_zones_are_not_a_fleets(store, publishers):
    cabcast.ingest(store, simulate_log("2020-01-01", "2020-01-05", zones=(1, 74)), service="owls")
    monthly.fetch_zones_and_weather(store, TripMonth("green", "2020-01"))
    assert store.zones("owls") == ZoneBook({}, None)
    assert store.zone_names("yellow")["74"] == "East Harlem North"


def test_a_merge_can_be_run_again_after_success_or_refusal(store, publishers):
    month = TripMonth("green", "2020-02")
    publish_month(publishers, "2020-01")
    publishers.files[f"{month.stem}.parquet"] = publishers.files["green_tripdata_2020-01.parquet"]
    download = download_month(store, month)
    with pytest.raises(cabcast.CabcastError, match="misnamed"):
        merge_month(store, download)
    publish_month(publishers, "2020-02")
    assert merge_month(store, download)
    assert not merge_month(store, download)
    assert (store.root / "raw/refused").children() == []
