"""Commands on the largest simulated stores that cabcast allows."""

import tempfile
from contextlib import chdir
from pathlib import Path

from benchmarks.comparison import Timing, run_cabcast
from benchmarks.simulated_counts import (
    HOURLY_DAYS,
    HOURLY_ZONES,
    write_daily_counts,
    write_hourly_counts,
)
from cabcast.core.limits import MAX_FORECAST_DAYS, MAX_ZONES

HOURLY_COMMANDS = ("ingest counts", "train", "forecast --every hour", "nowcast", "report")
WIDEST_DAYS = 365  # of history


def measure() -> list[Timing]:
    with tempfile.TemporaryDirectory() as hourly, tempfile.TemporaryDirectory() as widest:
        return [*_measure_hourly(Path(hourly)), _measure_widest(Path(widest))]


def _measure_hourly(folder: Path) -> list[Timing]:
    """The demand is fresh, so `train` also trains the network of the next hours."""
    write_hourly_counts(folder / "counts", HOURLY_ZONES)
    size = f"{HOURLY_ZONES:,} simulated zones × {HOURLY_DAYS:,} days by the hour"
    with chdir(folder):
        run_cabcast("configure", "--timezone", "UTC")
        return [
            Timing(f"`{typed.removesuffix(' counts')}`, {size}", *run_cabcast(*typed.split()))
            for typed in HOURLY_COMMANDS
        ]


def _measure_widest(folder: Path) -> Timing:
    with chdir(folder):
        run_cabcast("ingest", *write_daily_counts(Path("counts"), MAX_ZONES, WIDEST_DAYS))
        run_cabcast("train")
        took = run_cabcast("forecast", "--days", MAX_FORECAST_DAYS, "--output", "forecast.parquet")
    return Timing(f"`forecast --days {MAX_FORECAST_DAYS}`, {MAX_ZONES:,} simulated zones", *took)
