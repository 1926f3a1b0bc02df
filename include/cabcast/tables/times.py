"""Columns of dates and times as seconds since 1970, and their move to a city's time zone."""

import datetime as dt
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.errors import CabcastError
from cabcast.core.wording import command, option
from cabcast.tables.arrow import factorize, is_text, to_numpy
from cabcast.tables.date_order import (
    DateClues,
    add_colon,
    gather_clues,
    read_clock,
    read_date,
    settle_order,
    split_hour,
)
from cabcast.tables.numbers import parse_numbers
from cabcast.tables.options import POINT

UNREADABLE = np.iinfo(np.int64).min  # numpy's NaT
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_YEAR_2, _YEAR_9999 = -62_104_060_800, 253_370_764_800
_SPREADSHEET_DAY_OF_1970 = 25_569
_DATES_SAMPLED = 4096


@dataclass(frozen=True)
class Times:
    """Each time on the clock it was written by. Those with a known UTC offset are `is_zoned`."""

    seconds: np.ndarray
    is_zoned: np.ndarray | None = None
    offsets: np.ndarray | int = 0
    clues: DateClues = field(default_factory=DateClues)

    def in_utc(self) -> "Times":
        """With the plain times marked as UTC."""
        offsets = 0 if self.is_zoned is None else np.where(self.is_zoned, self.offsets, 0)
        return Times(self.seconds, self.seconds != UNREADABLE, offsets)

    def move_to(self, timezone: str) -> np.ndarray:
        """The seconds, with each zoned time moved to the clock of a time zone."""
        if self.is_zoned is None:
            return self.seconds
        moved = self.is_zoned & (self.seconds != UNREADABLE)
        utc = (self.seconds - self.offsets)[moved]
        days = utc // DAY_SECONDS
        shifts = _find_shifts(days, DAY_SECONDS, timezone)
        changing = shifts != _find_shifts(days + 1, DAY_SECONDS, timezone)
        shifts[changing] = _find_shifts(utc[changing] // 900, 900, timezone)  # on a quarter hour
        seconds = self.seconds.copy()
        seconds[moved] = utc + shifts
        return seconds

    def to_datetimes(self, timezone: str | None = None) -> np.ndarray:
        """datetime64[s]: as written, or with the zoned times moved to a time zone."""
        return np.array(self.move_to(timezone) if timezone else self.seconds).view("M8[s]")


def has_times_of_day(times: np.ndarray) -> bool:
    return bool((times > times.astype("M8[D]")).any())


def require_timezone(timezone: str | None, name: str) -> str:
    if not timezone:
        raise CabcastError(
            f"{name} has times in UTC or with a UTC offset, and there is no time zone to move them "
            f"to. Set the city's, as in {command('configure', timezone='Europe/Lisbon')}. If they "
            f"show the local clock already, use {option('clock', 'local')}."
        )
    return timezone


def _find_shifts(steps: np.ndarray, step_seconds: int, timezone: str) -> np.ndarray:
    """A time zone's UTC offset at the start of each step."""
    encoded = pc.dictionary_encode(pa.array(steps))
    zone, epoch = ZoneInfo(timezone), dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
    moments = (epoch + dt.timedelta(0, step_seconds * n) for n in encoded.dictionary.to_pylist())
    shifts = np.array([moment.astimezone(zone).utcoffset() for moment in moments], "m8[s]")
    return shifts.view(np.int64).take(to_numpy(encoded.indices))


def parse_times(array: pa.Array, order: str | None) -> Times:
    if is_text(array):
        return _parse_text(array, order)
    if pa.types.is_date(array.type):
        array = array.cast(pa.timestamp("ms"))
    if not pa.types.is_timestamp(array.type):
        return _parse_numeric(parse_numbers(array, POINT))
    seconds = _to_seconds(array)
    if not array.type.tz:
        return Times(seconds)
    is_zoned = seconds != UNREADABLE
    local = seconds if array.type.tz == "UTC" else _to_seconds(pc.local_timestamp(array))
    return Times(local, is_zoned, local - seconds)


def choose_date_order(arrays: Iterable[pa.Array], given: str | None, where: str) -> str | None:
    """One order for several columns, or several pieces of one."""
    clues = sum((parse_times(array, None).clues for array in arrays), DateClues())
    return settle_order(clues, given, where)


def add_clock(dates: Times, clocks: pa.Array) -> Times:
    """Dates joined to a column of times of day, or of whole hours. 25:30 is on the next day."""
    codes, texts = factorize(clocks)
    hours = [re.sub(r"^(\d{1,4})\.0+$", r"\1", text.strip()) for text in texts]
    if any(hour.isdecimal() and len(hour) in (3, 4) for hour in hours):  # Beside 730, 5 is 00:05.
        hours = [hour.zfill(4) if hour.isdecimal() else hour for hour in hours]
    clock = _parse_spelled(pa.array([f"1970-01-01 {hour}" for hour in hours], pa.string()), None)
    is_blank = np.array([not text.strip() for text in texts])
    is_unread = (dates.seconds == UNREADABLE) | ((clock.seconds == UNREADABLE) | is_blank)[codes]
    seconds = np.where(is_unread, UNREADABLE, dates.seconds + clock.seconds[codes])
    if clock.is_zoned is None:
        return Times(seconds)
    return Times(seconds, clock.is_zoned[codes], np.asarray(clock.offsets)[codes])


def _to_seconds(timestamps: pa.Array) -> np.ndarray:
    seconds = to_numpy(timestamps.view(pa.int64()), 0) // _PER_SECOND[timestamps.type.unit]
    if timestamps.null_count:
        seconds[to_numpy(timestamps.is_null())] = UNREADABLE
    return _drop_placeholders(seconds)


def _drop_placeholders(seconds: np.ndarray) -> np.ndarray:
    """Databases write the year 1 or 9999 for a time that is not known."""
    if len(seconds) and (seconds.min() < _YEAR_2 or seconds.max() >= _YEAR_9999):
        seconds[(seconds < _YEAR_2) | (seconds >= _YEAR_9999)] = UNREADABLE
    return seconds


def _parse_text(array: pa.Array, order: str | None) -> Times:
    """Each row may have its own format. The first rows only decide which is tried first."""
    first_rows = array.slice(0, 8)
    for iso_type in (pa.timestamp("s"), pa.timestamp("us")):
        with suppress(pa.ArrowInvalid):
            first_rows.cast(iso_type)  # a cast is slow to fail
            seconds = _to_seconds(array.cast(iso_type))
            return Times(seconds, clues=DateClues(dates=_count_dates(seconds)))

    ways: list[Callable[[pa.Array], Times]] = [partial(_parse_spelled, order=order), _parse_digits]
    if to_numpy(pc.ascii_is_decimal(pc.replace_substring(first_rows, ".", "")), False).any():
        ways.reverse()
    times = ways[0](array)
    unread = np.flatnonzero((times.seconds == UNREADABLE) & to_numpy(array.is_valid()))
    return _fill(times, unread, ways[1](array.take(unread))) if len(unread) else times


def _count_dates(seconds: np.ndarray) -> Counter[str]:
    """Estimated from evenly spaced rows."""
    step = -(-len(seconds) // _DATES_SAMPLED) or 1
    days, rows = np.unique(seconds[::step] // DAY_SECONDS, return_counts=True)
    dates = days.astype("M8[D]").astype(str).tolist()
    return Counter(dict(zip(dates, (step * rows).tolist(), strict=True)))


def _fill(times: Times, rows: np.ndarray, others: Times) -> Times:
    seconds, clues = times.seconds, times.clues + others.clues
    seconds[rows] = others.seconds
    if times.is_zoned is None and others.is_zoned is None:
        return Times(seconds, clues=clues)
    is_zoned, offsets = np.zeros(len(seconds), bool), np.zeros_like(seconds)
    for places, part in ((slice(None), times), (rows, others)):
        is_zoned[places] = False if part.is_zoned is None else part.is_zoned
        offsets[places] = part.offsets
    return Times(seconds, is_zoned, offsets, clues)


def _parse_digits(array: pa.Array) -> Times:
    is_number = to_numpy(pc.match_substring_regex(array, r"^\s*\d+([.,]\d+)?\s*$"), False)
    digits = array.filter(is_number)
    numbers = np.full(len(array), np.nan)
    numbers[is_number] = parse_numbers(pc.replace_substring(digits, ",", "."), POINT)
    return _parse_numeric(numbers)


def _parse_spelled(array: pa.Array, order: str | None) -> Times:
    head_codes, heads, tail_codes, tails = _halve(array)
    dates, hours = zip(*map(split_hour, heads), strict=True)
    days = np.array([read_date(date, order) for date in dates], float)[head_codes]
    hour = np.array(hours)[head_codes]
    past_hour, half, is_zoned, offsets = np.array(list(map(read_clock, tails))).T
    half, past_hour = half[tail_codes], past_hour[tail_codes]
    hour = np.where((half > 0) & (hour <= 12), hour % 12 + 12 * (half - 1), hour)
    readable = ~np.isnan(days) & (past_hour >= 0)
    seconds = np.nan_to_num(days).astype(np.int64) * DAY_SECONDS + hour * 3600 + past_hour
    seconds = _drop_placeholders(np.where(readable, seconds, UNREADABLE))
    clues = gather_clues(dates, np.bincount(head_codes, minlength=len(dates)).tolist())
    if not is_zoned.any():
        return Times(seconds, clues=clues)
    return Times(seconds, (is_zoned[tail_codes] > 0) & readable, offsets[tail_codes], clues)


def _halve(array: pa.Array) -> tuple[np.ndarray, list[str], np.ndarray, list[str]]:
    """The codes and texts of what stands before each time's first colon, and of what follows.

    A million rows have few distinct halves, so each half is parsed only once.
    """
    if pc.any(pc.match_substring(array, ".")).as_py():  # Fractions would make every half distinct.
        array = pc.replace_substring_regex(array, r"(:\d\d)\.\d+", r"\1")
    halves = pc.split_pattern(array, ":", max_splits=1)
    starts = to_numpy(halves.offsets)
    is_halved = np.diff(starts) == 2
    firsts = starts[:-1][is_halved]
    head_codes, tail_codes = np.empty((2, len(array)), np.intp)
    head_codes[is_halved], heads = factorize(halves.values.take(firsts))
    tail_codes[is_halved], tails = factorize(halves.values.take(firsts + 1))

    codes, texts = factorize(array.take(np.flatnonzero(~is_halved)))
    head_codes[~is_halved], tail_codes[~is_halved] = codes + len(heads), codes + len(tails)
    for text in texts:
        head, _, tail = add_colon(text).partition(":")
        heads.append(head)
        tails.append(tail)
    return head_codes, heads, tail_codes, tails


def _parse_numeric(numbers: np.ndarray) -> Times:
    """A spreadsheet's serial days, digits like 20210131, or Unix time: each has its own range."""
    seconds = np.full(len(numbers), UNREADABLE)
    serial = (numbers >= 20_000) & (numbers < 80_000)
    seconds[serial] = np.round((numbers[serial] - _SPREADSHEET_DAY_OF_1970) * DAY_SECONDS)

    for clock_digits in (0, 2, 4, 6):
        scale = 10**clock_digits
        compact = (numbers >= 18_000_000 * scale) & (numbers < 21_000_000 * scale)
        dates, clock = np.divmod(numbers[compact].astype(np.int64) * (10**6 // scale), 10**6)
        distinct, places = np.unique(dates, return_inverse=True)
        days = np.array([read_date(str(date), None) for date in distinct], float)[places]
        found = days * DAY_SECONDS + clock // 10_000 * 3600 + clock // 100 % 100 * 60 + clock % 100
        seconds[compact] = np.where(np.isnan(found), UNREADABLE, found)

    is_unix = np.zeros(len(numbers), bool)
    for per_second in _PER_SECOND.values():
        unix = (numbers >= 6e8 * per_second) & (numbers < 2e9 * per_second)
        seconds[unix] = numbers[unix] // per_second
        is_unix |= unix
    return Times(seconds, is_unix if is_unix.any() else None)
