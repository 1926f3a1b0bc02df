"""The commands that fill and show a store, as a user types them."""

import io
from pathlib import Path

import duckdb
import pandas as pd
import pytest

from tests.support.logs import save, simulate_log

LOG = simulate_log("2024-03-01", "2024-03-15", per_day=50)


def table(result):
    return pd.read_csv(io.StringIO(result.stdout))


def read_files():
    return {path: path.read_bytes() for path in Path("cabcast-store").rglob("*") if path.is_file()}


@pytest.mark.slow
def test_three_years_of_green_equal_sql_and_load_once(cli, data):
    said = cli("ingest", data / "green", data / "weather" / "central_park.csv").stderr
    assert "2,696,217 read = 2,679,303 counted" in said
    expected = duckdb.execute(
        """
        select strftime(lpep_pickup_datetime, '%Y-%m-%d'), PULocationID, count(*)
        from read_parquet(?, union_by_name = true, filename = true)
        where contains(filename, strftime(lpep_pickup_datetime, '_%Y-%m.'))
          and PULocationID between 1 and 263 and coalesce(total_amount, 0) >= 0
        group by all order by all
        """,
        [f"{data}/green/*.parquet"],
    ).fetchall()
    demand = table(cli("demand"))
    assert list(demand.query("pickups > 0").itertuples(index=False, name=None)) == expected
    assert len(demand) == 1095 * len({zone for _, zone, _ in expected})
    assert "America/New_York" in cli("configure").stdout

    before = read_files()
    assert "Nothing changed" in cli("ingest", data / "green").stderr
    assert read_files() == before


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "does not exist"), ("", "empty"), ("name,age\nAda,36\n", "--time")],
)
def test_one_bad_file_is_named_and_nothing_is_stored(cli, content, cause):
    cli("ingest", save(LOG, Path("march.csv")))
    before = read_files()
    if content is not None:
        Path("bad.csv").write_text(content)
    good = save(simulate_log("2024-04-01", "2024-04-03"), Path("april.csv"))
    message = cli("ingest", good, "bad.csv", fails=True).stderr
    assert "bad.csv" in message
    assert cause in message
    assert read_files() == before


def test_a_fleets_store_assumes_no_city(cli):
    assert "configure --holidays" in cli("ingest", save(LOG, Path("log.csv"))).stderr
    assert cli("configure").stdout.count("not set") == 3
    cli("configure", "--timezone", "europe/lisbon", "--holidays", "pt")
    shown = cli("configure", "--location", "38.72,-9.14").stdout
    assert shown == "timezone: Europe/Lisbon\nholidays: PT\nlocation: 38.72,-9.14\n"


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["configure", "--timezone", "Mars"], "Europe/Lisbon"),
        (["configure", "--holidays", "US-XX"], "NY"),
        (["configure", "--location", "200,0"], "latitude"),
        (["demand", "--from", "03/01/2024"], "2019-01-31"),
        (["demand", "--from", "2030-01-01"], "2024-03-01 to 2024-03-14"),
        (["demand", "--service", "green"], "fleet"),
        (["demand", "--output", "out.pdf"], ".parquet"),
        (["--store", "elsewhere", "demand"], "cabcast ingest"),
        (["demand", "--store", "log.csv"], "not a folder"),
        (["weather"], "no weather"),
        (["remove", "other.csv"], "cabcast status"),
        (["forecast"], "cabcast train"),
        (["models", "--use", "3"], "cabcast train"),
    ],
)
def test_a_mistake_gets_the_way_out(cli, arguments, advice):
    cli("ingest", save(LOG, Path("log.csv")))
    before = read_files()
    assert advice in cli(*arguments, fails=True).stderr
    assert read_files() == before


def test_services_are_kept_apart(cli):
    cli("ingest", save(LOG, Path("cabs.csv")))
    cli("ingest", save(LOG[:100], Path("vans.csv")), "--service", "Vans")
    assert "fleet, vans" in cli("demand", fails=True).stderr
    assert table(cli("demand", "--service", "VANS"))["pickups"].sum() == 100
    cli("remove", "vans.csv")
    assert table(cli("demand"))["pickups"].sum() == len(LOG)


def test_daily_counts_cannot_be_shown_by_the_hour(cli):
    Path("counts.csv").write_text("date,zone,pickups\n2024-01-01,a,3\n2024-01-02,b,0\n")
    cli("ingest", "counts.csv")
    assert table(cli("demand"))["pickups"].tolist() == [3, 0, 0, 0]
    assert "steps of a day" in cli("demand", "--every", "hour", fails=True).stderr


def test_removing_weather_brings_back_what_it_replaced(cli):
    Path("first.csv").write_text("date,tmax_c,rain_mm\n2024-01-01,5,2\n2024-01-02,6,0\n")
    Path("second.csv").write_text("date,tmax_c,rain_mm\n2024-01-02,9,\n2024-01-03,7,1\n")
    cli("ingest", "first.csv")
    cli("ingest", "second.csv")
    assert table(cli("weather"))[["tmax_c", "rain_mm"]].to_numpy().tolist() == [
        [5, 2],
        [9, 0],
        [7, 1],
    ]
    cli("remove", "second.csv")
    assert table(cli("weather"))["tmax_c"].tolist() == [5, 6]


def test_the_check_names_gaps_stale_data_and_a_missing_model(cli):
    cli("ingest", save(LOG[LOG["pickup_time"].dt.day != 7], Path("log.csv")))
    assert "2024-03-07" in cli("status").stdout
    message = cli("status", "--check", fails=True).stderr
    assert all(problem in message for problem in ("no data for 2024-03-07", "stale", "no model"))


def test_status_gives_one_line_to_a_daily_export(cli):
    for day in (1, 2, 3):
        cli("ingest", save(LOG[LOG["pickup_time"].dt.day == day], Path("export.csv")))
    [line] = (line for line in cli("status").stdout.splitlines() if "export.csv" in line)
    assert line.endswith("2024-03-01 to 2024-03-03, 150 of 150 rows counted in 3 loads")


def test_stored_utc_times_can_be_moved_to_a_corrected_time_zone(cli):
    Path("log.csv").write_text("pickup_time,zone\n2024-03-01T20:00:00Z,port\n")
    cli("configure", "--timezone", "Europe/Lisbon")
    cli("ingest", "log.csv")
    assert "--replace" in cli("configure", "--timezone", "Asia/Tokyo").stderr
    cli("ingest", "log.csv", "--replace")
    assert cli("demand").stdout == "date,zone,pickups\n2024-03-02,port,1\n"
