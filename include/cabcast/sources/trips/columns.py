"""Which columns of a trip log or a count table hold what."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from cabcast.core.errors import CabcastError
from cabcast.tables import roles
from cabcast.tables.options import ReadOptions
from cabcast.tables.text import find_column, fold

_NEEDED = ("time", "clock", "zone", "longitude", "latitude", "total", "count")


@dataclass(frozen=True)
class TripColumns:
    """Column names. A place is a `zone`, or else a `longitude` and a `latitude`."""

    time: str
    clock: str | None = None  # the time of day, where `time` is only a date
    zone: str | None = None  # a count table of the whole city has none
    longitude: str | None = None
    latitude: str | None = None
    total: str | None = None
    count: str | None = None  # only a count table has one
    id: str | None = None
    dropoff_time: str | None = None
    dropoff_date: str | None = None
    seconds: str | None = None
    minutes: str | None = None
    dropoff_zone: str | None = None
    dropoff_longitude: str | None = None
    dropoff_latitude: str | None = None
    vehicle: str | None = None
    depot: str | None = None
    updated: str | None = None  # when the row last changed

    @property
    def taken(self) -> dict[str, str]:
        """The column for each role, as a receipt names them."""
        names = {role.replace("dropoff_", "drop-off "): name for role, name in vars(self).items()}
        return {role: name for role, name in names.items() if name}

    @property
    def columns(self) -> list[str]:
        """Those that a row must reach."""
        return list(dict.fromkeys(filter(None, (getattr(self, role) for role in _NEEDED))))

    @property
    def extras(self) -> list[str]:
        return [name for name in dict.fromkeys(self.taken.values()) if name not in self.columns]

    @property
    def names_pickups(self) -> bool:
        """Whether the time's name shows that each row is a trip."""
        return bool(roles.PICKUP_TIME.match([self.time]))

    def choose_places(self, has_shapes: bool) -> Self:
        """Of a log with both stands and coordinates, keeps the one or the other."""
        if not (self.zone and self.longitude):
            return self
        if has_shapes:
            return replace(self, zone=None, dropoff_zone=None)
        return replace(
            self, longitude=None, latitude=None, dropoff_longitude=None, dropoff_latitude=None
        )


def find_trip_columns(columns: Sequence[str], options: ReadOptions, name: str) -> TripColumns:
    time = roles.TRIP_TIME.find(columns, name, options.time)
    zone = roles.ZONE.find(columns, name, options.zone)
    count = _find_count(columns, options, name)
    has_points = bool(
        not (zone or count) and roles.LONGITUDE.match(columns) and roles.LATITUDE.match(columns)
    )
    is_area = zone is not None
    if not zone:
        zone = roles.STAND.pick(columns) if has_points else roles.VAGUE_ZONE.find(columns, name)
    if not time and count and (periods := roles.PERIOD.match(columns)):
        raise explain_coarse_counts(name, f"by {periods[0]}")
    if not time:
        raise roles.TRIP_TIME.explain_absence(columns, name)
    if not (zone or count or has_points):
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

    others = [column for column in columns if column not in (time, clock, zone)]
    dropoff_zone = roles.DROPOFF_ZONE.pick(others) if is_area else None
    if zone and (options.zone or not is_area):
        dropoff_zone = dropoff_zone or roles.DROPOFF_STAND.pick(others)
    dropoff_time, dropoff_date = roles.DROPOFF_TIME.pick(others), roles.DROPOFF_DATE.pick(others)
    found = TripColumns(
        time,
        clock,
        zone,
        total=roles.TOTAL.pick(others),
        id=roles.TRIP_ID.find(columns, name, options.id)
        if options.id
        else roles.TRIP_ID.pick(others),
        dropoff_time=dropoff_time or dropoff_date,
        dropoff_date=dropoff_date if dropoff_time else None,
        seconds=None if dropoff_time else roles.DURATION_SECONDS.pick(others),
        minutes=None if dropoff_time else roles.DURATION_MINUTES.pick(others),
        dropoff_zone=dropoff_zone,
        vehicle=roles.CAB.pick(others),
        depot=None if options.feed else roles.DEPOT.pick(others),
        updated=roles.UPDATED_TIME.pick(others),
    )
    return _add_points(found, others, name) if has_points else found


def explain_coarse_counts(name: str, how: str) -> CabcastError:
    return CabcastError(
        f"{name} counts pickups {how}, which is too coarse to forecast from. "
        "Give counts by day or finer, or the trips themselves."
    )


def _find_count(columns: Sequence[str], options: ReadOptions, name: str) -> str | None:
    if options.kind == "trips":
        return None
    if options.kind == "counts":
        return roles.COUNT.require(columns, name, options.value)
    count = roles.COUNT.find(columns, name, options.value)
    is_coordinate = count and not options.value and fold(count) == "y" and find_column(columns, "x")
    return None if is_coordinate else count


def _add_points(found: TripColumns, columns: Sequence[str], name: str) -> TripColumns:
    ends = roles.DROPOFF_LONGITUDE.pick(columns), roles.DROPOFF_LATITUDE.pick(columns)
    return replace(
        found,
        longitude=roles.LONGITUDE.find(columns, name),
        latitude=roles.LATITUDE.find(columns, name),
        dropoff_longitude=ends[0] if all(ends) else None,
        dropoff_latitude=ends[1] if all(ends) else None,
    )
