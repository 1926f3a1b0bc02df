"""A simulated fleet's log of many trips with ids, of which the store has the first half."""

import sys
import tempfile
from pathlib import Path

import duckdb

from benchmarks.comparison import Comparison, run_cabcast, run_command

TRIPS = 10_000_000, 50_000_000

_SIMULATE = """
COPY (
    SELECT md5(n::VARCHAR)::UUID AS trip_id, start AS pickup_time,
        start + to_seconds(120 + hash(n, 1) % 1500) AS dropoff_time,
        1 + floor(260 * pow(hash(n, 2) % 1000 / 1000, 3))::INT AS pickup_zone,
        1 + floor(260 * pow(hash(n, 3) % 1000 / 1000, 3))::INT AS dropoff_zone,
        (400 + hash(n, 4) % 4000) / 100 AS total
    FROM (
        SELECT range AS n, TIMESTAMP '2024-04-01' + to_seconds(n * 30 * 86400 // {trips}
            + hash(n) % 600 * (n < {trips} * 0.99)::INT) AS start
        FROM range({rows})
    )
) TO '{path}'
"""
_LOAD = """
CREATE TABLE IF NOT EXISTS trips AS FROM read_csv($log) LIMIT 0;
INSERT INTO trips FROM read_csv($log) ANTI JOIN trips USING (trip_id);
CREATE OR REPLACE TABLE sums AS
    SELECT time_bucket(INTERVAL 5 MINUTE, pickup_time) AS time, pickup_zone AS zone,
        count(*) AS pickups, sum(total) AS revenue,
        sum(date_diff('second', pickup_time, dropoff_time)) AS cab_seconds
    FROM trips GROUP BY ALL
"""


def write_log(path: Path, rows: int, trips: int) -> None:
    """The first `rows` of a month's `trips`."""
    duckdb.execute(_SIMULATE.format(path=path, rows=rows, trips=trips))


def load_with_duckdb(log: str, database: str) -> None:
    with duckdb.connect(database) as connection:
        for statement in _LOAD.split(";"):
            connection.execute(statement, {"log": log} if "$log" in statement else {})


def measure() -> list[Comparison]:
    return [_compare(trips) for trips in TRIPS]


def _compare(trips: int) -> Comparison:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        log, store, database = folder / "log.csv", folder / "store", folder / "trips.duckdb"
        for rows in (trips // 2, trips):
            write_log(log, rows, trips)
            seconds, memory = run_cabcast("ingest", log, "--store", store)
            peer_seconds, peer_memory = run_command("-m", __name__, log, database)
        _check_agreement(store, database)
    work = f"A simulated log of {trips // 10**6} million trips with ids, half of them stored"
    note = f"{memory:,} MB against {peer_memory:,}"
    return Comparison(work, seconds, "DuckDB's anti-join and insert", peer_seconds, note)


def _check_agreement(store: Path, database: Path) -> None:
    from benchmarks.ingest import check_sums

    with duckdb.connect(database) as connection:
        check_sums(store, connection.table("sums").df(), "DuckDB")


if __name__ == "__main__":
    load_with_duckdb(*sys.argv[1:])
