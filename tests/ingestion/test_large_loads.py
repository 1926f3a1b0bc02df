"""What only a large load does, forced on small ones: the store must come out the same."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import cabcast
from benchmarks.ingest_log import write_log

MEASURES = ("pickups", "dropoffs", "revenue", "cab-hours")


def simulate(month, trips=400):
    random = np.random.default_rng(int(month[-2:]))
    starts = pd.Timestamp(month) + pd.to_timedelta(
        np.sort(random.integers(28 * 86_400, size=trips)), "s"
    )
    log = pd.DataFrame(
        {
            "trip_id": 10**6 * int(month[-2:]) + np.arange(trips),
            "pickup_time": starts,
            "dropoff_time": starts + pd.to_timedelta(random.integers(-60, 12_000, trips), "s"),
            "zone": random.integers(1, 9, trips).astype(str),
            "dropoff_zone": random.integers(1, 12, trips).astype(str),
            "total": random.uniform(-1, 40, trips).round(2).astype(str),
        }
    ).astype(object)
    # Each odd cell turns its column of one block into text.
    for name, cells in {
        "trip_id": ["A-1", "", "007"],
        "pickup_time": ["", "soon"],
        "dropoff_time": ["", "9999-12-31 00:00:00"],
        "zone": ["", "07", "3.0", "264"],
        "dropoff_zone": ["", "Port"],
        "total": ["", "$4.50", "(3.00)", "1e1"],
    }.items():
        log.loc[random.choice(trips, len(cells)), name] = [
            c and c.replace("A", month) for c in cells
        ]
    return log


def load(store, files):
    receipts = cabcast.ingest(store, *files)
    tables = [cabcast.demand(store, every="hour", measure=measure) for measure in MEASURES]
    assert np.nansum(cabcast.Store(store).history().daily) > 0.9 * tables[0]["pickups"].sum()
    tables.append(cabcast.demand(store))
    return [(each.rows_read, each.set_aside, each.outcome) for each in receipts], tables


@pytest.mark.parametrize("name", ["log_{}.csv", "yellow_tripdata_{}.csv"])
@pytest.mark.parametrize("limit", ["ingestion.merge.job._KERNEL_ROWS", "store.database._FEW_ROWS"])
@pytest.mark.slow
def test_the_kernel_and_queries_on_files_change_nothing(tmp_path, monkeypatch, name, limit):
    files = []
    for month in ("2021-01", "2021-05", "2021-02", "2021-04"):
        files.append(tmp_path / name.format(month))
        simulate(month).to_csv(files[-1], index=False)
    if name.startswith("log"):  # It comes back to a month that was written.
        files.append(tmp_path / "log_again.csv")
        simulate("2021-01")[200:].to_csv(files[-1], index=False)
    monkeypatch.setattr("cabcast.tables.blocks.BLOCK_BYTES", 2000)
    receipts, tables = load(tmp_path / "usual", files)
    monkeypatch.setattr(f"cabcast.{limit}", 0)
    forced_receipts, forced_tables = load(tmp_path / "forced", files)
    assert forced_receipts == receipts
    assert forced_tables[0]["pickups"].sum() == sum(outcome.new for *_, outcome in receipts)
    for forced, table in zip(forced_tables, tables, strict=True):
        assert table.iloc[:, 2].sum() > 100
        pd.testing.assert_frame_equal(forced, table)


@pytest.mark.slow
def test_a_log_far_past_the_memory_limit_is_matched_like_a_small_one(tmp_path):
    script = (
        "import sys, cabcast, cabcast.store.database as d; d.MEMORY_LIMIT = '200MB';"
        "print(cabcast.ingest(*sys.argv[1:])[0].outcome)"
    )
    for rows in (3_000_000, 4_000_000):
        write_log(tmp_path / "log.csv", rows, 10_000_000)
        command = [sys.executable, "-c", script, tmp_path / "store", tmp_path / "log.csv"]
        said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert said.startswith("1,000,000 new, 3,000,000 already known")
    assert cabcast.demand(tmp_path / "store")["pickups"].sum() == 4_000_000
