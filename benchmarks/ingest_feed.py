"""The time to load a simulated fleet's 15-minute export, after a day of them and after a year.

The year's 35,040 exports are stored for real, a week of files to a command, unless --quick lays
down all but the last day's as one file and only their journal entries one by one.
"""

import argparse
import tempfile
import time
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd

import cabcast
from cabcast.store.catalog import Original
from cabcast.store.journal import Journal

TRIPS_PER_DAY = 2000
TIMED_EXPORTS = 12
END = pd.Timestamp("2024-01-02")


def simulate(days: int) -> pd.DataFrame:
    random, size = np.random.default_rng(0), days * TRIPS_PER_DAY
    pickups = END - pd.to_timedelta(random.integers(days * 86_400, size=size), "s")
    return pd.DataFrame(
        {
            "pickup_time": pickups,
            "dropoff_time": pickups + pd.to_timedelta(random.integers(180, 2400, size), "s"),
            "zone": random.integers(60, size=size),
            "dropoff_zone": random.integers(60, size=size),
            "fare": random.uniform(5, 40, size).round(2),
        }
    )


def measure(days: int, is_quick: bool, folder: Path) -> tuple[float, int]:
    """The median CPU seconds of a load, and the catalog's bytes."""
    store, log = cabcast.Store(folder / "store"), simulate(days)
    quarters = log["dropoff_time"].dt.floor("15min")
    first_timed = END - pd.Timedelta(minutes=15 * TIMED_EXPORTS)
    first_stored = END - pd.Timedelta(days=1 if is_quick else days + 1)
    if len(early := log[quarters < first_stored]):
        early.to_parquet(folder / "export.parquet")
        cabcast.ingest(store, folder / "export.parquet")
        _pad_journal(store, 96 * (days - 1))
    waiting, seconds = [], []
    for quarter, trips in log[quarters.between(first_stored, END, "left")].groupby(quarters):
        trips.to_csv(file := folder / f"export_{quarter:%Y%m%d%H%M}.csv", index=False)
        waiting.append(file)
        if quarter >= first_timed - pd.Timedelta(minutes=15) or len(waiting) == 96 * 7:
            started = time.process_time()
            cabcast.ingest(store, *waiting)
            seconds.append(time.process_time() - started)
            waiting = []
    assert cabcast.demand(store)["pickups"].sum() == (quarters < END).sum()
    return float(np.median(seconds[-TIMED_EXPORTS:])), (store.root / "catalog.json").size()


def _pad_journal(store: cabcast.Store, loads: int) -> None:
    with store.writing() as change:
        journal, entry = Journal(change, "fleet"), change.catalog.services["fleet"]
        [first] = journal.list_loads()
        for number in range(2, loads + 1):
            originals = (Original(first.source, 2000, f"{number:032x}"),)
            journal.add(msgspec.structs.replace(first, number=number, originals=originals))
        entry.loads_made = loads
        journal.save(change)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    is_quick = parser.parse_args().quick
    for days in (1, 30, 365):
        with tempfile.TemporaryDirectory() as folder:
            seconds, size = measure(days, is_quick, Path(folder))
        print(f"After {days:3} days: {seconds * 1000:.0f} ms of CPU, a catalog of {size:,} bytes")


if __name__ == "__main__":
    main()
