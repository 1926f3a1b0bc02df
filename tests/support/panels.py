"""Simulated series in the long form of mlforecast."""

import numpy as np
import pandas as pd


def simulate_panel(ids=("a", "b", "c"), steps=70, freq="D", start="2024-01-01", tz=None):
    """The first series runs at 100, the second at 200, and so on."""
    times = pd.date_range(start, periods=steps, freq=freq, tz=tz)
    rows = pd.MultiIndex.from_product([ids, times], names=["unique_id", "ds"]).to_frame(index=False)
    return rows.assign(y=np.random.default_rng(0).poisson(100 * (1 + rows.index // steps)))


def find_levels(forecast):
    """Each series' mean forecast, to the nearest 50."""
    return (50 * (forecast.groupby("unique_id")["mean"].mean() / 50).round()).to_dict()
