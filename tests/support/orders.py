"""A simulated dispatch system's exports, and a clock to load them by."""

import numpy as np
import pandas as pd

from cabcast.sources.simulation import simulate_orders
from cabcast.store.catalog import City
from tests.support.logs import simulate_log

NOW = pd.Timestamp("2024-03-11 12:00")  # a Monday
TODAY = NOW.normalize()


def set_clock(monkeypatch, now=NOW):
    monkeypatch.setattr(City, "now", lambda city: pd.Timestamp(now).to_pydatetime())


def simulate_rides(start, end, per_day=720, seed=0):
    """Each takes a quarter of an hour, and pays 10."""
    log = simulate_log(start, end, per_day, seed=seed).reset_index(drop=True)
    return log.assign(dropoff_time=log["pickup_time"] + pd.Timedelta("15min"), fare=10.0)


def export_orders(rides, now=NOW, booked_share=0.5, is_short=None):
    """The same orders, whatever the moment."""
    is_short = np.zeros(len(rides), bool) if is_short is None else np.asarray(is_short)
    return simulate_orders(
        rides, pd.Timestamp(now), booked_share, is_short, np.random.default_rng(0)
    )
