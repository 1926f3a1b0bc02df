import gzip
import shutil

import duckdb
import pytest

import cabcast
from cabcast import CabcastError
from cabcast.ingestion import ingest as ingestion
from tests.support.months import months_ago, publish_month, simulate_month
from tests.support.publishers import Reply


def count_by_sql(file, month):
    return duckdb.sql(
        f"""select count(*) from '{file}' where strftime(lpep_pickup_datetime, '%Y-%m') = '{month}'
        and PULocationID < 264 and coalesce(total_amount, 0) >= 0"""
    ).fetchall()[0][0]


def count_pickups(store):
    return cabcast.demand(store)["pickups"].sum()


def list_months(store):
    return [load.month for load in store.catalog().services["green"].loads]


def fetch(store, start, end=None, **options):
    return cabcast.fetch(store, start=start, end=end, service="green", **options)


def test_months_come_with_zones_weather_and_holidays(cli, data):
    cli("fetch", "--from", "2021-12", "--to", "2022-01", "--service", "Green")
    store = cabcast.Store()
    assert count_pickups(store) == sum(
        count_by_sql(data / f"green/green_tripdata_{month}.parquet", month)
        for month in ("2021-12", "2022-01")
    )
    assert store.zones().names["74"].name == "East Harlem North"
    assert store.zones().geojson
    assert "Christmas Day" in store.history().holidays.names
    assert (
        len(cabcast.weather(store, start="2021-12-01", end="2022-01-31").dropna(subset="tmax_c"))
        == 62
    )


def test_fetching_again_downloads_no_month_and_changes_nothing(store, publishers):
    publish_month(publishers, "2020-03")
    fetch(store, "2020-03")
    before = store.catalog()
    assert cabcast.fetch(store, start="2020-03").unchanged == ["2020-03"]
    assert len(publishers.list_queries("green_tripdata_2020-03.parquet")) == 1
    assert store.catalog() == before


@pytest.mark.slow
def test_a_removed_month_is_fetched_again(store, publishers):
    trips = publish_month(publishers, "2020-03")
    fetch(store, "2020-03")
    cabcast.remove(store, "green_tripdata_2020-03")
    assert fetch(store, "2020-03").loaded == ["2020-03"]
    assert count_pickups(store) == trips


@pytest.mark.slow
def test_csv_comes_from_the_archive_and_its_parquet_edition_replaces_it(store, publishers, data):
    """TLC withdrew its CSV files, and a month's two editions differ."""
    csv, parquet = (data / f"trips/eras/green_tripdata_2020-04.{end}" for end in ("csv", "parquet"))
    publishers.files[f"{csv.name}.gz"] = gzip.compress(csv.read_bytes(), 1)
    publishers.files[parquet.name] = parquet
    fetch(store, "2020-04", format="csv")
    assert count_pickups(store) == count_by_sql(csv, "2020-04")
    fetch(store, "2020-04")
    assert count_pickups(store) == count_by_sql(parquet, "2020-04")
    assert [load.rows_read for load in store.catalog().services["green"].loads] == [35_644]
    assert [file.name for file in (store.root / "raw/trips").children()] == [parquet.name]


def test_403_on_a_recent_month_means_not_published_yet(store, publishers):
    publish_month(publishers, months_ago(3))
    fetched = fetch(store, months_ago(3), months_ago(2))
    assert (fetched.loaded, fetched.unpublished) == ([months_ago(3)], [months_ago(2)])


def test_403_on_an_old_month_is_an_error_that_names_the_url(cli, publishers):
    result = cli("fetch", "--from", "2019-01", fails=True)
    assert (
        f"{publishers.url}/tlc/trip-data/yellow_tripdata_2019-01.parquet answered 403"
        in result.stderr
    )


@pytest.mark.slow
def test_a_republished_month_replaces_the_stored_one(store, publishers):
    publish_month(publishers, "2020-03")
    fetch(store, "2020-03")
    trips = publish_month(publishers, "2020-03", seed=1)
    assert fetch(store, "2020-03").loaded == ["2020-03"]
    assert count_pickups(store) == trips


