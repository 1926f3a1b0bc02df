"""Simulated demand in fine steps, whose level wanders for hours at a time."""

import datetime as dt

import numpy as np
import pandas as pd

from cabcast.core.fine_demand import FineDemand
from cabcast.core.history import History
from tests.support.histories import HOUR_SHARES, expect_pickups

FIRST_DAY = dt.date(2022, 1, 3)


def simulate_fine_demand(days=49, sizes=(10, 1500, 3000, 6000), minutes=30, first=FIRST_DAY):
    rng, per_hour = np.random.default_rng(0), 60 // minutes
    dates = np.datetime64(first) + np.arange(days)
    shares = HOUR_SHARES.repeat(per_hour)[:, None] / per_hour
    means = (expect_pickups(dates, sizes)[:, None] * shares).reshape(-1, len(sizes))
    decay = 0.5 ** (np.arange(24 * per_hour) / (4 * per_hour))
    level = np.convolve(rng.normal(size=len(means)), decay / np.linalg.norm(decay))[: len(means)]
    pickups = rng.poisson(means * np.exp(0.15 * level)[:, None]).astype(float)
    zones = tuple(str(number + 1) for number in range(len(sizes)))
    daily = pickups.reshape(days, -1, len(sizes)).sum(axis=1)
    return History("fleet", zones, dates, daily), FineDemand(first, 60 * minutes, pickups)


def tabulate_counts(demand, first=0, last=None):
    """A count table of some of the steps, with zones numbered from 1."""
    steps = np.arange(len(demand.pickups))[first:last]
    table = pd.DataFrame(demand.pickups[steps].astype(int), demand.find_times(steps))
    rows = table.rename(columns=lambda column: column + 1).stack()
    return rows.rename_axis(["time", "zone"]).reset_index(name="pickups")
