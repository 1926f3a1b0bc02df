"""The ways to write a date and a time of day.

A time is cut at its first colon. A million rows have few distinct halves, so each is read once.
"""

import datetime as dt
import re
from functools import lru_cache

from cabcast.tables.options import DAY_FIRST, MONTH_FIRST
from cabcast.tables.text import clean

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_PART = r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_DATE = re.compile(rf"{_WEEKDAY}{_PART}[-/., ]+{_PART}[-/., ]+(\d{{1,4}})\.?|(\d{{4}})(\d\d)(\d\d)")
_DATE_AND_HOUR = re.compile(r"(.*?\d\.?)(?:t|,? +(?:at +)?|_)(\d\d?)")
_WITHOUT_COLON = re.compile(r"(.*?\d(?:t|,? +)\d\d?)(?:[.h]?(\d\d)(?:\.?(\d\d))?)?( ?[ap]m|z)?")
_CLOCK = re.compile(
    r"([0-5]\d)(?::([0-5]\d|60)(?:[.,]\d+)?)?\s*(?:([ap])\.?m\.?)?\s*"
    r"(z|utc|gmt)?(?: ?([-+])(\d\d?):?([0-5]\d)?)?(?:\[[\w/]+\]| utc)?"
)
_SERVICE_DAY_HOURS = 36  # a timetable writes 25:30 for 01:30 on the night after its date
_EPOCH = dt.date(1970, 1, 1).toordinal()


@lru_cache(1 << 16)
def read_date(text: str, order: str | None) -> int | None:
    """Days since 1970. A date that needs an order is unreadable without one."""
    found = _DATE.fullmatch(clean(text).lower())
    if not found:
        return None
    first, second, third = filter(None, found.groups())
    if first.isdigit() and len(first) == 4:
        year, month, day = first, second, third
    elif first.isalpha() or (second.isdigit() and order == MONTH_FIRST):
        month, day, year = first, second, third
    elif second.isalpha() or order == DAY_FIRST or int(first) == int(second):
        day, month, year = first, second, third
    else:
        return None
    if len(year) == 2:
        year = ("19" if year >= "69" else "20") + year
    names = (number for number, name in enumerate(_MONTHS, 1) if name.startswith(month))
    try:
        date = dt.date(int(year), int(month) if month.isdigit() else next(names, 0), int(day))
    except ValueError:
        return None
    return date.toordinal() - _EPOCH if len(year) == 4 else None


@lru_cache(1 << 16)
def split_hour(text: str) -> tuple[str, int]:
    """The date and the hour in what stands before the first colon. With no hour, -1."""
    found = _DATE_AND_HOUR.fullmatch(clean(text).lstrip('"').lower())
    return (found[1], int(found[2])) if found and int(found[2]) < _SERVICE_DAY_HOURS else ("", -1)


@lru_cache(1 << 16)
def read_clock(text: str) -> tuple[int, int, int, int]:
    """From what follows the first colon: seconds past the hour (-1 if unreadable), half of the day
    (1 for AM, 2 for PM, else 0), whether there is a UTC offset, and that offset in seconds."""
    found = _CLOCK.fullmatch(clean(text).rstrip('"').lower())
    if not found:
        return -1, 0, False, 0
    minutes, seconds, half, utc, sign, offset_hours, offset_minutes = found.groups()
    offset = int(offset_hours or 0) * 3600 + int(offset_minutes or 0) * 60
    return (
        int(minutes) * 60 + min(int(seconds or 0), 59),
        {"a": 1, "p": 2}.get(half, 0),
        bool(utc or sign),
        -offset if sign == "-" else offset,
    )


def add_colon(text: str) -> str:
    """A date alone, or one with a time like "10.30" or "7 PM", in the usual form."""
    text = clean(text).lower()
    found = None if _DATE.fullmatch(text) else _WITHOUT_COLON.fullmatch(text)
    if not found:
        return f"{text} 00:00"
    return f"{found[1]}:{found[2] or '00'}:{found[3] or '00'}{found[4] or ''}"
