"""The map and the reduce for count tables: each row is the pickups of one zone in one step."""

import datetime as dt
import math
from collections import defaultdict
from collections.abc import Sequence
from zoneinfo import ZoneInfo

import numpy as np

from cabcast.errors import CabcastError
from cabcast.files.arrays import Arrays
from cabcast.files.columns import text_to_arrow
from cabcast.limits import MAX_COUNT, MAX_COUNT_ROWS
from cabcast.merging import tally as reasons
from cabcast.merging.counted import DAY_SECONDS, SLOT_SECONDS, Counted
from cabcast.merging.plan import FilePlan, SourcePlan
from cabcast.merging.rows import read_rows, set_aside, to_local_clock, unite_zones
from cabcast.merging.tally import Tally
from cabcast.sources.trips_columns import explain_coarse_counts
from cabcast.sources.trips_zones import MISSING, UNKNOWN, ZoneCodes
from cabcast.tables.arrow import factorize
from cabcast.tables.numbers import choose_decimal, parse_numbers
from cabcast.tables.text import TOTALS, is_blank
from cabcast.tables.times import UNREADABLE, Times

_SHORTEST_DAY = 23 * 3600
_NOT_ZONED = np.iinfo(np.int32).min


def gather_counts(source: SourcePlan, file: FilePlan, part: range | None, tally: Tally) -> Arrays:
    """The rows that count. Their values stay text: the whole file decides how to read them."""
    zones = ZoneCodes(source.is_tlc, f"{file.layout.name}, column {file.roles.zone!r}")
    values: dict[str, int] = {}
    pieces = defaultdict(list)
    for times, columns in read_rows(source, file, part, tally):
        check_length(tally, source)
        zone_codes = zones.encode(columns[str(file.roles.zone)])
        sums = [code for code, zone in enumerate(zones.zones) if TOTALS.fullmatch(zone)]
        zone_codes[np.isin(zone_codes, sums)] = UNKNOWN
        codes, texts = factorize(columns[str(file.roles.count)])
        known = [
            -1 if is_blank(text) else values.setdefault(text[:40], len(values)) for text in texts
        ]
        value_codes = np.array(known, np.int32)[codes]
        counts = (times.seconds != UNREADABLE) & (zone_codes >= 0) & (value_codes >= 0)
        faults = {
            reasons.NO_ZONE: zone_codes[~counts] == MISSING,
            reasons.UNKNOWN_ZONE: zone_codes[~counts] == UNKNOWN,
            reasons.NO_COUNT: value_codes[~counts] < 0,
        }
        set_aside(tally, times.seconds[~counts], faults)
        is_zoned = np.zeros(len(counts), bool) if times.is_zoned is None else times.is_zoned
        pieces["offsets"].append(
            np.where(is_zoned, times.offsets, _NOT_ZONED)[counts].astype(np.int32)
        )
        pieces["seconds"].append(times.seconds[counts])
        pieces["zone_codes"].append(zone_codes[counts])
        pieces["value_codes"].append(value_codes[counts])
    texts_by_name = {"zones": np.array(zones.zones, str), "values": np.array(list(values), str)}
    return {name: np.concatenate(parts) for name, parts in pieces.items()} | texts_by_name


