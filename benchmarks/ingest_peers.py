"""Other tools doing what `cabcast ingest` does with TLC months: the same columns and rules.

They write pickups, revenue and cab time by zone and five minutes to Parquet, and cabcast's other
sums, of drop-offs and of routes. As a whole command:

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


def sum_with_duckdb(trips: Path, output: Path, makes_all: bool = True) -> None:
    import duckdb

    start, stop = _span_month(trips)
    # Grouping sets make all three sums in one pass, into one table.
    others = "destination, end_time, sum(ln(greatest(seconds, 1))), count_if(seconds > 0),"
    sets = "GROUPING SETS ((time, zone), (end_time, destination), (zone, destination))"
    with duckdb.connect() as database:
        source = database.read_parquet if trips.suffix == ".parquet" else database.read_csv
        source(str(trips)).query(
            "trips",
            f"""
            SELECT {others * makes_all} time, zone, count(*) AS pickups, sum({TOTAL}) AS revenue,
                sum(seconds)::BIGINT AS cab_seconds, count(destination) AS ended
            FROM (
                SELECT {ZONE} AS zone, {END_ZONE} AS destination, {TOTAL},
                    date_diff('second', {TIME}, {END}) AS written,
                    if(written BETWEEN 0 AND {LONGEST_TRIP_SECONDS}, written, 0) AS seconds,
                    time_bucket(INTERVAL 5 MINUTE, {TIME}) AS time,
                    time_bucket(INTERVAL 5 MINUTE, {TIME} + to_seconds(seconds)) AS end_time
                FROM trips
                WHERE {TIME} >= '{start}' AND {TIME} < '{stop}' AND {ZONE} BETWEEN 1 AND 263
                    AND coalesce({TOTAL}, 0) >= 0
            )
            GROUP BY {sets if makes_all else "time, zone"}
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
    written, seconds = (pl.col(END) - pl.col(TIME)).dt.total_seconds(), pl.col("cab_seconds")
    counted = rows.filter(
        pl.col(TIME).is_between(*_span_month(trips), closed="left"),
        pl.col(ZONE).is_between(1, 263),
        pl.col(TOTAL).fill_null(0) >= 0,
    ).select(
        TIME,
        ZONE,
        END_ZONE,
        TOTAL,
        cab_seconds=written * written.is_between(0, LONGEST_TRIP_SECONDS),
    )
    counted = counted.collect(engine="streaming").lazy()  # so that the file is read once
    counted.group_by(time=pl.col(TIME).dt.truncate("5m"), zone=ZONE).agg(
        seconds.sum(), pickups=pl.len(), revenue=pl.sum(TOTAL), ended=pl.count(END_ZONE)
    ).sink_parquet(output, engine="streaming")
    end_time = (pl.col(TIME) + pl.duration(seconds=seconds)).dt.truncate("5m")
    dropoffs = counted.group_by(end_time, END_ZONE).len()
    dropoffs.sink_parquet(output.with_suffix(".dropoffs"), engine="streaming")
    counted.group_by(ZONE, END_ZONE).agg(
        pl.len(), timed=(seconds > 0).sum(), logs=seconds.clip(1).log().sum()
    ).sink_parquet(output.with_suffix(".routes"), engine="streaming")


def _span_month(trips: Path) -> tuple[dt.datetime, dt.datetime]:
    start = dt.datetime.strptime(trips.stem[-7:], "%Y-%m")
    return start, (start + dt.timedelta(days=31)).replace(day=1)


PEERS = {"DuckDB": sum_with_duckdb, "Polars": sum_with_polars}

if __name__ == "__main__":
    tool, folder, *files = sys.argv[1:]
    for file in map(Path, files):
        PEERS[tool](file, Path(folder, f"{file.stem}.parquet"))
