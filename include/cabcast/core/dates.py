"""Dates as callers write them."""

import datetime as dt
from typing import overload

from cabcast.core.errors import CabcastError

DateLike = dt.date | str


@overload
def parse_date(value: DateLike) -> dt.date: ...
@overload
def parse_date(value: None) -> None: ...
def parse_date(value: DateLike | None) -> dt.date | None:
    if isinstance(value, dt.datetime):
        return value.date()
    if value is None or isinstance(value, dt.date):
        return value
    try:
        return dt.date.fromisoformat(str(value))
    except ValueError:
        raise CabcastError(f"{value!r} is not a date. Write it as 2019-01-31.") from None
