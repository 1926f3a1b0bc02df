"""`cabcast ingest` of simulated months of eight million trips, against peers, as whole commands."""

import os
import shutil
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

import cabcast
from benchmarks.comparison import Comparison, run_cabcast, run_command
from benchmarks.ingest_peers import PEERS
from benchmarks.simulated_trips import convert_to_parquet, spread_pickups, write_trips

MONTHS = [f"2018-{month:02}" for month in range(7, 13)]
PICKUPS, UNCOUNTED_SHARE = 7_880_000, 0.0153
ROUNDS = 3


def measure() -> list[Comparison]:
    with tempfile.TemporaryDirectory() as scratch:
        months = [Path(scratch, f"yellow_tripdata_{month}.csv") for month in MONTHS]
        for seed, (month, csv) in enumerate(zip(MONTHS, months, strict=True), 1):
            counts = spread_pickups(month, PICKUPS, seed)
            write_trips(csv, *counts, uncounted_share=UNCOUNTED_SHARE, seed=seed)
            convert_to_parquet(csv, csv.with_suffix(".parquet"))
        parquets = [csv.with_suffix(".parquet") for csv in months]
        os.sync()
        return [
            *_compare("One simulated month of 8 million trips, CSV", months[:1]),
            *_compare("The same as Parquet", parquets[:1]),
            *_compare("Six such months, CSV, in one command", months),
            *_compare("The six as Parquet", parquets),
        ]


def check_sums(store: Path, theirs: pd.DataFrame, peer: str) -> None:
    """`theirs` has `time`, `zone`, `pickups`, `revenue` and `cab_seconds`, within one month."""
    theirs = theirs.sort_values(["time", "zone"])
    span = {"start": theirs["time"].min().date(), "end": theirs["time"].max().date()}
    is_busy = None
    for measure, column, unit in (
        ("pickups", "pickups", 1),
        ("revenue", "revenue", 1),
        ("cab-hours", "cab_seconds", 3600),
    ):
        ours = cabcast.demand(store, every="5min", measure=measure, **span)
        is_busy = ours["pickups"] > 0 if is_busy is None else is_busy
        expected = theirs[["time", "zone", column]].astype({"time": ours["time"].dtype})
        *keys, values = (own.to_numpy() for _, own in ours[is_busy].iloc[:, :3].items())
        is_same = all(map(np.array_equal, keys, (expected["time"], expected["zone"])))
        if not (is_same and np.allclose(values, expected[column] / unit, rtol=0, atol=0.006)):
            raise AssertionError(f"cabcast and {peer} differ in {measure}")


def _compare(work: str, files: list[Path]) -> list[Comparison]:
    """The tools take turns, so that a busy moment on the machine slows them alike."""
    folder, runs = files[0].parent, defaultdict(list)
    for _ in range(ROUNDS):
        shutil.rmtree(folder / "store", ignore_errors=True)
        runs["cabcast"].append(run_cabcast("ingest", *files, "--store", folder / "store"))
        for peer in PEERS:
            (folder / peer).mkdir(exist_ok=True)
            runs[peer].append(
                run_command("-m", "benchmarks.ingest_peers", peer, folder / peer, *files)
            )
    for peer in PEERS:
        answer = duckdb.read_parquet(str(folder / peer / f"{files[-1].stem}.parquet"))
        check_sums(folder / "store", answer.filter("time IS NOT NULL").df(), peer)
    seconds = {tool: statistics.median(took for took, _ in own) for tool, own in runs.items()}
    memory = {tool: max(megabytes for _, megabytes in own) for tool, own in runs.items()}
    notes = {peer: f"{memory['cabcast']:,} MB against {memory[peer]:,}" for peer in PEERS}
    return [
        Comparison(work, seconds["cabcast"], peer, seconds[peer], notes[peer]) for peer in PEERS
    ]
