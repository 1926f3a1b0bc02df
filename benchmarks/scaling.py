"""Time and memory on simulated counts: with ten times the zones or days, and at the limits."""

import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

from benchmarks.comparison import Comparison, judge_memory, run_cabcast
from benchmarks.simulated_counts import (
    HOURLY_DAYS,
    HOURLY_ZONES,
    write_daily_counts,
    write_hourly_counts,
)
from cabcast.core.limits import MAX_FORECAST_DAYS, MAX_ZONES

ZONES, DAYS, FACTOR = 200, 500, 10
HOURLY_MEGABYTES, WIDEST_MEGABYTES = 1_500, 2_000
HOURLY_COMMANDS = ("ingest counts", "train", "forecast --every hour", "nowcast", "report")
WIDEST_DAYS = 365  # of history
_STORE = "--store", "store"


def measure() -> list[Comparison]:
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        return [*_compare_tenfold(), *_measure_hourly(), *_measure_widest()]


def _compare_tenfold() -> Iterator[Comparison]:
    base_seconds, base_megabytes = _run_pipeline(ZONES, DAYS)
    for zones, days in ((FACTOR * ZONES, DAYS), (ZONES, FACTOR * DAYS)):
        seconds, megabytes = _run_pipeline(zones, days)
        yield Comparison(
            f"`ingest`, `train` and `forecast` of {zones:,} simulated zones × {days:,} days",
            seconds,
            f"{ZONES} zones × {DAYS} days",
            base_seconds,
            1 / FACTOR,
            f"{megabytes:,} MB against {base_megabytes:,}",
        )


def _run_pipeline(zones: int, days: int) -> tuple[float, int]:
    files = write_daily_counts(folder := Path(f"{zones}x{days}"), zones, days)
    commands = ["ingest", *files], ["train"], ["forecast"]
    runs = [run_cabcast("--store", folder / "store", *command) for command in commands]
    return sum(seconds for seconds, _ in runs), max(megabytes for _, megabytes in runs)


def _measure_hourly() -> Iterator[Comparison]:
    """The demand is fresh, so `train` also trains the network of the next hours."""
    few = HOURLY_ZONES // FACTOR
    runs = zip(HOURLY_COMMANDS, _run_hourly(HOURLY_ZONES), _run_hourly(few), strict=True)
    for command, (seconds, megabytes), (base_seconds, _) in runs:
        size = f"{HOURLY_ZONES:,} simulated zones × {HOURLY_DAYS:,} days by the hour"
        work = f"`{command.removesuffix(' counts')}`, {size}"
        note = judge_memory(megabytes, HOURLY_MEGABYTES)
        yield Comparison(work, seconds, f"{few} zones", base_seconds, note=note)


def _run_hourly(zones: int) -> list[tuple[float, int]]:
    folder = Path(f"{zones}-by-hour")
    write_hourly_counts(folder / "counts", zones)
    with chdir(folder):
        run_cabcast("configure", "--timezone", "UTC", *_STORE)
        return [run_cabcast(*command.split(), *_STORE) for command in HOURLY_COMMANDS]


def _measure_widest() -> Iterator[Comparison]:
    """The command holds the whole DataFrame that Python would get, and then writes it."""
    run_cabcast("ingest", *write_daily_counts(Path("widest"), MAX_ZONES, WIDEST_DAYS), *_STORE)
    run_cabcast("train", *_STORE)
    (base_seconds, _), (seconds, megabytes) = (
        run_cabcast("forecast", "--days", days, "--output", "forecast.parquet", *_STORE)
        for days in (7, MAX_FORECAST_DAYS)
    )
    work = f"`forecast`, {MAX_ZONES:,} simulated zones × {MAX_FORECAST_DAYS:,} days ahead"
    note = judge_memory(megabytes, WIDEST_MEGABYTES)
    yield Comparison(work, seconds, "7 days ahead", base_seconds, note=note)
