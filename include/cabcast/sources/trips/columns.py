"""Which columns of a trip log or a count table hold what."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from cabcast.core.errors import CabcastError
from cabcast.tables import roles
from cabcast.tables.options import NO_COLUMN, ReadOptions, name_column
from cabcast.tables.role_finder import RoleFinder
from cabcast.tables.text import find_column, fold

_NEEDED = ("time", "clock", "zone", "longitude", "latitude", "route", "total", "count")
_ORDERS = ("status", "cancelled", "booked", "booked_date", "wanted", "wanted_date")
_POINTS = ("longitude", "latitude", "dropoff_longitude", "dropoff_latitude")


@dataclass(frozen=True)
class TripColumns:
    """Column names. A place is a `zone`, a `longitude` and a `latitude`, or a `route`'s start."""

    time: str
    clock: str | None = None  # the time of day, where `time` is only a date
    zone: str | None = None  # with no place at all, the rows are the whole city's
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
    booked_date: str | None = None  # where `booked` is only a time of day
    wanted_date: str | None = None
    route: str | None = None
    dropoff_point: str | None = None  # where `route` is only the first point

    @property
    def taken(self) -> dict[str, str]:
        """The column for each role, as a receipt names them."""
        found = {field: name for field, name in vars(self).items() if name}
        return {f.replace("dropoff", "drop-off").replace("_", " "): n for f, n in found.items()}

    @property
    def columns(self) -> list[str]:
        """The columns without which a row is malformed."""
        return list(dict.fromkeys(filter(None, (getattr(self, role) for role in _NEEDED))))

    @property
    def extras(self) -> list[str]:
        return [name for name in dict.fromkeys(self.taken.values()) if name not in self.columns]

    @property
    def names_pickups(self) -> bool:
        """Whether the time's name shows that each row is a trip."""
        return bool(roles.PICKUP_TIME.match([self.time]))

    @property
    def has_points(self) -> bool:
        return bool(self.longitude or self.route)

    @property
    def has_states(self) -> bool:
        return bool(self.status or self.cancelled)

    def keep_sums(self) -> Self:
        """Without the columns that a TLC month, which is stored as sums, has no use for."""
        return self._without("id", "vehicle", "depot", "updated", *_ORDERS)

    def choose_places(self, by_points: bool) -> Self:
        """Of a log with both stands and coordinates, keeps the one or the other."""
        if not (self.zone and self.has_points):
            return self
        unused = ("zone", "dropoff_zone") if by_points else (*_POINTS, "route", "dropoff_point")
        return self._without(*unused)

    def _without(self, *fields: str) -> Self:
        blanks: dict[str, Any] = dict.fromkeys(fields)
        return replace(self, **blanks)


def find_trip_columns(columns: Sequence[str], options: ReadOptions, name: str) -> TripColumns:
    finder = RoleFinder(columns, options, name)
    time, clock = _find_time(finder)
    count = _find_count(finder)
    by_points = any(map(finder.get_named, ("lon", "lat", "route")))
    zone = finder.get_named("zone") if by_points else finder.find(roles.ZONE)
    is_area = zone is not None
    points = {} if zone or count else _find_points(finder)
    if not (zone or by_points):
        zone = finder.pick(roles.STAND) if points else finder.find(roles.VAGUE_ZONE)
    if not time and count and (periods := roles.PERIOD.match(columns)):
        raise explain_coarse_counts(name, f"by {periods[0]}")
    if not time:
        raise roles.TRIP_TIME.explain_absence(columns, name)
    if count:
        return TripColumns(time, clock, zone, count=count)
    if not (zone or points or finder.has_named("zone")):
        raise roles.NoColumnError(
            f"{roles.ZONE.explain_absence(columns, name)} For coordinates, use "
            f"{name_column('lon')} and {name_column('lat')}, or {name_column('route')}. For trips "
            f"with no place, use {name_column('zone', NO_COLUMN)}."
        )

    finder.reserve(time, clock, zone)
    dropoff_zone = finder.pick(roles.DROPOFF_ZONE, is_area)
    if zone and (finder.has_named("zone") or not is_area):
        dropoff_zone = dropoff_zone or finder.pick(roles.DROPOFF_STAND)
    found = TripColumns(
        time,
        clock,
        zone,
        total=finder.pick(roles.TOTAL),
        id=finder.pick(roles.TRIP_ID),
        dropoff_zone=dropoff_zone,
        vehicle=finder.pick(roles.CAB),
        depot=None if options.feed else finder.pick(roles.DEPOT),
        updated=finder.pick(roles.UPDATED_TIME),
        **points,
    )
    return _add_orders(_add_dropoff_time(found, finder), finder)


