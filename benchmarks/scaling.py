"""Ingest, training and a forecast on simulated counts, with ten times the zones or the days."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.comparison import Comparison, run_cabcast

ZONES, DAYS, FACTOR = 200, 500, 10


def measure() -> list[Comparison]:
    base_seconds, base_megabytes = _run_pipeline(ZONES, DAYS)
    rows = []
    for zones, days in ((FACTOR * ZONES, DAYS), (ZONES, FACTOR * DAYS)):
        seconds, megabytes = _run_pipeline(zones, days)
        rows.append(
            Comparison(
                f"`ingest`, `train` and `forecast` of {zones:,} simulated zones × {days:,} days",
                seconds,
                f"{ZONES} zones × {DAYS} days",
                base_seconds,
                1 / FACTOR,
                f"{megabytes:,} MB against {base_megabytes:,}",
            )
        )
    return rows


def _run_pipeline(zones: int, days: int) -> tuple[float, int]:
    random = np.random.default_rng(0)
    dates = pd.date_range(end="2024-12-31", periods=days)
    expected = np.outer(1 + 0.3 * np.sin(dates.day_of_week), random.lognormal(4, 1, zones))
    counts = pd.MultiIndex.from_product([dates, range(zones)], names=["date", "zone"]).to_frame()
    counts["pickups"] = random.poisson(expected).ravel()
    with tempfile.TemporaryDirectory() as scratch:
        counts.to_csv(file := Path(scratch, "simulated.csv"), index=False)
        runs = [
            run_cabcast("--store", Path(scratch, "store"), *command)
            for command in (["ingest", file], ["train"], ["forecast"])
        ]
    return sum(seconds for seconds, _ in runs), max(megabytes for _, megabytes in runs)
