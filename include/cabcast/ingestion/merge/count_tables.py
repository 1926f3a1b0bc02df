"""The map and the reduce for count tables: each row is the pickups of one zone in one step."""

import datetime as dt
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from cabcast.core.clock import DAY_SECONDS, SLOT_SECONDS, find_resolution
from cabcast.core.counts import Counts
from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_COUNT, MAX_COUNT_ROWS, MAX_ZONES
from cabcast.core.serialization import Arrays
from cabcast.core.zone_ids import CITYWIDE
from cabcast.ingestion.merge import tally as reasons
from cabcast.ingestion.merge.plan import FilePlan, SourcePlan
from cabcast.ingestion.merge.result import MergeResult
from cabcast.ingestion.merge.rows import read_rows, set_aside, to_local_clock, unite_zones
from cabcast.ingestion.merge.tally import Tally
from cabcast.sources.trips.columns import explain_coarse_counts
from cabcast.sources.zones.codes import MISSING, UNKNOWN, ZoneCodes
from cabcast.tables.arrow import factorize
from cabcast.tables.numbers import choose_decimal, parse_numbers
from cabcast.tables.roles import DATE
from cabcast.tables.text import TOTALS, is_blank, list_columns
from cabcast.tables.times import UNREADABLE, Times

_BLANK = -1
_TELLING_SUMS = 3
_SUMMARY_NAME = re.compile(r"(?i)\b(all|totals?|sum|overall|citywide)\b")
_LATEST_CLOCK_CHANGE_HOUR = 3
_SHORTEST_DAY = 23 * 3600
_NOT_ZONED = np.iinfo(np.int32).min


def gather_counts(source: SourcePlan, file: FilePlan, part: range | None, tally: Tally) -> Arrays:
    """The rows that count. Their values stay text: the whole file decides how to read them."""
    zones = ZoneCodes(source.is_tlc, f"{file.layout.name}, column {file.roles.zone!r}")
    values: dict[str, int] = {}
    pieces = defaultdict(list)
    for times, columns in read_rows(source, file, part, tally):
        _check_length(tally, source)
        if file.roles.zone:
            zone_codes = zones.encode(columns[file.roles.zone])
        else:
            zone_codes = zones.encode_texts([CITYWIDE]).repeat(len(times.seconds))
        sums = [code for code, zone in enumerate(zones.zones) if TOTALS.fullmatch(zone)]
        zone_codes[np.isin(zone_codes, sums)] = UNKNOWN
        codes, texts = factorize(columns[str(file.roles.count)])
        known = [
            values.setdefault("" if is_blank(text) else text[:40], len(values)) for text in texts
        ]
        value_codes = np.array(known, np.int32)[codes]
        counts = (times.seconds != UNREADABLE) & (zone_codes >= 0)
        faults = {
            reasons.NO_ZONE: zone_codes[~counts] == MISSING,
            reasons.UNKNOWN_ZONE: zone_codes[~counts] == UNKNOWN,
        }
        set_aside(tally, times.seconds[~counts], faults)
        tally.rows[reasons.NO_COUNT] += int((value_codes[counts] == values.get("", -1)).sum())
        is_zoned = np.zeros(len(counts), bool) if times.is_zoned is None else times.is_zoned
        pieces["offsets"].append(
            np.where(is_zoned, times.offsets, _NOT_ZONED)[counts].astype(np.int32)
        )
        pieces["seconds"].append(times.seconds[counts])
        pieces["zone_codes"].append(zone_codes[counts])
        pieces["value_codes"].append(value_codes[counts])
    arrays = {name: np.concatenate(parts) for name, parts in pieces.items()}
    values_seen = np.array(list(values), str)
    return arrays and arrays | {
        "zones": zones.list_used(arrays["zone_codes"]),
        "values": values_seen,
    }