def explain_coarse_counts(name: str, how: str) -> CabcastError:
    return CabcastError(
        f"{name} counts pickups {how}, which is too coarse to forecast from. "
        "Give counts by day or finer, or the trips themselves."
    )


def _find_time(finder: RoleFinder) -> tuple[str | None, str | None]:
    """The times, and a column that may hold their times of day. Only its values can confirm it."""
    time = finder.find(roles.TRIP_TIME)
    time = time or next(filter(None, map(finder.get_named, ("pickup", "wanted", "booked"))), None)
    if not time or finder.has_named("clock"):
        return time, finder.get_named("clock")
    if finder.has_named("date") and finder.get_named("time"):
        return time, finder.get_named("time")
    if clock := roles.find_twin(finder.free, time, "date", "time", "hour"):
        return time, clock
    if date := roles.find_twin(finder.free, time, "time", "date"):
        return date, time
    if roles.CLOCK.match([time]) and not finder.has_named("date"):
        return (date, time) if (date := finder.find(roles.DATE)) else (time, None)
    is_date = finder.has_named("date") or roles.DATE.match([time])
    return time, finder.find(roles.CLOCK) if is_date else None


def _find_count(finder: RoleFinder) -> str | None:
    if (kind := finder.options.kind) == "trips":
        return None
    count = finder.require_role(roles.COUNT) if kind == "counts" else finder.find(roles.COUNT)
    is_coordinate = count and fold(count) == "y" and find_column(finder.columns, "x")
    return None if is_coordinate and not (kind or finder.has_named("value")) else count


def _find_points(finder: RoleFinder) -> dict[str, str | None]:
    """The columns of a log's coordinates, by their fields in `TripColumns`."""
    starts = finder.pick(roles.LONGITUDE), finder.pick(roles.LATITUDE)
    if finder.get_named("route") or not all(starts):
        route = finder.pick(roles.ROUTE)
        return {"route": route, "dropoff_point": finder.pick(roles.DROPOFF_POINT)} if route else {}
    ends = finder.pick(roles.DROPOFF_LONGITUDE), finder.pick(roles.DROPOFF_LATITUDE)
    found = (finder.find(roles.LONGITUDE), finder.find(roles.LATITUDE), *ends * all(ends))
    return dict(zip(_POINTS, found, strict=False))


def _add_dropoff_time(found: TripColumns, finder: RoleFinder) -> TripColumns:
    has_duration = bool(finder.get_named("seconds") or finder.get_named("minutes"))
    time = None if has_duration else finder.pick(roles.DROPOFF_TIME)
    date = finder.pick(roles.DROPOFF_DATE) or _find_date(finder, "dropoff", time)
    if time:
        return replace(found, dropoff_time=time, dropoff_date=date)
    seconds = finder.pick(roles.DURATION_SECONDS, not has_duration)
    minutes = finder.pick(roles.DURATION_MINUTES)
    return replace(found, dropoff_time=date, seconds=seconds, minutes=minutes)


def _add_orders(found: TripColumns, finder: RoleFinder) -> TripColumns:
    """Adds the columns of a booking. The log's `time` may itself be the wanted or booking time."""
    status, own = finder.pick(roles.STATUS), [found.time, *filter(None, [found.clock])]
    is_wanted, is_booked = bool(roles.WANTED_TIME.match(own)), bool(roles.BOOKED_TIME.match(own))
    wanted = finder.pick(roles.WANTED_TIME)
    if wanted in own or (is_wanted and not finder.has_named("wanted")):
        wanted = found.time
    booked = finder.pick(roles.BOOKED_TIME, not is_booked)
    booked = None if booked in own else booked
    pickup = finder.pick(roles.CAME_TIME, is_booked or wanted in own or finder.has_named("time"))
    return replace(
        found,
        status=status,
        cancelled=finder.pick(roles.CANCELLATION, not status),
        booked=booked,
        booked_date=_find_date(finder, "booked", booked),
        wanted=None if wanted in own and not pickup else wanted,
        wanted_date=None if wanted in own else _find_date(finder, "wanted", wanted),
        pickup=None if pickup in own else pickup,
    )


def _find_date(finder: RoleFinder, role: str, time: str | None) -> str | None:
    """The dates that go with a column of times, should it hold only times of day."""
    if not time or finder.has_named(f"{role}-date"):
        return time and finder.get_named(f"{role}-date")
    return roles.find_twin(finder.free, time, "time", "date")
