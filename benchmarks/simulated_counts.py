"""Simulated count tables, for any number of zones and days."""

from pathlib import Path

import numpy as np
import pandas as pd

HOURLY_ZONES, HOURLY_DAYS = 2_600, 1_096


def write_hourly_counts(
    folder: Path, zones: int = HOURLY_ZONES, days: int = HOURLY_DAYS
) -> list[Path]:
    """A Parquet file for each quarter, up to the last whole hour in UTC. A zero has no row."""
    random, now = np.random.default_rng(0), pd.Timestamp.now("UTC").tz_localize(None).floor("h")
    hours = pd.date_range(now.normalize() - pd.Timedelta(days=days), now, freq="h")[:-1]
    sizes, peaks = random.lognormal(4, 1, zones) / 24, random.uniform(6, 22, zones)
    by_hour = 1 + 0.8 * np.cos(2 * np.pi * (np.arange(24)[:, None] - peaks) / 24)
    folder.mkdir(parents=True, exist_ok=True)
    files = []
    for quarter, times in hours.groupby(hours.to_period("Q")).items():
        counts = random.poisson(_find_weekday_factors(times) * (sizes * by_hour)[times.hour])
        rows, columns = np.nonzero(counts)
        table = pd.DataFrame({"time": times[rows], "zone": columns, "pickups": counts[counts > 0]})
        files.append(folder / f"simulated_{quarter}.parquet")
        table.to_parquet(files[-1], index=False)
    return files


def write_daily_counts(folder: Path, zones: int, days: int) -> list[Path]:
    """A CSV file for each year, up to the end of 2024."""
    random, dates = np.random.default_rng(0), pd.date_range(end="2024-12-31", periods=days)
    sizes = random.lognormal(4, 1, zones)
    folder.mkdir(parents=True, exist_ok=True)
    files = []
    for year, own in dates.groupby(dates.year).items():
        table = pd.MultiIndex.from_product([own, range(zones)], names=["date", "zone"]).to_frame()
        table["pickups"] = random.poisson(_find_weekday_factors(own) * sizes).ravel()
        files.append(folder / f"simulated_{year}.csv")
        table.to_csv(files[-1], index=False)
    return files


def _find_weekday_factors(times: pd.DatetimeIndex) -> np.ndarray:
    return 1 + 0.3 * np.sin(times.day_of_week.to_numpy())[:, None]
