"""How dates and times of day are written, and whether a file has the day or the month first."""

import datetime as dt
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.tables.options import DATE_ORDERS, DAY_FIRST, MONTH_FIRST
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
_ALL_SHORT = re.compile(r"(\d\d)\D\d\d?\D(\d\d)")
_TWO_NUMBERS = re.compile(r"(?<!\d)\d\d?\D+\d\d?\D+\d")
_LEADING_YEAR = re.compile(r"\d{4}")
_STRAY_SHARE = 0.01  # A date layout in a smaller share of the rows is a typo or a placeholder.
_TWELVE_DAYS = np.timedelta64(12, "D")  # Only the first twelve days could be read as months.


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


@dataclass(frozen=True)
class DateClues:
    votes: Counter[str] = field(default_factory=Counter)  # rows that only one order can read
    doubtful: str | None = None  # a date that each order reads differently
    needs_order: bool = False  # whether any date starts with two numbers, even 01/01/2021
    year_first: str | None = None  # a date among some that seem to start with a short year
    dates: Counter[str] = field(default_factory=Counter)  # the rows of each, as it is written

    def __add__(self, other: "DateClues") -> "DateClues":
        return DateClues(
            self.votes + other.votes,
            self.doubtful or other.doubtful,
            self.needs_order or other.needs_order,
            self.year_first or other.year_first,
            self.dates + other.dates,
        )


def gather_clues(dates: Sequence[str], rows: Sequence[int]) -> DateClues:
    rows_by_date: Counter[str] = Counter()
    for date, count in zip(dates, rows, strict=True):
        rows_by_date[date] += count
    votes: Counter[str] = Counter()
    doubtful, needs_order = None, False
    for date, count in rows_by_date.items():
        days = {order: read_date(date, order) for order in DATE_ORDERS}
        fitting = [order for order, day in days.items() if day is not None]
        if len(fitting) == 1:
            votes[fitting[0]] += count
        elif len(set(days.values())) == 2:
            doubtful = doubtful or date
        needs_order |= _TWO_NUMBERS.search(date) is not None
    return DateClues(votes, doubtful, needs_order, _find_year_first(rows_by_date), rows_by_date)


def _find_year_first(dates: Iterable[str]) -> str | None:
    """An example of dates like 21-03-01, 21-03-02: a run of days, not one day in many years."""
    short = [found for found in map(_ALL_SHORT.fullmatch, dates) if found]
    firsts, lasts = ({found[part] for found in short} for part in (1, 2))
    return short[0][0] if len(lasts) > 2 * len(firsts) > 0 and min(firsts) > "12" else None


def settle_order(clues: DateClues, given: str | None, where: str) -> str | None:
    """None if no date needs an order. A file with both orders needs the commoner to be `given`."""
    ranked = [order for order, _ in clues.votes.most_common()]
    if given and ranked and clues.votes[ranked[0]] > clues.votes[given]:
        raise CabcastError(
            f"{where} has dates that can only be {ranked[0]}. Correct {option('date-order')}."
        )
    if given:
        return given
    if clues.year_first:
        raise CabcastError(
            f"{where}: {clues.year_first!r} seems to start with its year. Write years with four "
            f"digits, or if the day is first, say so with {option('date-order', 'day-first')}."
        )
    if len(ranked) > 1:
        raise CabcastError(
            f"{where} mixes day-first and month-first dates. Write them all one way, or give "
            f"{option('date-order')} to read those in one order and leave out the others."
        )
    if clues.doubtful and not ranked:
        raise explain_ambiguity(where, repr(clues.doubtful))
    return ranked[0] if ranked else None


def refuse_turned_dates(clues: DateClues, order: str | None, where: str) -> None:
    """A spreadsheet rewrites the dates that its own locale can read, and leaves the others.

    So 5/9/13 becomes 2005/9/13 or 2013-09-05, beside an untouched 5/13/13. An export that has
    only changed its layout on some day has no such gaps between its dates.
    """
    days = {date: day for date in clues.dates if (day := read_date(date, order)) is not None}
    turned = [date for date in days if _LEADING_YEAR.match(date)]
    kept = [date for date in days if not _LEADING_YEAR.match(date)]
    rows = [sum(clues.dates[date] for date in layout) for layout in (turned, kept)]
    if min(rows) <= _STRAY_SHARE * sum(rows):
        return
    first, second = (np.array([days[date] for date in each], "M8[D]") for each in (turned, kept))
    span = np.ptp(np.r_[first, second]).astype(int)
    is_scattered = span > max(366, 2 * len(days))
    months = first.astype("M8[M]")
    is_swapped = len(set(months)) > 2 and (first - months < _TWELVE_DAYS).all()
    if is_scattered or (is_swapped and (second - second.astype("M8[M]") >= _TWELVE_DAYS).all()):
        raise CabcastError(
            f"{where} has dates in two layouts, which put its rows far apart: {rows[0]:,} like "
            f"{turned[0]!r} ({first.min()} to {first.max()}), and {rows[1]:,} like {kept[0]!r} "
            f"({second.min()} to {second.max()}). A spreadsheet may have taken their days for "
            "months or years. Export the file again and give it unopened, or write them one way."
        )


def explain_ambiguity(where: str, dates: str) -> CabcastError:
    return CabcastError(
        f"{where}: {dates} could have the day or the month first. Say which, with "
        f"{option('date-order', 'day-first')} or {option('date-order', 'month-first')}."
    )
