"""What the user can say about a file, where the file itself leaves doubt."""

import io
from dataclasses import dataclass

from cabcast.core.errors import CabcastError

DAY_FIRST, MONTH_FIRST = DATE_ORDERS = ("day-first", "month-first")
POINT, COMMA = DECIMAL_MARKS = ("point", "comma")
WEATHER_UNITS = ("metric", "standard", "tenths")
KINDS = ("trips", "counts", "weather", "events", "covariates", "zone-names", "zone-shapes")
LOCAL_CLOCK, UTC_CLOCK = CLOCKS = ("local", "utc")

_CHOICES = {
    "date_order": DATE_ORDERS,
    "decimal": DECIMAL_MARKS,
    "units": WEATHER_UNITS,
    "kind": KINDS,
    "clock": CLOCKS,
}


@dataclass(frozen=True)
class ReadOptions:
    """`time`, `zone`, `value` and `id` name columns. Whatever is None is found from the file."""

    time: str | None = None
    zone: str | None = None
    value: str | None = None
    date_order: str | None = None
    decimal: str | None = None
    units: str | None = None
    kind: str | None = None
    id: str | None = None
    feed: str | None = None
    clock: str | None = None  # the one that Unix times are on
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        for option, allowed in _CHOICES.items():
            given = getattr(self, option)
            if given not in (None, *allowed):
                raise CabcastError(f"{option} must be {' or '.join(allowed)}, not {given!r}.")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except LookupError:
            raise CabcastError(
                f"{self.encoding!r} is not an encoding. Give a name such as cp1252 or utf-16."
            ) from None
