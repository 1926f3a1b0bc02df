"""`cabcast ingest` of a simulated month of ten million trips, against peers, as whole commands."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import duckdb

import cabcast
from benchmarks.comparison import Comparison
from benchmarks.simulated_trips import convert_to_parquet, spread_pickups, write_trips

MONTH = "2019-01"
PICKUPS, UNCOUNTED_SHARE = 9_850_000, 0.0153
ROUNDS = {"CSV": 3, "Parquet": 7}
MOST_MEMORY_MB = 1_000
TARGETS = {
    "CSV": {"DuckDB": 2.0, "pandas": 2.0, "Polars": 1.3},
    "Parquet": {"DuckDB": 1.0, "Polars": 1.0},
}


def measure() -> list[Comparison]:
    with tempfile.TemporaryDirectory() as scratch:
        csv = Path(scratch, f"yellow_tripdata_{MONTH}.csv")
        parquet = csv.with_suffix(".parquet")
        write_trips(csv, *spread_pickups(MONTH, PICKUPS), uncounted_share=UNCOUNTED_SHARE)
        convert_to_parquet(csv, parquet)
        os.sync()
        return _compare(csv, "CSV") + _compare(parquet, "Parquet")


def _compare(trips: Path, form: str) -> list[Comparison]:
    """The tools take turns, so that a busy moment on the machine slows them alike."""
    runs = defaultdict(list)
    for turn in range(ROUNDS[form]):
        store = trips.parent / f"store-{form}-{turn}"
        runs["cabcast"].append(_run("cabcast", "ingest", trips, "--store", store))
        for peer in TARGETS[form]:
            output = trips.parent / f"{peer}.parquet"
            runs[peer].append(_run("benchmarks.ingest_peers", peer, trips, MONTH, output))
    for peer in TARGETS[form]:
        _check_agreement(store, trips.parent / f"{peer}.parquet")
    seconds = {tool: statistics.median(took for took, _ in own) for tool, own in runs.items()}
    memory = {tool: max(megabytes for _, megabytes in own) for tool, own in runs.items()}
    if memory["cabcast"] > MOST_MEMORY_MB:
        raise AssertionError(f"ingest took {memory['cabcast']:,} MB")
    return [
        Comparison(
            f"`ingest` of 10 million simulated trips, {form}",
            seconds["cabcast"],
            peer,
            seconds[peer],
            target,
            f"{memory['cabcast']:,} MB of memory against {memory[peer]:,}",
        )
        for peer, target in TARGETS[form].items()
    ]


def _run(module: str, *arguments: object) -> tuple[float, int]:
    """A command's seconds and its peak memory in MB."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    peak = subprocess.run(
        [sys.executable, "-S", "-c", _REPORT_PEAK, *command], capture_output=True, text=True
    )
    if peak.returncode:
        raise RuntimeError(peak.stderr)
    seconds, kilobytes = peak.stdout.split()[-2:]
    return float(seconds), int(kilobytes) >> 10


# A child's peak starts at its parent's size, so a small process stands between.
_REPORT_PEAK = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def _check_agreement(store: Path, answer: Path) -> None:
    ours = cabcast.demand(store, every="5min").query("pickups > 0")
    theirs = duckdb.read_parquet(str(answer)).order("time, zone").df()
    if len(ours) != len(theirs) or any(
        (ours[name].values != theirs[name].values).any() for name in theirs
    ):
        raise AssertionError(f"cabcast and {answer.stem} count differently")


if __name__ == "__main__":
    for row in measure():
        print(
            f"{row.work}: {row.seconds:.2f} s, {row.peer} {row.peer_seconds:.2f} s, "
            f"{row.ratio:.2f}× (target {row.target}×); {row.note}"
        )
