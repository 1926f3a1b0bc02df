"""One measure of a service's demand, with all that a forecast needs beside it.

The model of pickups forecasts every measure. Revenue and cab-hours are divided by what the usual
trip brings. They then have the size and the counting noise of pickups, which the model expects, and
keep their own weekdays, hours, trend and events.
"""

import datetime as dt
from dataclasses import dataclass, field, replace

import numpy as np

from cabcast.core.errors import CabcastError
from cabcast.core.fine_demand import FineDemand
from cabcast.core.history import History
from cabcast.core.trips import CAB_HOURS, PICKUPS, REVENUE
from cabcast.sources.zones.names import ZoneName
from cabcast.store.bookings import add_bookings
from cabcast.store.cab_hours import read_cab_hours
from cabcast.store.history import read_history
from cabcast.store.snapshot import Snapshot
from cabcast.store.zone_books import read_service_zones


@dataclass(frozen=True)
class Dataset:
    history: History  # in usual trips
    timezone: str | None = None
    names: dict[str, ZoneName] = field(default_factory=dict)
    unit: float = 1  # of the measure, that one such trip brings
    fine: FineDemand | None = None  # if asked for

    @property
    def names_by_id(self) -> dict[str, str]:
        return {zone: named.name for zone, named in self.names.items()}


def read_dataset(
    snapshot: Snapshot,
    service: str,
    hourly: bool,
    measure: str = PICKUPS,
    start: dt.date | None = None,
) -> Dataset:
    """It has the bookings that forecasts from `start` on need."""
    unit = 1.0
    if measure == CAB_HOURS:
        history = read_cab_hours(snapshot, service, hourly)
    else:
        history = read_history(snapshot, service, hourly, measure)
    if measure in (REVENUE, CAB_HOURS):
        pickups = read_history(snapshot, service, hourly=False).daily
        if not (amount := np.nansum(history.daily + 0 * pickups)):
            raise CabcastError(
                f"No whole day of {service} has any {measure}. Ingest trips that do."
            )
        unit = float(amount / np.nansum(pickups + 0 * history.daily))
        if history.hourly is not None:
            np.divide(history.hourly, unit, out=history.hourly)
        history = replace(history, daily=history.daily / unit)
    history = add_bookings(snapshot, history, measure, start)
    names = read_service_zones(snapshot, service).names
    return Dataset(history, snapshot.catalog.city.timezone, names, unit)
