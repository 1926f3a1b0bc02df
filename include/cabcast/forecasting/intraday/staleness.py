"""How old the demand is that the next hours follow from, and what it lacks."""

import datetime as dt
import logging

import numpy as np
import pandas as pd

from cabcast.core.clock import HOUR_SECONDS
from cabcast.core.fine_demand import FineDemand
from cabcast.store.catalog import City

log = logging.getLogger(__name__)

_STALE_SECONDS = HOUR_SECONDS  # beyond the step that is still filling


def describe_staleness(complete_until: np.datetime64, step_seconds: int, city: City) -> str | None:
    """Such as "5 hours ago", unless the demand is as new as a live feed's can be."""
    minutes = (city.now() - pd.Timestamp(complete_until)) // dt.timedelta(minutes=1)
    if 60 * minutes <= step_seconds + _STALE_SECONDS:
        return None
    units = {"days": minutes // (24 * 60), "hours": minutes // 60, "minutes": minutes}
    return next(f"{count:,} {unit} ago" for unit, count in units.items() if count > 1)


def log_age(service: str, demand: FineDemand, city: City) -> None:
    known = f"The demand of {service} is complete up to {demand.end.item():%Y-%m-%d %H:%M}"
    if staleness := describe_staleness(demand.end, demand.step_seconds, city):
        log.warning("%s, %s. It is stale, and the next hours start there.", known, staleness)
    else:
        log.info("%s, and the next hours follow from it", known)


def log_gaps(service: str, demand: FineDemand) -> None:
    """Warn of gaps that reach into the last 24 hours. One of an hour may be a clock change."""
    is_unknown = np.isnan(demand.pickups).all(axis=1)
    gaps = np.flatnonzero(np.diff(np.r_[False, is_unknown, False])).reshape(-1, 2)
    for start, end in gaps[gaps[:, 1] > len(is_unknown) - demand.steps_per_day]:
        if (end - start) * demand.step_seconds > HOUR_SECONDS:
            log.warning(
                "The demand of %s has a gap from %s to %s. The next hours take it as unknown, and "
                "not as a fall. If trips are missing, ingest them.",
                service,
                *(f"{demand.find_times(step).item():%Y-%m-%d %H:%M}" for step in (start, end)),
            )