def add_counts(source: SourcePlan, splits: Sequence[Arrays], tally: Tally) -> MergeResult:
    _check_length(tally, source)
    splits = [split for split in splits if "seconds" in split]
    zones, code_lists = unite_zones(splits, source.name)
    seconds, codes = _read_seconds(source, splits), np.concatenate(code_lists)
    rows = Counts(zones, codes.astype(np.int32), seconds, _read_pickups(source, splits))
    rows = rows.select(np.argsort(seconds * MAX_ZONES + codes, kind="stable"))
    _refuse_repeats(rows, source)
    moments = rows.times[np.append(True, rows.times[1:] != rows.times[:-1])]
    step = _find_step(moments, source)
    roles = source.files[0].roles
    is_named_daily = DATE.match([roles.time]) and not roles.clock
    is_dated = (len(moments) > 1 or is_named_daily) and not np.any(moments % DAY_SECONDS)
    is_evident = bool(is_dated or np.count_nonzero(np.diff(moments // step) == 1) >= 2)
    is_summary = rows.zone_codes == _find_summary(rows)
    tally.rows[reasons.SUMMARY] = int((is_summary & (rows.pickups != _BLANK)).sum())
    counts, blanks = (
        rows.select(chosen & ~is_summary).sum_by(step if is_evident else SLOT_SECONDS)
        for chosen in (rows.pickups != _BLANK, rows.pickups == _BLANK)
    )
    return MergeResult(
        counts=counts.drop_unused_zones(),
        step_seconds=step,
        is_count_table=True,
        earliest=int(counts.times[0]),
        latest=int(counts.times[-1]),
        # A day with only blank counts is unknown, not zero.
        days_with_rows=np.unique(counts.times // DAY_SECONDS).astype("datetime64[D]"),
        rows_read=tally.rows[reasons.READ],
        set_aside=tally.set_aside,
        blanks=blanks.drop_unused_zones(),
        is_step_evident=is_evident,
    )


def _find_summary(rows: Counts) -> int:
    """The code of a "zone" that is the sum of the others wherever none is blank, or else -1."""
    rows = rows.select(~np.isin(rows.times, rows.times[rows.pickups == _BLANK]))
    if not rows.pickups.any():
        return -1
    code = int(np.bincount(rows.zone_codes, rows.pickups).argmax())
    own, everyone = rows.select(rows.zone_codes == code).sum_zones(1), rows.sum_zones(1)
    if not np.array_equal(2 * own.pickups, everyone.pickups[np.isin(everyone.times, own.times)]):
        return -1
    # Among a few small numbers, or beside one other zone, it may be chance.
    is_telling = len(rows.zones) > 2 and len(np.unique(own.pickups)) >= _TELLING_SUMS
    return code if is_telling or _SUMMARY_NAME.search(rows.zones[code]) else -1


def _read_seconds(source: SourcePlan, splits: Sequence[Arrays]) -> np.ndarray:
    if not any(np.any(split["seconds"] % DAY_SECONDS) for split in splits):
        # A date is the same date in any time zone.
        return np.concatenate([split["seconds"] for split in splits])
    column = source.files[0].roles.clock or source.files[0].roles.time
    written = (Times(s["seconds"], s["offsets"] != _NOT_ZONED, s["offsets"]) for s in splits)
    return np.concatenate([to_local_clock(times, source, column) for times in written])


def _check_length(tally: Tally, source: SourcePlan) -> None:
    if tally.rows[reasons.READ] > MAX_COUNT_ROWS:
        raise CabcastError(
            f"{source.name} has over {MAX_COUNT_ROWS:,} rows, which is the limit for one count "
            "table. Cut it into several, by month or by year."
        )


def _read_pickups(source: SourcePlan, splits: Sequence[Arrays]) -> np.ndarray:
    file = source.files[0]
    where = f"{source.name}, column {file.roles.count!r}"
    texts = np.concatenate([split["values"] for split in splits]).tolist()
    starts = np.cumsum([0, *(len(split["values"]) for split in splits)]).tolist()
    codes = np.concatenate([s["value_codes"] + at for s, at in zip(splits, starts, strict=False)])
    column = pa.array(texts, pa.string())
    decimal = source.options.decimal or choose_decimal(column, [], file.layout.separator, where)
    numbers = parse_numbers(column, decimal)
    whole = np.round(numbers)
    faults = {
        "is not a number. Correct it": np.isnan(numbers) & (np.array(texts) != ""),
        "is negative. Correct it": numbers < 0,
        "is not a whole number of pickups. Round it, or if its mark sets off thousands, "
        "give the other mark as --decimal": np.abs(numbers - whole) > 1e-6,
        f"is over the limit of {MAX_COUNT:,} pickups. Correct it": numbers > MAX_COUNT,
    }
    for verdict, has_fault in faults.items():
        if len(faulty := codes[has_fault[codes]]):
            raise CabcastError(f"{where}: {texts[faulty[0]]!r} {verdict}.")
    return np.nan_to_num(whole, nan=_BLANK).clip(_BLANK, MAX_COUNT).astype(np.int64)[codes]


def _refuse_repeats(rows: Counts, source: SourcePlan) -> None:
    """A repeat could be a second depot or a copy. Only the hour that a clock repeats adds up."""
    is_repeat = (np.diff(rows.times) == 0) & (np.diff(rows.zone_codes) == 0)
    seconds, codes = rows.times[1:][is_repeat], rows.zone_codes[1:][is_repeat]
    for second, first in zip(*np.unique(seconds, return_index=True), strict=True):
        moment = dt.datetime(1970, 1, 1) + dt.timedelta(seconds=int(second))
        if source.timezone:
            local = moment.replace(tzinfo=ZoneInfo(source.timezone))
            if local.utcoffset() != local.replace(fold=1).utcoffset():
                continue
        raise CabcastError(
            f"{source.name} has more than one row for zone {rows.zones[codes[first]]} at "
            f"{str(moment).removesuffix(' 00:00:00')}, and {len(seconds):,} such repeats in all. "
            + _advise_on_repeats(seconds, source)
        )


def _advise_on_repeats(seconds: np.ndarray, source: SourcePlan) -> str:
    hours = np.unique(seconds // 3600)
    is_yearly = np.all(np.diff(hours) > 300 * 24) and np.all(
        hours % 24 <= _LATEST_CLOCK_CHANGE_HOUR
    )
    if is_yearly and np.any(seconds % DAY_SECONDS) and not source.timezone:
        return (
            "If the clocks went back in that hour, set the city's time zone, as in "
            "`cabcast configure --timezone Europe/Lisbon`, and the two rows add up."
        )
    file = source.files[0]
    others = [column for column in file.layout.columns if column not in file.roles.columns]
    if others and not file.roles.zone:
        return f"Name its column of zones ({list_columns(others)}) with --zone."
    return "Add the rows up, or delete the copies. If each row is one trip, use --kind trips."


def _find_step(seconds: np.ndarray, source: SourcePlan) -> int:
    """The length of a row's step, from the distinct times in order."""
    gaps = np.diff(seconds)
    if not len(gaps):
        is_date = seconds[0] % DAY_SECONDS == 0
        return DAY_SECONDS if is_date else math.lcm(math.gcd(seconds[0], 3600), SLOT_SECONDS)
    if not (source.options.value or source.options.kind) and find_resolution(gaps) % 60:
        raise CabcastError(
            f"{source.name} has times to the second, like trips, and a column "
            f"{source.files[0].roles.count!r}, like counts. If it does hold pickups, name it with "
            "--value. If each row is one trip, use --kind trips."
        )
    dates = seconds.astype("datetime64[s]")
    is_monthly = np.all(dates == dates.astype("datetime64[M]"))
    if is_monthly or (len(gaps) > 1 and gaps.min() > 7 * DAY_SECONDS - 2 * 3600):
        raise explain_coarse_counts(
            source.name, f"every {round(gaps.min() / DAY_SECONDS)} days or more"
        )
    if gaps.min() >= _SHORTEST_DAY:
        return DAY_SECONDS
    first_slot = seconds[0] // SLOT_SECONDS * SLOT_SECONDS
    is_stamped_late = seconds[0] % 3600 >= 3540  # an hour's row at 08:59
    step = math.gcd(find_resolution(gaps), 0 if is_stamped_late else first_slot)
    return math.lcm(step, SLOT_SECONDS)
