"""Simulated trip logs of a small fleet, and their counts worked out independently."""

import numpy as np
import pandas as pd

from cabcast.store.history import read_fine_demand


def simulate_log(start, end, per_day=400, zones=("north", "south", "port"), hours=(0, 24), seed=0):
    """Trips from `start` until `end`, at random times within the opening hours."""
    random = np.random.default_rng(seed)
    start, end = pd.Timestamp(start), pd.Timestamp(end)
    days = pd.date_range(start.normalize(), end).repeat(per_day)
    seconds = random.integers(hours[0] * 3600, hours[1] * 3600, len(days))
    times = (days + pd.to_timedelta(seconds, "s")).sort_values()
    log = pd.DataFrame({"pickup_time": times, "zone": random.choice(zones, len(times))})
    return between(log, start, end)


def between(log, start, end):
    return log[(log["pickup_time"] >= start) & (log["pickup_time"] < end)]


def trips_at(*times, zone="north"):
    return pd.DataFrame({"pickup_time": pd.to_datetime(list(times)), "zone": zone})


def save(log, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    log.to_csv(path, index=False)
    return path


def count_trips(*logs, step="5min"):
    log = pd.concat(logs)
    return log.groupby([log["pickup_time"].dt.floor(step), "zone"]).size().to_dict()


def read_counts(demand):
    """The rows of `cabcast.demand` that are not zero, in the form of `count_trips`."""
    busy = demand[demand["pickups"] > 0]
    return busy.set_index([demand.columns[0], "zone"])["pickups"].to_dict()


def read_quarter_hours(store):
    """The fleet's demand, as far as it is complete."""
    start = np.datetime64("2000-01-01")
    return store.read(lambda snapshot: read_fine_demand(snapshot, "fleet", 900, start))
