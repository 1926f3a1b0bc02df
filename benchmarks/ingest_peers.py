"""Other tools doing what `cabcast ingest` does with a TLC month: the same rules, into Parquet.

Each writes `time`, `zone` and `pickups` by five minutes. As a whole command:

    python -m benchmarks.ingest_peers TOOL TRIPS MONTH OUTPUT
"""

import datetime as dt
import sys

TIME, ZONE, TOTAL = COLUMNS = ["tpep_pickup_datetime", "PULocationID", "total_amount"]


def count_with_duckdb(trips: str, month: str, output: str) -> None:
    import duckdb

    start, stop = _span_month(month)
    with duckdb.connect() as database:
        source = database.read_parquet if trips.endswith(".parquet") else database.read_csv
        source(trips).query(
            "trips",
            f"""
            SELECT time_bucket(INTERVAL 5 MINUTE, {TIME}) AS time, {ZONE} AS zone,
                count(*) AS pickups
            FROM trips
            WHERE {TIME} >= '{start}' AND {TIME} < '{stop}' AND {ZONE} BETWEEN 1 AND 263
                AND coalesce({TOTAL}, 0) >= 0
            GROUP BY ALL
            """,
        ).write_parquet(output)


def count_with_polars(trips: str, month: str, output: str) -> None:
    import polars as pl

    if trips.endswith(".parquet"):
        rows = pl.scan_parquet(trips)
    else:
        rows = pl.scan_csv(trips, schema_overrides={TOTAL: pl.Float64}).with_columns(
            pl.col(TIME).str.to_datetime("%Y-%m-%d %H:%M:%S", cache=False)
        )
    counted = rows.filter(
        pl.col(TIME).is_between(*_span_month(month), closed="left"),
        pl.col(ZONE).is_between(1, 263),
        pl.col(TOTAL).fill_null(0) >= 0,
    )
    cells = counted.group_by(time=pl.col(TIME).dt.truncate("5m"), zone=ZONE)
    cells.len("pickups").sink_parquet(output, engine="streaming")


def count_with_pandas(trips: str, month: str, output: str) -> None:
    import pandas as pd

    start, stop = _span_month(month)
    rows = pd.read_csv(trips, usecols=COLUMNS, engine="pyarrow")
    in_month = rows[TIME].between(start, stop, inclusive="left")
    rows = rows[in_month & rows[ZONE].between(1, 263) & ~(rows[TOTAL] < 0)]
    cells = rows.groupby(
        [rows[TIME].dt.floor("5min").rename("time"), rows[ZONE].rename("zone")], sort=False
    )
    cells.size().reset_index(name="pickups").to_parquet(output)


def _span_month(month: str) -> tuple[dt.datetime, dt.datetime]:
    start = dt.datetime.strptime(month, "%Y-%m")
    return start, (start + dt.timedelta(days=31)).replace(day=1)


PEERS = {"DuckDB": count_with_duckdb, "Polars": count_with_polars, "pandas": count_with_pandas}

if __name__ == "__main__":
    PEERS[sys.argv[1]](*sys.argv[2:])
