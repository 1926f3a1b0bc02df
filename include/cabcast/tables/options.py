"""The options that say how to read a file that is ambiguous."""

import io
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option

DAY_FIRST, MONTH_FIRST = DATE_ORDERS = ("day-first", "month-first")
POINT, COMMA = DECIMAL_MARKS = ("point", "comma")
WEATHER_UNITS = ("metric", "standard", "tenths")
KINDS = ("trips", "counts", "weather", "events", "covariates", "zone-names", "zone-shapes")
LOCAL_CLOCK, UTC_CLOCK = CLOCKS = ("local", "utc")
STATES = ("served", "unserved", "cancelled", "booked")
NO_COLUMN = "none"
FLAGS = ("add", "replace", "skip_bad_rows")
OPTION_FIELDS = {"column": "columns", "status": "statuses"}  # fields not named as their option
ROLES_WITH_OPTIONS = ("time", "zone", "value", "id")
DATE_PARTS = ("year", "month", "day")
WEATHER_ROLES = ("tmax", "tmin", "temperature", "rain", "snow", "wind")  # each may have a unit
ROLES = (
    *ROLES_WITH_OPTIONS,
    *("date", "clock", *DATE_PARTS),
    *("lon", "lat", "route", "total", "vehicle", "depot", "updated"),
    *("status", "cancelled", "booked", "booked-date", "wanted", "wanted-date", "pickup"),
    *("dropoff-time", "dropoff-date", "dropoff-zone", "dropoff-lon", "dropoff-lat"),
    *("dropoff-point", "seconds", "minutes"),
    *(*WEATHER_ROLES, "station", "element", "reading"),
    *("name", "end", "end-clock", "exclude", "uplift", "like", "borough"),
)
DEFAULT_CELLS, FINEST_CELLS = 7, 15  # H3's resolutions

_CHOICES = {
    "date_order": DATE_ORDERS,
    "decimal": DECIMAL_MARKS,
    "units": WEATHER_UNITS,
    "kind": KINDS,
    "clock": CLOCKS,
}
# Other names for roles, such as those that a receipt uses.
_OTHER_SPELLINGS = {
    **{"longitude": "lon", "latitude": "lat", "count": "value", "fare": "total"},
    **{"hour": "clock", "dates": "date", "zones": "zone", "names": "name", "polyline": "route"},
}


@dataclass(frozen=True)
class ReadOptions:
    """`time`, `zone`, `value` and `id` name columns. Whatever is None is found from the file.

    `columns` names the column of any role, as in {"booked": "made_at", "wind": "FM:m/s",
    "status": "none"}, and `statuses` says what status words mean, as in {"No fare": "cancelled"}.
    """

    time: str | None = None
    zone: str | None = None
    value: str | None = None
    date_order: str | None = None
    decimal: str | None = None
    units: str | None = None
    kind: str | None = None
    id: str | None = None
    feed: str | None = None
    clock: str | None = None  # whether the file's times are local or in UTC
    encoding: str | None = None
    sheet: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)
    statuses: Mapping[str, str] = field(default_factory=dict, hash=False)
    cells: int | None = None  # the H3 resolution that coordinates are counted at
    skip_bad_rows: bool = False  # even if they are most of the file

    def __post_init__(self) -> None:
        for name, allowed in _CHOICES.items():
            given = getattr(self, name)
            if given not in (None, *allowed):
                raise CabcastError(f"{name} must be {' or '.join(allowed)}, not {given!r}.")
        if self.cells not in (None, *range(1, FINEST_CELLS + 1)):
            raise CabcastError(f"cells must be from 1 to {FINEST_CELLS}, not {self.cells!r}.")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except LookupError:
            raise CabcastError(
                f"{self.encoding!r} is not an encoding. Give a name such as cp1252 or utf-16."
            ) from None
        columns = {_name_role(role): name or NO_COLUMN for role, name in self.columns.items()}
        statuses = {str(word): _name_state(state) for word, state in self.statuses.items()}
        for role in ROLES_WITH_OPTIONS:
            if columns.get(role, NO_COLUMN).lower() != NO_COLUMN:
                object.__setattr__(self, role, columns.pop(role))
        object.__setattr__(self, "columns", dict(sorted(columns.items())))
        object.__setattr__(self, "statuses", dict(sorted(statuses.items())))

    @property
    def named(self) -> dict[str, str]:
        """The column of each role that has been given one, by its own field or by `columns`."""
        own = {role: name for role in ROLES_WITH_OPTIONS if (name := getattr(self, role))}
        return {**self.columns, **own}

    def without(self, role: str) -> Self:
        others = {own: name for own, name in self.named.items() if own != role}
        return replace(self, time=None, zone=None, value=None, id=None, columns=others)


def name_column(role: str, column: str = "NAME") -> str:
    """The option that gives a role its column, as a message spells it."""
    if role in ROLES_WITH_OPTIONS and column != NO_COLUMN:
        return option(role, None if column == "NAME" else column)
    return option("column", f"{role}={column}")


def _name_role(written: str) -> str:
    folded = re.sub("[^a-z]", "", written.lower())
    for spelling, role in _OTHER_SPELLINGS.items():
        folded = folded.replace(spelling, role)
    for role in ROLES:
        if role.replace("-", "") == folded:
            return role
    raise CabcastError(
        f"There is no role {written!r}. Give {option('column')} one of {', '.join(ROLES)}."
    )


def _name_state(written: str) -> str:
    state = written.strip().lower().replace("canceled", "cancelled")
    if state not in STATES:
        raise CabcastError(
            f"There is no state {written!r}. Give {option('status')} one of {', '.join(STATES)}."
        )
    return state