@pytest.mark.slow
def test_a_much_smaller_edition_needs_replace(store, publishers):
    name, trips = "green_tripdata_2020-03.parquet", publish_month(publishers, "2020-03")
    first_edition = publishers.files[name]
    fetch(store, "2020-03")
    publishers.files[name] = simulate_month("2020-03")[:500].to_parquet()
    with pytest.raises(CabcastError, match="replace=True"):
        fetch(store, "2020-03")
    assert count_pickups(store) == trips
    assert (store.root / "raw/trips" / name).read_bytes() == first_edition
    fetch(store, "2020-03", replace=True)
    assert count_pickups(store) == 500


@pytest.mark.slow
@pytest.mark.parametrize("copied", ["2020-01", "2020-03"])
def test_a_bad_month_is_named_and_stops_no_other(store, publishers, copied):
    for month in ("2020-01", "2020-03"):
        publish_month(publishers, month)
    files = publishers.files
    files["green_tripdata_2020-02.parquet"] = files[f"green_tripdata_{copied}.parquet"]
    with pytest.raises(CabcastError, match=r"^green 2020-02: .*raw/refused/"):
        fetch(store, "2020-01", "2020-03")
    assert list_months(store) == ["2020-01", "2020-03"]


def test_a_cut_download_leaves_the_old_and_a_second_run_finishes(store, publishers):
    name, trips = "green_tripdata_2020-02.parquet", publish_month(publishers, "2020-01")
    more_trips = publish_month(publishers, "2020-02")
    publishers.faults[name] = [Reply(body=publishers.files[name], cut=True)] * 4
    with pytest.raises(CabcastError, match=r"Stopped at green 2020-02.*cut short"):
        fetch(store, "2020-01", "2020-02")
    assert count_pickups(store) == trips
    fetch(store, "2020-01", "2020-02")
    assert count_pickups(store) == trips + more_trips


def test_trips_are_stored_when_the_weather_service_is_down(store, publishers):
    trips = publish_month(publishers, "2020-03")
    publishers.faults["noaa"] = [Reply(503)] * 4
    with pytest.raises(CabcastError, match=r"^weather: .*503"):
        fetch(store, "2020-03")
    assert count_pickups(store) == trips


def test_waiting_months_share_one_merge_job(store, publishers, monkeypatch):
    jobs, count = [], ingestion.count_sources
    monkeypatch.setattr(ingestion, "count_sources", lambda *a: jobs.append(len(a[1])) or count(*a))
    months = ["2020-01", "2020-02", "2020-03"]
    for month in months:
        publish_month(publishers, month)
    assert fetch(store, months[0], months[-1]).loaded == months
    assert jobs == [3]


def test_an_offline_folder_stands_in_for_every_server(
    store, publishers, data, tmp_path, monkeypatch
):
    folder, trips = tmp_path / "files", simulate_month("2020-03")
    (folder / "2020").mkdir(parents=True)
    trips.to_csv(folder / "2020/green_tripdata_2020-03.csv", index=False)
    shutil.copy(data / "weather/central_park.csv", folder / "weather.csv")
    monkeypatch.setenv("CABCAST_OFFLINE_FOLDER", str(folder))
    with pytest.raises(CabcastError, match=r"holds no green_tripdata_2020-04\.parquet"):
        fetch(store, "2020-03", "2020-04")
    assert count_pickups(store) == len(trips)
    assert len(cabcast.weather(store)) > 5000
    assert publishers.requests == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--from", "2019-13"], "Write it as 2019-01"),
        (["--from", "2019-05", "--to", "2019-01"], "is after the last"),
        (["--from", "2019-01", "--to", "3019-01"], "has not begun"),
        (["--from", "2018-01", "--service", "fhvhv"], "start in 2019-02"),
        (["--to", "2019-01"], "Name the first month"),
        ([], "configure --location"),
    ],
)
def test_mistakes_are_named_before_any_request(cli, publishers, arguments, message):
    assert cli("fetch", *arguments, fails=True).stderr.count(message) == 1
    assert publishers.requests == []
