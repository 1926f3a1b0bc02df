"""Which columns of a trip log or a count table hold what."""

from collections.abc import Sequence
from dataclasses import dataclass

from cabcast.core.errors import CabcastError
from cabcast.tables import roles
from cabcast.tables.options import ReadOptions
from cabcast.tables.text import find_column, fold


@dataclass(frozen=True)
class TripColumns:
    """Column names. A place is a `zone`, or a `longitude` and a `latitude`."""

    time: str
    clock: str | None = None  # the time of day, where `time` is only a date
    zone: str | None = None
    longitude: str | None = None
    latitude: str | None = None
    total: str | None = None
    count: str | None = None  # only a count table has one

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(filter(None, vars(self).values())))

    @property
    def names_pickups(self) -> bool:
        """Whether the time's name shows that each row is a trip."""
        return bool(roles.PICKUP_TIME.match([self.time]))


def find_trip_columns(columns: Sequence[str], options: ReadOptions, name: str) -> TripColumns:
    time = roles.TRIP_TIME.find(columns, name, options.time)
    zone = roles.ZONE.find(columns, name, options.zone)
    count = roles.COUNT.find(columns, name, options.value)
    has_points = roles.LONGITUDE.match(columns) and roles.LATITUDE.match(columns)
    if count and not options.value and fold(count) == "y" and find_column(columns, "x"):
        count = None
    if not zone and (count or not has_points):
        zone = roles.VAGUE_ZONE.find(columns, name)
    if not time and count and (periods := roles.PERIOD.match(columns)):
        raise explain_coarse_counts(name, f"by {periods[0]}")
    if not time:
        raise roles.TRIP_TIME.explain_absence(columns, name)
    if not zone and (count or not has_points):
        raise roles.ZONE.explain_absence(columns, name)

    # Whether such a pair really is a date and a time of day shows only in the values.
    dates, clocks, clock = roles.DATE.match(columns), roles.CLOCK.match(columns), None
    if dates and clocks and time in dates + clocks:
        time, clock = (
            time if time in half else role.require(columns, name)
            for role, half in ((roles.DATE, dates), (roles.CLOCK, clocks))
        )
    if count:
        return TripColumns(time, clock, zone, count=count)
    if zone:
        return TripColumns(time, clock, zone, total=roles.TOTAL.find(columns, name))
    longitude, latitude = (role.find(columns, name) for role in (roles.LONGITUDE, roles.LATITUDE))
    return TripColumns(time, clock, None, longitude, latitude, roles.TOTAL.find(columns, name))


def explain_coarse_counts(name: str, how: str) -> CabcastError:
    return CabcastError(
        f"{name} counts pickups {how}, which is too coarse to forecast from. "
        "Give counts by day or finer, or the trips themselves."
    )
