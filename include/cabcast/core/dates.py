"""Dates as callers write them."""

import datetime as dt
import zoneinfo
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


def parse_moment(value: dt.datetime | str, today: dt.date, timezone: str | None) -> dt.datetime:
    """On the local clock. A time alone is today's."""
    text = str(value).strip()
    try:
        is_clock = ":" in text[:3]
        moment = dt.datetime.fromisoformat(f"{today} {text.zfill(5)}" if is_clock else text)
    except ValueError:
        raise CabcastError(f"{value!r} is not a time. Write it as 2019-01-31T18:30.") from None
    if moment.tzinfo:
        moment = moment.astimezone(zoneinfo.ZoneInfo(timezone) if timezone else None)
    return moment.replace(tzinfo=None)
