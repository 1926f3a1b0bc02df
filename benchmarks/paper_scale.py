"""The paper's scale: three years of simulated yellow trips, from CSV to a validation on 2019.

The trips are expanded from the real Manhattan counts. Each year is written, read by both tools
and deleted, so the run needs 8 GB of disk and not 22.
"""

import datetime as dt
import os
import tempfile
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

import cabcast
from benchmarks.comparison import Comparison, Timing, run_cabcast
from benchmarks.ingest_peers import sum_with_duckdb
from benchmarks.mlforecast_peer import validate_with_mlforecast
from benchmarks.real_data import DATA
from benchmarks.simulated_trips import write_slim_trips, write_trips
from cabcast.forecasting.backtest.plan import ValidationPlan

PLAN = ValidationPlan(dt.date(2019, 1, 1), horizons=(7,))


def measure() -> list[Comparison | Timing]:
    counts = pd.read_csv(DATA / "counts" / "manhattan_daily_2017_2019.csv.gz", parse_dates=["date"])
    with tempfile.TemporaryDirectory() as scratch:
        folder, store = Path(scratch), Path(scratch, "store")
        ingest, peer_ingest = _ingest_years(counts, folder, store)
        ingest += run_cabcast("--store", store, "ingest", DATA / "weather" / "central_park.csv")[0]
        stored = cabcast.demand(store)
        if not _list_pickups(stored).equals(_list_pickups(counts)):
            raise AssertionError("cabcast's counts are not those that the trips were made from")

        options = ("--from", PLAN.start, "--horizon", 7, "--output", folder / "ours.parquet")
        validate = run_cabcast("--store", store, "validate", *options)[0]
        history = cabcast.Store(store).history()
        started = time.perf_counter()
        summed = _sum_peers_days(folder)
        daily = summed.pivot(index="date", columns="zone", values="pickups").fillna(0).to_numpy()
        theirs = validate_with_mlforecast(replace(history, daily=daily), PLAN)
        peer_validate = time.perf_counter() - started
        if not _list_pickups(summed).equals(_list_pickups(counts)):
            raise AssertionError("DuckDB's counts are not those that the trips were made from")
        ours = pd.read_parquet(folder / "ours.parquet")

    mae, peer_mae = ((table["forecast"] - table["actual"]).abs().mean() for table in (ours, theirs))
    return [
        Comparison(
            f"36 simulated CSVs of {counts['pickups'].sum() / 1e6:.1f} million trips: a command to "
            "ingest each year, then training and validation",
            ingest + validate,
            "DuckDB, then mlforecast, in one process",
            peer_ingest + peer_validate,
            f"Ingest {ingest:.0f} s against {peer_ingest:.0f}; MAE {mae:.0f} against "
            f"{peer_mae:.0f}; the counts came back exactly",
        ),
        _ingest_one_file(counts),
    ]


def _ingest_one_file(counts: pd.DataFrame) -> Timing:
    with tempfile.TemporaryDirectory() as scratch:
        file, store = Path(scratch, "simulated.parquet"), Path(scratch, "store")
        write_slim_trips(file, *(counts[name].to_numpy() for name in ("date", "zone", "pickups")))
        seconds, megabytes = run_cabcast("--store", store, "ingest", file)
        if not _list_pickups(cabcast.demand(store)).equals(_list_pickups(counts)):
            raise AssertionError("cabcast's counts of the one file are not its trips'")
    return Timing("`ingest` of 253 million simulated trips in one Parquet file", seconds, megabytes)


def _ingest_years(counts: pd.DataFrame, folder: Path, store: Path) -> tuple[float, float]:
    ours = theirs = 0.0
    for _, year in counts.groupby(counts["date"].dt.year):
        files = {}
        for month, rows in year.groupby(year["date"].dt.strftime("%Y-%m")):
            files[str(month)] = trips = folder / f"yellow_tripdata_{month}.csv"
            write_trips(trips, *(rows[name].to_numpy() for name in ("date", "zone", "pickups")))
        os.sync()
        _cache(files.values())
        ours += run_cabcast("--store", store, "ingest", *files.values())[0]
        _cache(files.values())
        started = time.perf_counter()
        for month, trips in files.items():
            sum_with_duckdb(trips, folder / f"duckdb-{month}.parquet", makes_all=False)
        theirs += time.perf_counter() - started
        for trips in files.values():
            trips.unlink()
    return ours, theirs


def _cache(files: Iterable[Path]) -> None:
    """Otherwise the tool that goes first would wait for the disk on behalf of both."""
    for file in files:
        with file.open("rb") as content:
            while content.read(1 << 20):
                pass


def _sum_peers_days(folder: Path) -> pd.DataFrame:
    query = "select time::date date, zone, sum(pickups) pickups from read_parquet(?) group by all"
    return duckdb.execute(query, [str(folder / "duckdb-*.parquet")]).df()


def _list_pickups(counts: pd.DataFrame) -> pd.DataFrame:
    busy = counts[counts["pickups"] > 0].sort_values(["date", "zone"], ignore_index=True)
    return busy.astype({"date": "datetime64[s]", "zone": np.int64, "pickups": np.int64})
