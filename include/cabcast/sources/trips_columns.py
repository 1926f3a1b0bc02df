"""Which columns of a trip log or a count table hold what."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from cabcast.errors import CabcastError
from cabcast.tables.options import ReadOptions
from cabcast.tables.text import find_column, fold, list_columns, require_column

# Each role's patterns for a folded name, from the surest to the least sure.
_PICKUP = r"(?:[tl]pep|trip|ride)?(?:pickup|pickedup|pu|start|started|origin|from|departure)"
_MOMENT = r"(?:datetime|timestamp|time|at|ts|dt)(?:local|utc)?"
_AREA = r"(?:location|zone|taxizone|communityarea|area|district|region|neighbou?rhood|cell)"
_PICKUP_TIME = (
    rf"(?:[tl]pep|trip)?pickup{_MOMENT}",
    rf"{_PICKUP}{_MOMENT}",
    rf"{_PICKUP}(?:date|day|hour)|pickup",
)
_TIME = (
    *_PICKUP_TIME,
    rf"(?:trip|ride|local)?{_MOMENT}",
    r"(?:trip|ride|service)?(?:date|day)|ds",
    r"hour|when|period",
    rf"(?:request|requested|booking|booked|order|created){_MOMENT}",
)
_DATE = (rf"{_PICKUP}(?:date|day)", r"(?:trip|ride|service)?date", "day")
_CLOCK = (rf"{_PICKUP}time", "time", rf"{_PICKUP}hour", r"hour(?:ofday)?")
_ZONE = (
    rf"{_PICKUP}{_AREA}(?:id|code|no|number)",
    rf"{_PICKUP}(?!location){_AREA}(?:name)?",
    r"(?:taxi)?zone(?:id|code|no|number)",
    r"(?:taxi)?zone(?:name)?",
    rf"{_AREA}(?:id|code)|uniqueid",
    rf"(?!location){_AREA}(?:name)?",
)
# These serve only where there are no coordinates. A location may even be an address.
_VAGUE_ZONE = (
    rf"{_PICKUP}(?:station|stand|rank|postcode|postalcode|zip|zipcode|ward)(?:id|code)?",
    rf"{_PICKUP}location|origin",
    "location",
)
_LONGITUDE = (rf"{_PICKUP}(?:centroid)?(?:longitude|long?|lng)", r"longitude|long?|lng")
_LATITUDE = (rf"{_PICKUP}(?:centroid)?(?:latitude|lat)", r"latitude|lat")
_TOTAL = (
    r"total(?:amount|amt)",
    r"(?:trip|fare)?total(?:fare|price|cost|paid)?(?:usd|eur|gbp)?",
    "fare",
    "amount",
    "price",
)
_COUNT = (
    r"(?:n|num|numberof|total)?pickups|pickups?count",
    r"(?:n|num|numberof|total)?(?:trips|rides)|(?:trip|ride)s?count",
    r"counts?|demand|y",
)
_PERIOD = (r"(?:year)?(?:month|week|quarter)(?:start|of|ending)?|year",)


@dataclass(frozen=True)
class Roles:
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
        return any(re.fullmatch(pattern, fold(self.time)) for pattern in _PICKUP_TIME)


def find_roles(columns: Sequence[str], options: ReadOptions, name: str) -> Roles:
    def choose(option: str, *patterns: str) -> str | None:
        given = getattr(options, option)
        return require_column(columns, given, name) if given else _match(columns, *patterns)

    time, zone, count = choose("time", *_TIME), choose("zone", *_ZONE), choose("value", *_COUNT)
    longitude, latitude = _match(columns, *_LONGITUDE), _match(columns, *_LATITUDE)
    has_points = bool(longitude and latitude)
    if count and not options.value and fold(count) == "y" and find_column(columns, "x"):
        count = None
    if not zone and (count or not has_points):
        zone = _match(columns, *_VAGUE_ZONE)
    if not time and count and (period := _match(columns, *_PERIOD)):
        raise explain_coarse_counts(name, f"by {period}")
    if not time:
        raise _explain_missing(columns, name, "pickup times", "--time")
    if not zone and (count or not has_points):
        raise _explain_missing(columns, name, "zones", "--zone")

    # Whether such a pair really is a date and a time of day shows only in the values.
    date, clock = _match(columns, *_DATE), _match(columns, *_CLOCK)
    if date and clock and time in (date, clock):
        time = date
    else:
        clock = None
    if count:
        return Roles(time, clock, zone, count=count)
    if zone:
        return Roles(time, clock, zone, total=_match(columns, *_TOTAL))
    return Roles(time, clock, None, longitude, latitude, _match(columns, *_TOTAL))


def explain_coarse_counts(name: str, how: str) -> CabcastError:
    return CabcastError(
        f"{name} counts pickups {how}, which is too coarse to forecast from. "
        "Give counts by day or finer, or the trips themselves."
    )


def _match(columns: Sequence[str], *patterns: str) -> str | None:
    folded = [fold(column) for column in columns]
    for pattern in patterns:
        for column, name in zip(columns, folded, strict=True):
            if re.fullmatch(pattern, name):
                return column
    return None


def _explain_missing(columns: Sequence[str], name: str, what: str, option: str) -> CabcastError:
    return CabcastError(
        f"{name} has no evident column of {what}. If it holds trips or counts, name that column "
        f"with {option}. It has: {list_columns(columns)}."
    )