def add_counts(source: SourcePlan, splits: Sequence[Arrays], tally: Tally) -> Counted:
    check_length(tally, source)
    splits = [split for split in splits if "seconds" in split]
    zones, code_lists = unite_zones(
        [split["zones"] for split in splits], [split["zone_codes"] for split in splits], source.name
    )
    seconds, offsets = (
        np.concatenate([s[name] for s in splits]) for name in ("seconds", "offsets")
    )
    if np.any(seconds % DAY_SECONDS):  # a day is the same day in any time zone
        seconds = to_local_clock(Times(seconds, offsets != _NOT_ZONED, offsets), source)
    if not source.options.value and np.gcd.reduce(seconds - seconds[0]) % 60:
        raise CabcastError(
            f"{source.name} has times to the second, like trips, and a column "
            f"{source.files[0].roles.count!r}, like counts. If it does hold pickups, name it with "
            "--value. If each row is one trip, rename it."
        )
    keys = seconds * len(zones) + np.concatenate(code_lists)
    order = np.argsort(keys, kind="stable")
    keys, pickups = keys[order], _read_pickups(source, splits)[order]
    _refuse_repeats(keys, zones, source)

    seconds, codes = np.divmod(keys, len(zones))
    step = _find_step(seconds[np.append(True, seconds[1:] != seconds[:-1])], source.name)
    keys, places = np.unique(seconds // step * len(zones) + codes, return_inverse=True)
    steps, codes = np.divmod(keys, len(zones))
    return Counted(
        times=steps * step,
        zone_codes=codes.astype(np.int32),
        pickups=np.bincount(places, pickups).astype(np.int64),
        zones=zones,
        step_seconds=step,
        is_count_table=True,
        earliest=int(steps[0]) * step,
        latest=int(steps[-1]) * step,
        # A day with only blank counts is unknown, not zero.
        days_with_rows=np.unique(steps * step // DAY_SECONDS).astype("datetime64[D]"),
        rows_read=tally.rows[reasons.READ],
        set_aside=tally.set_aside,
    )


def check_length(tally: Tally, source: SourcePlan) -> None:
    if tally.rows[reasons.READ] > MAX_COUNT_ROWS:
        raise CabcastError(
            f"{source.name} has over {MAX_COUNT_ROWS:,} rows, which is the limit for one count "
            "table. Cut it into several, by month or by year."
        )


def _read_pickups(source: SourcePlan, splits: Sequence[Arrays]) -> np.ndarray:
    file = source.files[0]
    where = f"{source.name}, column {file.roles.count!r}"
    texts = np.concatenate([split["values"] for split in splits]).tolist()
    starts = np.cumsum([0, *(len(split["values"]) for split in splits)])
    codes = np.concatenate([s["value_codes"] + at for s, at in zip(splits, starts, strict=False)])
    column = text_to_arrow(texts)
    decimal = source.options.decimal or choose_decimal(column, [], file.layout.separator, where)
    numbers = parse_numbers(column, decimal)
    whole = np.round(numbers)
    faults = {
        "is not a number. Correct it": np.isnan(numbers),
        "is negative. Correct it": numbers < 0,
        "is not a whole number of pickups. Round it, or if its mark sets off thousands, "
        "give the other mark as --decimal": np.abs(numbers - whole) > 1e-6,
        f"is over the limit of {MAX_COUNT:,} pickups. Correct it": numbers > MAX_COUNT,
    }
    for verdict, has_fault in faults.items():
        if len(faulty := codes[has_fault[codes]]):
            raise CabcastError(f"{where}: {texts[faulty[0]]!r} {verdict}.")
    return whole[codes]


def _refuse_repeats(keys: np.ndarray, zones: tuple[str, ...], source: SourcePlan) -> None:
    """A repeat could be a second depot or a copy. Only the hour that a clock repeats adds up."""
    seconds, codes = np.divmod(keys[1:][keys[1:] == keys[:-1]], len(zones))
    for second, first in zip(*np.unique(seconds, return_index=True), strict=True):
        moment = dt.datetime(1970, 1, 1) + dt.timedelta(seconds=int(second))
        if source.timezone:
            local = moment.replace(tzinfo=ZoneInfo(source.timezone))
            if local.utcoffset() != local.replace(fold=1).utcoffset():
                continue
        raise CabcastError(
            f"{source.name} has more than one row for zone {zones[codes[first]]} at "
            f"{str(moment).removesuffix(' 00:00:00')}, and {len(seconds):,} such repeats in all. "
            "Add the rows up, or delete the copies."
        )


def _find_step(seconds: np.ndarray, name: str) -> int:
    """The length of a row's step, from the distinct times in order."""
    gaps = np.diff(seconds)
    if not len(gaps):
        return (
            math.lcm(math.gcd(int(seconds[0]), 3600), SLOT_SECONDS)
            if seconds[0] % DAY_SECONDS
            else DAY_SECONDS
        )
    dates = seconds.astype("datetime64[s]")
    is_monthly = np.all(dates == dates.astype("datetime64[M]"))
    if is_monthly or (len(gaps) > 1 and gaps.min() > 7 * DAY_SECONDS - 2 * 3600):
        raise explain_coarse_counts(name, f"every {round(gaps.min() / DAY_SECONDS)} days or more")
    if gaps.min() >= _SHORTEST_DAY:
        return DAY_SECONDS
    return math.lcm(math.gcd(int(np.gcd.reduce(gaps)), DAY_SECONDS), SLOT_SECONDS)
