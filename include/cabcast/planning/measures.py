"""Drop-offs, revenue and cab-hours, forecast by the model of pickups.

A measure is divided by what the usual trip brings. It then has the size and the counting noise of
pickups, which the model expects, and keeps its own weekdays, hours, trend and events.
"""

import datetime as dt
from dataclasses import replace

import numpy as np
import pandas as pd

from cabcast.core.errors import CabcastError
from cabcast.core.history import History
from cabcast.core.trips import CAB_HOURS, REVENUE
from cabcast.store.bookings import add_bookings
from cabcast.store.history import read_history
from cabcast.store.snapshot import Snapshot

_DECIMALS = 3


def read_in_trips(
    snapshot: Snapshot, service: str, hourly: bool, measure: str, start: dt.date | None = None
) -> tuple[History, float]:
    """The measure's history in usual trips, and how much of it one such trip brings.

    It has the bookings that a forecast from `start` needs.
    """
    history = read_history(snapshot, service, hourly, measure)
    if measure not in (REVENUE, CAB_HOURS):
        return add_bookings(snapshot, history, measure, start), 1
    pickups = read_history(snapshot, service, hourly=False).daily
    amount, trips = np.nansum(history.daily + 0 * pickups), np.nansum(pickups + 0 * history.daily)
    if not amount:
        raise CabcastError(f"No whole day of {service} has any {measure}. Ingest trips that do.")
    unit = float(amount / trips)
    if history.hourly is not None:
        np.divide(history.hourly, unit, out=history.hourly)
    return replace(history, daily=history.daily / unit), unit


def restore_unit(table: pd.DataFrame, unit: float) -> pd.DataFrame:
    """A forecast table, from usual trips back to its measure. It is changed in place."""
    if unit != 1:
        for name in table.iloc[:0].loc[:, "forecast":].select_dtypes("number"):
            table[name] = (table[name] * unit).round(_DECIMALS)
    return table
