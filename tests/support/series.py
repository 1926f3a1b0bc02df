"""Simulated series for the nowcast and the alert bands."""

import numpy as np
import pandas as pd


def simulate_counts(days=14, every="30min", mean=200, seed=0):
    """Poisson counts that follow the hour of the day, from a Monday on."""
    times = pd.date_range(
        "2024-01-08",
        periods=days * (pd.Timedelta("1D") // pd.Timedelta(every)),
        freq=every,
        unit="s",
    )
    hours = (times.hour + times.minute / 60).to_numpy()
    rate = mean * (1 + 0.7 * np.sin((hours - 9) * np.pi / 12))
    return pd.DataFrame({"time": times, "value": np.random.default_rng(seed).poisson(rate)})


def scale_span(series, start, end, factor):
    inside = series["time"].between(start, end)
    return series.assign(value=series["value"].mask(inside, (series["value"] * factor).round()))
