"""Columns of dates and times, as seconds since 1970."""

import datetime as dt
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabcast.errors import CabcastError
from cabcast.tables import spellings
from cabcast.tables.arrow import factorize, from_numpy, is_text, to_mask, to_numpy
from cabcast.tables.numbers import parse_numbers
from cabcast.tables.options import DATE_ORDERS, POINT

UNREADABLE = np.iinfo(np.int64).min  # numpy's NaT
_DAY = 86_400
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_YEAR_2, _YEAR_9999 = -62_104_060_800, 253_370_764_800
_SPREADSHEET_DAY_OF_1970 = 25_569


@dataclass(frozen=True)
class Times:
    """Each time on the clock it was written by. Those with a known UTC offset are `is_zoned`."""

    seconds: np.ndarray
    is_zoned: np.ndarray | None = None
    offsets: np.ndarray | int = 0

    def move_to(self, timezone: str) -> np.ndarray:
        """The seconds, with each zoned time moved to the clock of a time zone."""
        if self.is_zoned is None:
            return self.seconds
        moved = self.is_zoned & (self.seconds != UNREADABLE)
        utc = (self.seconds - self.offsets)[moved]
        # Clocks change on a quarter of an hour.
        quarters, places = np.unique(np.clip(utc, _YEAR_2, _YEAR_9999) // 900, return_inverse=True)
        zone, epoch = ZoneInfo(timezone), dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
        moments = (epoch + dt.timedelta(seconds=900 * quarter) for quarter in quarters.tolist())
        shifts = np.array([moment.astimezone(zone).utcoffset() for moment in moments], "m8[s]")
        seconds = self.seconds.copy()
        seconds[moved] = utc + shifts.view(np.int64)[places]
        return seconds


def parse_times(array: pa.Array, order: str | None) -> Times:
    if is_text(array):
        return _parse_text(array, order)
    if pa.types.is_date(array.type):
        array = array.cast(pa.timestamp("ms"))
    if not pa.types.is_timestamp(array.type):
        return _parse_numeric(parse_numbers(array, POINT))
    seconds = to_numpy(array, np.int64) // _PER_SECOND[array.type.unit]
    if array.null_count:
        seconds[to_mask(array.is_null())] = UNREADABLE
    if not array.type.tz:
        return Times(seconds)
    with_offset = to_numpy(pc.local_timestamp(array), np.int64) // _PER_SECOND[array.type.unit]
    offsets = np.where(seconds == UNREADABLE, 0, with_offset - seconds)
    return Times(seconds + offsets, np.ones(len(seconds), bool), offsets)


def weigh_date_orders(array: pa.Array) -> tuple[Counter[str], str | None]:
    """How many rows can be read in only one order, and a date that reads differently in each."""
    votes: Counter[str] = Counter()
    if not is_text(array) or _parse_iso(array) is not None:
        return votes, None
    doubtful = None
    codes, heads, _, _ = _halve(array)
    for head, rows in zip(heads, np.bincount(codes, minlength=len(heads)).tolist(), strict=True):
        date = spellings.split_hour(head)[0]
        days = {order: spellings.read_date(date, order) for order in DATE_ORDERS}
        fitting = [order for order, day in days.items() if day is not None]
        if len(fitting) == 1:
            votes[fitting[0]] += rows
        elif len(set(days.values())) == 2:
            doubtful = doubtful or date
    return votes, doubtful


def choose_date_order(arrays: Iterable[pa.Array], given: str | None, where: str) -> str | None:
    """The order that the first telling dates show. None if no date needs one."""
    doubtful = None
    for array in arrays:
        votes, example = weigh_date_orders(array)
        doubtful = doubtful or example
        if votes:
            order = given or votes.most_common(1)[0][0]
            check_date_order(votes, order, given is not None, where)
            return order
    if doubtful and not given:
        raise explain_date_doubt(doubtful, where)
    return given


def check_date_order(votes: Counter[str], order: str, is_given: bool, where: str) -> None:
    """Refuses dates in both orders, unless the user chose the one that most of them have."""
    (other,) = set(DATE_ORDERS) - {order}
    if is_given and votes[other] > votes[order]:
        raise CabcastError(f"{where} has dates that can only be {other}. Leave out --date-order.")
    if votes[other] and not is_given:
        raise CabcastError(
            f"{where} mixes day-first and month-first dates. Write them all one way, or give "
            "--date-order to read those in one order and leave out the others."
        )


def explain_date_doubt(date: str, where: str) -> CabcastError:
    return CabcastError(
        f"{where}: {date!r} could have the day or the month first. "
        "Say which, with --date-order day-first or --date-order month-first."
    )


def _parse_iso(array: pa.Array) -> np.ndarray | None:
    # A cast that fails is slow, so the first rows try it alone.
    with suppress(pa.ArrowInvalid):
        array.slice(0, 8).cast(pa.timestamp("s"))
        return to_numpy(array.cast(pa.timestamp("s")), np.int64, UNREADABLE)
    return None


def _parse_text(array: pa.Array, order: str | None) -> Times:
    seconds = _parse_iso(array)
    if seconds is not None:
        return Times(seconds)
    is_number = to_mask(pc.match_substring_regex(array.slice(0, 99), r"^\s*\d+([.,]\d+)?\s*$"))
    if 2 * is_number.sum() > len(is_number) - array.slice(0, 99).null_count:
        return _parse_numeric(parse_numbers(pc.replace_substring(array, ",", "."), POINT))

    head_codes, heads, tail_codes, tails = _halve(array)
    dates, hours = zip(*map(spellings.split_hour, heads), strict=True)
    days = np.array([spellings.read_date(date, order) for date in dates], float)[head_codes]
    hour = np.array(hours)[head_codes]
    past_hour, half, is_zoned, offsets = np.array(list(map(spellings.read_clock, tails))).T
    half, past_hour = half[tail_codes], past_hour[tail_codes]
    hour = np.where((half > 0) & (hour <= 12), hour % 12 + 12 * (half - 1), hour)
    readable = ~np.isnan(days) & (past_hour >= 0) & (hour * 3600 + past_hour <= _DAY)
    seconds = np.nan_to_num(days).astype(np.int64) * _DAY + hour * 3600 + past_hour
    seconds[~readable] = UNREADABLE
    if not is_zoned.any():
        return Times(seconds)
    return Times(seconds, (is_zoned[tail_codes] > 0) & readable, offsets[tail_codes])


def _halve(array: pa.Array) -> tuple[np.ndarray, list[str], np.ndarray, list[str]]:
    """The codes and texts of what stands before each time's first colon, and of what follows."""
    if to_mask(pc.match_substring(array, ".")).any():  # fractions would make every half distinct
        array = pc.replace_substring_regex(array, r"(:\d\d)\.\d+", r"\1")
    halves = pc.split_pattern(array, ":", max_splits=1)
    starts = to_numpy(halves.offsets, np.int32)
    is_halved = np.diff(starts) == 2
    firsts = starts[:-1][is_halved]
    head_codes, tail_codes = np.empty((2, len(array)), np.intp)
    head_codes[is_halved], heads = factorize(halves.values.take(from_numpy(firsts)))
    tail_codes[is_halved], tails = factorize(halves.values.take(from_numpy(firsts + 1)))

    codes, texts = factorize(array.take(from_numpy(np.flatnonzero(~is_halved))))
    head_codes[~is_halved], tail_codes[~is_halved] = codes + len(heads), codes + len(tails)
    for text in texts:
        head, _, tail = spellings.add_colon(text).partition(":")
        heads.append(head)
        tails.append(tail)
    return head_codes, heads, tail_codes, tails


def _parse_numeric(numbers: np.ndarray) -> Times:
    """A spreadsheet's serial days, digits like 20210131, or Unix time: each has its own range."""
    seconds = np.full(len(numbers), UNREADABLE)
    serial = (numbers >= 20_000) & (numbers < 80_000)
    seconds[serial] = np.round((numbers[serial] - _SPREADSHEET_DAY_OF_1970) * _DAY)

    for clock_digits in (0, 4, 6):
        scale = 10**clock_digits
        compact = (numbers >= 18_000_000 * scale) & (numbers < 21_000_000 * scale)
        dates, clock = np.divmod(
            numbers[compact].astype(np.int64) * 10 ** (6 - clock_digits), 10**6
        )
        distinct, places = np.unique(dates, return_inverse=True)
        days = np.array([spellings.read_date(str(date), None) for date in distinct], float)[places]
        found = days * _DAY + clock // 10_000 * 3600 + clock // 100 % 100 * 60 + clock % 100
        seconds[compact] = np.where(np.isnan(found), UNREADABLE, found)

    is_unix = np.zeros(len(numbers), bool)
    for per_second in _PER_SECOND.values():
        unix = (numbers >= 6e8 * per_second) & (numbers < 2e9 * per_second)
        seconds[unix] = numbers[unix] // per_second
        is_unix |= unix
    return Times(seconds, is_unix if is_unix.any() else None)
