"""Where to place cabs: clusters of pickup coordinates."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cabcast.analytics.clustering.job import check_k, find_clusters
from cabcast.analytics.clustering.seeding import Radius, Search, bound_k
from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.engine import Engine

log = logging.getLogger(__name__)

EARTH_RADIUS_KM = 6371.0
RADIUS_SHARE = 0.8
_MOST_SPOTS = 30
_REACH_KM = 1.5  # about five minutes' drive in a city
_STRAY_KM = 300
_STRAY_SHARE = 0.01
_BUSY_HOURS = 3


@dataclass(frozen=True)
class Pickups:
    """The coordinates in degrees, and the hour of day; NaN where any is unknown."""

    source: str
    lat: np.ndarray
    lon: np.ndarray
    hours: np.ndarray

    def select(self, kept: np.ndarray) -> "Pickups":
        return Pickups(self.source, self.lat[kept], self.lon[kept], self.hours[kept])


@dataclass(frozen=True)
class Hotspots:
    """`table` has lat, lon, pickups, radius_km and busiest_hours, the busiest spot first."""

    table: pd.DataFrame
    by_hour: np.ndarray  # spots × 24 hours
    pickups: Pickups  # those that were clustered


def find_hotspots(pickups: Pickups, k: int | None, radius: Radius, engine: Engine) -> Hotspots:
    pickups, points = _drop_misplaced(pickups)
    if k is None:
        search = Search(1, bound_k(len(points), _MOST_SPOTS), radius, _REACH_KM)
    else:
        check_k(k, points, f"places in {pickups.source}")
        search = Search(k, k, radius)
    # Squared distances lose less precision near the origin.
    origin = np.median(points, axis=0)
    points -= origin
    spots, labels = find_clusters(points, search, engine)

    distances = np.linalg.norm(points - spots.centres[labels], axis=1)
    is_timed = ~np.isnan(pickups.hours)
    cells = labels[is_timed] * 24 + pickups.hours[is_timed].astype(int)
    by_hour = np.bincount(cells, minlength=len(spots) * 24).reshape(-1, 24)
    x, y, z = (spots.centres + origin).T
    table = pd.DataFrame(
        {
            "lat": np.degrees(np.arctan2(z, np.hypot(x, y))).round(6),
            "lon": np.degrees(np.arctan2(y, x)).round(6),
            "pickups": spots.counts.astype(int),
            "radius_km": pd.Series(distances).groupby(labels).quantile(RADIUS_SHARE).round(2),
            "busiest_hours": [_name_busiest_hours(hours) for hours in by_hour],
        }
    )
    return Hotspots(table, by_hour, pickups)


def _drop_misplaced(pickups: Pickups) -> tuple[Pickups, np.ndarray]:
    """The usable pickups, and their x, y and z in km, in which distances hold in any city."""
    lat, lon = pickups.lat, pickups.lon
    faults = {
        "with no coordinates": np.isnan(lat) | np.isnan(lon),
        "at 0,0": (lat == 0) & (lon == 0),
        "outside the range of degrees": (np.abs(lat) > 90) | (np.abs(lon) > 180),
    }
    tally = {fault: int(rows.sum()) for fault, rows in faults.items() if rows.any()}
    pickups = pickups.select(~np.any(list(faults.values()), axis=0))
    if not len(pickups.lat):
        raise CabcastError(
            f"{pickups.source} has no usable coordinates: {_spell_tally(tally) or 'no rows'}. Give "
            f"latitude and longitude in degrees; {option('lat')} and {option('lon')} name their "
            "columns."
        )
    lat, lon = np.radians(pickups.lat), np.radians(pickups.lon)
    ring = np.cos(lat)
    points = EARTH_RADIUS_KM * np.c_[ring * np.cos(lon), ring * np.sin(lon), np.sin(lat)]
    # A few faulty fixes would each take a hotspot. Many far points are another city, and stay.
    is_far = np.linalg.norm(points - np.median(points, axis=0), axis=1) > _STRAY_KM
    if 0 < is_far.sum() <= _STRAY_SHARE * len(points):
        tally[f"over {_STRAY_KM} km from the rest"] = int(is_far.sum())
        pickups, points = pickups.select(~is_far), points[~is_far]
    if tally:
        log.warning("Set aside %s", _spell_tally(tally))
    return pickups, points


def _spell_tally(tally: dict[str, int]) -> str:
    return ", ".join(f"{n:,} {'row' if n == 1 else 'rows'} {fault}" for fault, n in tally.items())


def _name_busiest_hours(by_hour: np.ndarray) -> str:
    if not by_hour.any():
        return ""
    windows = np.sum([np.roll(by_hour, -hour) for hour in range(_BUSY_HOURS)], axis=0)
    start = int(np.argmax(windows * (by_hour > 0)))
    return f"{start:02}:00-{(start + _BUSY_HOURS) % 24:02}:00"
