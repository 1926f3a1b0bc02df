"""What the user can say about a file, where the file itself leaves doubt."""

from dataclasses import dataclass

from cabcast.core.errors import CabcastError

DAY_FIRST, MONTH_FIRST = DATE_ORDERS = ("day-first", "month-first")
POINT, COMMA = DECIMAL_MARKS = ("point", "comma")
WEATHER_UNITS = ("metric", "standard", "tenths")


@dataclass(frozen=True)
class ReadOptions:
    """`time`, `zone` and `value` name columns. Whatever is None is found from the file."""

    time: str | None = None
    zone: str | None = None
    value: str | None = None
    date_order: str | None = None
    decimal: str | None = None
    units: str | None = None

    def __post_init__(self) -> None:
        choices = {"date_order": DATE_ORDERS, "decimal": DECIMAL_MARKS, "units": WEATHER_UNITS}
        for option, allowed in choices.items():
            given = getattr(self, option)
            if given not in (None, *allowed):
                raise CabcastError(f"{option} must be {' or '.join(allowed)}, not {given!r}.")
