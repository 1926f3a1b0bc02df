"""Small simulated TLC months, for dates that the real data does not have."""

import datetime as dt

import numpy as np
import pandas as pd

from cabcast.sources.downloads.months import shift_month

_WEEK = np.array([8, 9, 10, 11, 14, 16, 7])
_ZONE_SIZES = {41: 1, 42: 1, 74: 3, 75: 2, 166: 1}


def months_ago(count):
    return shift_month(f"{dt.date.today():%Y-%m}", -count)


def simulate_month(month, seed=0):
    random = np.random.default_rng([seed, int(month.replace("-", ""))])
    days = pd.date_range(month, shift_month(month, 1), inclusive="left")
    pickups = random.poisson(np.outer(_WEEK[days.day_of_week], list(_ZONE_SIZES.values()))).ravel()
    times = days.repeat(len(_ZONE_SIZES)).repeat(pickups)
    return pd.DataFrame(
        {
            "lpep_pickup_datetime": times
            + pd.to_timedelta(random.integers(86_400, size=len(times)), "s"),
            "PULocationID": np.tile(list(_ZONE_SIZES), len(days)).repeat(pickups),
            "total_amount": 10.0,
        }
    )


def publish_month(publishers, month, service="green", seed=0):
    """Put a month on the loopback server, and give its number of trips."""
    trips = simulate_month(month, seed)
    publishers.files[f"{service}_tripdata_{month}.parquet"] = trips.to_parquet()
    return len(trips)
