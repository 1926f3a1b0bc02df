"""A simulated fleet whose old days are played through: a forecast, then the days themselves."""

import datetime as dt

import numpy as np
import pandas as pd

import cabcast
from cabcast.forecasting.track_record.issuing import lay_out_rows
from cabcast.forecasting.track_record.outcomes import keep_rows

FIRST = dt.date(2022, 1, 3)
KNOWN = 70
MEANS = {"north": 300, "south": 150, "=port": 20}


def day(number):
    return FIRST + dt.timedelta(number)


def simulate_counts(first, until, scale=1):
    """Daily pickups. A day's are the same in every call."""
    rows = [
        (day(number), zone, round(scale * np.random.default_rng([number, mean]).poisson(mean)))
        for number in range(first, until)
        for zone, mean in MEANS.items()
    ]
    return pd.DataFrame(rows, columns=["date", "zone", "pickups"])


def start_fleet(store):
    cabcast.ingest(store, simulate_counts(0, KNOWN), service="fleet")
    cabcast.train(store, model="gp")
    return store


def add_days(store, first, until, scale=1):
    cabcast.ingest(store, simulate_counts(first, until, scale), service="fleet")


def issue_badly(store, first, until):
    """The current model forecasts twice the usual for those days, which then come."""
    history, dates = store.history(), np.arange(day(first), day(until), dtype="datetime64[D]")
    twice = np.tile([2 * MEANS[zone] for zone in history.zones], (len(dates), 1))
    columns = dict.fromkeys(("forecast", "lo80", "hi80", "lo95", "hi95", "mean", "normals"), twice)
    model = int(store.catalog().services["fleet"].current_model)
    rows = lay_out_rows(history, day(first - 1), day(first), model, dates, columns)
    keep_rows(store, "fleet", rows)
    add_days(store, first, until)
