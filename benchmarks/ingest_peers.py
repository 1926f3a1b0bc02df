"""Other tools doing the heart of `cabcast ingest`: the same columns and rules, into Parquet.

For each TLC month they write pickups, revenue and cab time by zone and five minutes. They read the
drop-off zone, but make none of cabcast's sums by it. As a whole command:

    python -m benchmarks.ingest_peers TOOL FOLDER TRIPS...
"""

import datetime as dt
import sys
from pathlib import Path

TIME, END, ZONE, END_ZONE, TOTAL = (
    *("tpep_pickup_datetime", "tpep_dropoff_datetime"),
    *("PULocationID", "DOLocationID", "total_amount"),
)
LONGEST_TRIP_SECONDS = 10_800


def sum_with_duckdb(trips: Path, output: Path) -> None:
    import duckdb

    start, stop = _span_month(trips)
    with duckdb.connect() as database:
        source = database.read_parquet if trips.suffix == ".parquet" else database.read_csv
        source(str(trips)).query(
            "trips",
            f"""
            SELECT time_bucket(INTERVAL 5 MINUTE, {TIME}) AS time, {ZONE} AS zone,
                count(*) AS pickups, sum({TOTAL}) AS revenue, count({END_ZONE}) AS ended,
                sum(if(seconds BETWEEN 0 AND {LONGEST_TRIP_SECONDS}, seconds, 0))::BIGINT
                    AS cab_seconds
            FROM (SELECT *, date_diff('second', {TIME}, {END}) AS seconds FROM trips)
            WHERE {TIME} >= '{start}' AND {TIME} < '{stop}' AND {ZONE} BETWEEN 1 AND 263
                AND coalesce({TOTAL}, 0) >= 0
            GROUP BY ALL
            """,
        ).write_parquet(str(output))


def sum_with_polars(trips: Path, output: Path) -> None:
    import polars as pl

    if trips.suffix == ".parquet":
        rows = pl.scan_parquet(trips)
    else:
        rows = pl.scan_csv(trips, schema_overrides={TOTAL: pl.Float64}).with_columns(
            pl.col(TIME, END).str.to_datetime("%Y-%m-%d %H:%M:%S", cache=False)
        )
    counted = rows.filter(
        pl.col(TIME).is_between(*_span_month(trips), closed="left"),
        pl.col(ZONE).is_between(1, 263),
        pl.col(TOTAL).fill_null(0) >= 0,
    )
    seconds = (pl.col(END) - pl.col(TIME)).dt.total_seconds()
    timed = counted.with_columns(cab_seconds=seconds * seconds.is_between(0, LONGEST_TRIP_SECONDS))
    cells = timed.group_by(time=pl.col(TIME).dt.truncate("5m"), zone=ZONE).agg(
        pickups=pl.len(),
        revenue=pl.sum(TOTAL),
        ended=pl.count(END_ZONE),
        cab_seconds=pl.sum("cab_seconds"),
    )
    cells.sink_parquet(output, engine="streaming")


def _span_month(trips: Path) -> tuple[dt.datetime, dt.datetime]:
    start = dt.datetime.strptime(trips.stem[-7:], "%Y-%m")
    return start, (start + dt.timedelta(days=31)).replace(day=1)


PEERS = {"DuckDB": sum_with_duckdb, "Polars": sum_with_polars}

if __name__ == "__main__":
    tool, folder, *files = sys.argv[1:]
    for file in map(Path, files):
        PEERS[tool](file, Path(folder, f"{file.stem}.parquet"))
