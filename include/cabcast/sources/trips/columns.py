"""Which columns of a trip log or a count table hold what."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from cabcast.core.errors import CabcastError
from cabcast.tables import roles
from cabcast.tables.options import ReadOptions
from cabcast.tables.role_finder import RoleFinder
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
    status: str | None = None
    cancelled: str | None = None  # a yes or a no, where there is no status
    booked: str | None = None  # when the order was made
    wanted: str | None = None
    pickup: str | None = None  # when the cab came, where `time` is another column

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

    @property
    def has_states(self) -> bool:
        return bool(self.status or self.cancelled)

    def keep_sums(self) -> Self:
        """Without what only a log's records could hold."""
        unkeyed = replace(self, id=None, vehicle=None, depot=None, updated=None)
        return replace(unkeyed, status=None, cancelled=None, booked=None, wanted=None)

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
    finder = RoleFinder(columns, options, name)
    time, clock = _find_time(finder)
    count = _find_count(finder, options)
    zone = None if finder.pick("lon") else finder.find("zone", roles.ZONE)
    is_area = zone is not None
    points = finder.pick("lon", roles.LONGITUDE), finder.pick("lat", roles.LATITUDE)
    has_points = not (zone or count) and all(points)
    if not (zone or finder.pick("lon")):
        zone = (
            finder.pick("zone", roles.STAND)
            if has_points
            else finder.find("zone", roles.VAGUE_ZONE)
        )
    if not time and count and (periods := roles.PERIOD.match(columns)):
        raise explain_coarse_counts(name, f"by {periods[0]}")
    if not time:
        raise roles.TRIP_TIME.explain_absence(columns, name)
    if not (zone or count or has_points):
        raise roles.ZONE.explain_absence(columns, name)
    if count:
        return TripColumns(time, clock, zone, count=count)

    finder.take(time, clock, zone)
    dropoff_zone = finder.pick("dropoff-zone", roles.DROPOFF_ZONE if is_area else None)
    if zone and (finder.is_named("zone") or not is_area):
        dropoff_zone = dropoff_zone or finder.pick("dropoff-zone", roles.DROPOFF_STAND)
    found = TripColumns(
        time,
        clock,
        zone,
        total=finder.pick("total", roles.TOTAL),
        id=finder.pick("id", roles.TRIP_ID),
        dropoff_zone=dropoff_zone,
        vehicle=finder.pick("vehicle", roles.CAB),
        depot=None if options.feed else finder.pick("depot", roles.DEPOT),
        updated=finder.pick("updated", roles.UPDATED_TIME),
    )
    found = _add_orders(_add_dropoff_time(found, finder), finder)
    return _add_points(found, finder) if has_points else found


def explain_coarse_counts(name: str, how: str) -> CabcastError:
    return CabcastError(
        f"{name} counts pickups {how}, which is too coarse to forecast from. "
        "Give counts by day or finer, or the trips themselves."
    )


def _find_time(finder: RoleFinder) -> tuple[str | None, str | None]:
    """Whether a pair of columns really is a date and a time of day shows only in the values."""
    if finder.is_named("date") or finder.is_named("clock"):
        date = finder.find("date", roles.DATE) or finder.find("time", roles.TRIP_TIME)
        return date, finder.find("clock", roles.CLOCK)
    time = finder.find("time", roles.TRIP_TIME) or finder.pick("pickup")
    time = time or finder.pick("wanted") or finder.pick("booked")
    dates, clocks = roles.DATE.match(finder.columns), roles.CLOCK.match(finder.columns)
    if not (dates and clocks and time in dates + clocks):
        return time, None
    date = time if time in dates else finder.find("date", roles.DATE)
    return date, time if time in clocks else finder.find("clock", roles.CLOCK)


def _find_count(finder: RoleFinder, options: ReadOptions) -> str | None:
    if options.kind == "trips":
        return None
    count = finder.find("value", roles.COUNT)
    if options.kind == "counts" and not count:
        raise roles.COUNT.explain_absence(finder.columns, finder.table)
    is_coordinate = count and fold(count) == "y" and find_column(finder.columns, "x")
    return None if is_coordinate and not (options.kind or finder.is_named("value")) else count


def _add_dropoff_time(found: TripColumns, finder: RoleFinder) -> TripColumns:
    has_duration = finder.pick("seconds") or finder.pick("minutes")
    time = None if has_duration else finder.pick("dropoff-time", roles.DROPOFF_TIME)
    date = finder.pick("dropoff-date", roles.DROPOFF_DATE)
    if time:
        return replace(found, dropoff_time=time, dropoff_date=date)
    seconds = finder.pick("seconds", None if has_duration else roles.DURATION_SECONDS)
    minutes = finder.pick("minutes", roles.DURATION_MINUTES)
    return replace(found, dropoff_time=date, seconds=seconds, minutes=minutes)


def _add_orders(found: TripColumns, finder: RoleFinder) -> TripColumns:
    """`time` may itself be the wanted or the booking time."""
    status = finder.pick("status", roles.STATUS)
    is_wanted, is_booked = (
        bool(role.match([found.time])) for role in (roles.WANTED_TIME, roles.BOOKED_TIME)
    )
    wanted = finder.pick("wanted", roles.WANTED_TIME)
    if is_wanted and not finder.is_named("wanted"):
        wanted = found.time
    booked = finder.pick("booked", None if is_booked else roles.BOOKED_TIME)
    is_early = is_booked or wanted == found.time or finder.is_named("time")
    pickup = finder.pick("pickup", roles.CAME_TIME if is_early else None)
    return replace(
        found,
        status=status,
        cancelled=finder.pick("cancelled", None if status else roles.CANCELLATION),
        booked=None if booked == found.time else booked,
        wanted=None if wanted == found.time and not pickup else wanted,
        pickup=None if pickup == found.time else pickup,
    )


def _add_points(found: TripColumns, finder: RoleFinder) -> TripColumns:
    ends = (
        finder.pick("dropoff-lon", roles.DROPOFF_LONGITUDE),
        finder.pick("dropoff-lat", roles.DROPOFF_LATITUDE),
    )
    return replace(
        found,
        longitude=finder.find("lon", roles.LONGITUDE),
        latitude=finder.find("lat", roles.LATITUDE),
        dropoff_longitude=ends[0] if all(ends) else None,
        dropoff_latitude=ends[1] if all(ends) else None,
    )
