"""The map and the reduce for count tables: each row is the pickups of one zone in one step."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from cabcast.core.clock import DAY_SECONDS, HOUR_SECONDS, SLOT_SECONDS, find_resolution
from cabcast.core.columns import concatenate
from cabcast.core.counts import BLANK, Cells, Counts
from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_COUNT, MAX_COUNT_ROWS, MAX_ZONES
from cabcast.core.wording import option
from cabcast.core.zone_ids import CITYWIDE
from cabcast.filesystem import Location
from cabcast.ingestion.merge import tally as reasons
from cabcast.ingestion.merge.advice import advise_on_repeats
from cabcast.ingestion.merge.file_plan import FilePlan
from cabcast.ingestion.merge.handover import MapOutput, MergeResult, load_rows, save_rows
from cabcast.ingestion.merge.plan import SourcePlan
from cabcast.ingestion.merge.tally import Tally, check_tally, read_rows
from cabcast.sources.trips.columns import explain_coarse_counts
from cabcast.sources.zones.codes import MISSING, UNKNOWN, ZoneCodes, check_zone_count
from cabcast.store import spans
from cabcast.tables.arrow import factorize
from cabcast.tables.numbers import choose_decimal, parse_numbers
from cabcast.tables.roles import DATE
from cabcast.tables.text import TOTALS, is_blank
from cabcast.tables.times import UNREADABLE, Times

_SHORTEST_DAY = 23 * HOUR_SECONDS
_NOT_ZONED = np.iinfo(np.int32).min
_MIN_DISTINCT_SUMS = 3
_SUMMARY_NAME = re.compile(r"(?i)\b(all|totals?|sum|overall|citywide)\b")


@dataclass(frozen=True)
class WrittenRows(Cells):
    """Times and counts stay as they are written, since the whole file decides how to read them."""

    offsets: np.ndarray  # from UTC, or _NOT_ZONED
    value_indices: np.ndarray  # into the distinct texts of the counts


def map_counts(
    source: SourcePlan, file: FilePlan, part: range | None, target: Location
) -> MapOutput:
    tally = Tally()
    pieces, values = _read_rows(source, file, part, tally)
    return MapOutput(tally, save_rows(target, concatenate(pieces)) if any(pieces) else "", values)


def reduce_counts(
    source: SourcePlan, splits: Sequence[MapOutput], tally: Tally, target: Location
) -> MergeResult:
    pieces: list[WrittenRows] = []
    values: list[str] = []
    for split in (split for split in splits if split.url):
        rows = load_rows(split.url, WrittenRows)
        pieces.append(replace(rows, value_indices=rows.value_indices + len(values)))
        values += split.values
    counted, cells = _settle(source, _parse(source, pieces, values, tally), tally)
    return replace(counted, url=save_rows(target, cells))


def count_in_memory(source: SourcePlan) -> tuple[MergeResult, Counts]:
    """The map and the reduce of a DataFrame, with no engine and no files. Gives its cells too."""
    tally = Tally()
    pieces, values = _read_rows(source, source.files[0], None, tally)
    check_tally(tally, source)
    return _settle(source, _parse(source, pieces, values, tally), tally)


def sum_cells(cells: Counts, step_seconds: int) -> Counts:
    """The counts of each step and zone, followed by the cells that have a blank."""
    counts = cells.select(cells.pickups != BLANK).sum_by(step_seconds)
    blanks = cells.select(cells.pickups == BLANK).sum_by(step_seconds)
    return concatenate([counts, replace(blanks, pickups=np.full(len(blanks), BLANK))])


def _read_rows(
    source: SourcePlan, file: FilePlan, part: range | None, tally: Tally
) -> tuple[list[WrittenRows], list[str]]:
    """Each batch's rows that count, and the distinct texts of their counts."""
    zones = ZoneCodes(source.is_tlc, file.describe(file.roles.zone))
    values: dict[str, int] = {}
    is_total: list[bool] = []
    pieces = []
    for times, columns in read_rows(source, file, part, tally):
        _check_length(tally, source)
        if file.roles.zone:
            codes = zones.encode(columns[file.roles.zone])
        else:
            codes = zones.encode_texts([CITYWIDE]).repeat(len(times.seconds))
        is_total += [bool(TOTALS.fullmatch(zone)) for zone in zones.zones[len(is_total) :]]
        codes[np.isin(codes, np.flatnonzero(is_total))] = UNKNOWN
        rows, texts = factorize(columns[str(file.roles.count)])
        texts = ["" if is_blank(text) else text[:40] for text in texts]
        indices = np.array([values.setdefault(text, len(values)) for text in texts], np.int32)[rows]
        is_kept = (times.seconds != UNREADABLE) & (codes >= 0)
        faulty = codes[~is_kept]
        faults = {reasons.NO_ZONE: faulty == MISSING, reasons.UNKNOWN_ZONE: faulty == UNKNOWN}
        tally.reject(times.seconds[~is_kept], faults)
        tally.rows[reasons.NO_COUNT] += int((indices[is_kept] == values.get("", -1)).sum())
        is_zoned = np.zeros(len(codes), bool) if times.is_zoned is None else times.is_zoned
        offsets = np.where(is_zoned, times.offsets, _NOT_ZONED).astype(np.int32)
        written = WrittenRows(tuple(zones.zones), codes, times.seconds, offsets, indices)
        pieces.append(written.select(is_kept))
    return pieces, list(values)


def _parse(
    source: SourcePlan, pieces: list[WrittenRows], values: list[str], tally: Tally
) -> Counts:
    """The rows on the local clock and with numbers, in order of time and zone."""
    _check_length(tally, source)
    written, roles = concatenate(pieces).drop_unused_zones(), source.files[0].roles
    pieces.clear()  # to free their memory
    check_zone_count(len(written.zones), source.name)
    seconds = written.times
    if np.any(seconds % DAY_SECONDS):  # A date is the same date in any time zone.
        times = Times(seconds, written.offsets != _NOT_ZONED, written.offsets)
        seconds = source.to_local_clock(times, roles.clock or roles.time)
    pickups = _read_pickups(source, values, written.value_indices)
    rows = Counts(written.zones, written.zone_codes, seconds, pickups)
    return rows.select(np.argsort(seconds * MAX_ZONES + rows.zone_codes, kind="stable"))


def _settle(source: SourcePlan, rows: Counts, tally: Tally) -> tuple[MergeResult, Counts]:
    """Finds the table's step, and gives its cells, blank ones too."""
    _refuse_repeats(rows, source)
    moments = rows.times[np.append(True, rows.times[1:] != rows.times[:-1])]
    step, roles = _find_step(moments, source), source.files[0].roles
    is_named_daily = DATE.match([roles.time]) and not roles.clock
    is_dated = (len(moments) > 1 or is_named_daily) and not np.any(moments % DAY_SECONDS)
    is_evident = bool(is_dated or np.count_nonzero(np.diff(moments // step) == 1) >= 2)
    is_summary = rows.zone_codes == _find_summary(rows)
    tally.rows[reasons.SUMMARY] = int((is_summary & (rows.pickups != BLANK)).sum())
    cells = sum_cells(rows.select(~is_summary), step if is_evident else SLOT_SECONDS)
    counts = cells.select(cells.pickups != BLANK)
    totals = counts.sum_zones(SLOT_SECONDS)
    counted = MergeResult(
        totals=totals,
        zones=counts.drop_unused_zones().zones,
        step_seconds=step,
        earliest=int(totals.times[0]),
        latest=int(totals.times[-1]),
        # A day with only blank counts is unknown, not zero.
        days_with_rows=np.unique(totals.times // DAY_SECONDS).view("datetime64[D]"),
        rows_read=tally.rows[reasons.READ],
        set_aside=tally.set_aside,
        is_step_evident=is_evident,
    )
    return counted, cells


def _check_length(tally: Tally, source: SourcePlan) -> None:
    if tally.rows[reasons.READ] > MAX_COUNT_ROWS:
        raise CabcastError(
            f"{source.name} has over {MAX_COUNT_ROWS:,} rows, which is the limit for one count "
            "table. Cut it into several, by month or by year."
        )


def _read_pickups(source: SourcePlan, texts: list[str], indices: np.ndarray) -> np.ndarray:
    file, column = source.files[0], pa.array(texts, pa.string())
    where = f"{source.name}, column {file.roles.count!r}"
    decimal = source.options.decimal or choose_decimal(column, [], file.layout.separator, where)
    numbers = parse_numbers(column, decimal)
    whole = np.round(numbers)
    faults = {
        "is not a number. Correct it": np.isnan(numbers) & (np.array(texts) != ""),
        "is negative. Correct it": numbers < 0,
        "is not a whole number of pickups. Round it, or if its mark sets off thousands, give the "
        f"other mark as {option('decimal')}": np.abs(numbers - whole) > 1e-6,
        f"is over the limit of {MAX_COUNT:,} pickups. Correct it": numbers > MAX_COUNT,
    }
    for verdict, has_fault in faults.items():
        if len(faulty := indices[has_fault[indices]]):
            raise CabcastError(f"{where}: {texts[faulty[0]]!r} {verdict}.")
    return np.nan_to_num(whole, nan=BLANK).clip(BLANK, MAX_COUNT).astype(np.int64)[indices]


def _refuse_repeats(rows: Counts, source: SourcePlan) -> None:
    """A repeat could be a second depot or a copy. Only the hour that a clock repeats adds up."""
    is_repeat = (np.diff(rows.times) == 0) & (np.diff(rows.zone_codes) == 0)
    seconds, codes = rows.times[1:][is_repeat], rows.zone_codes[1:][is_repeat]
    for second, first in zip(*np.unique(seconds, return_index=True), strict=True):
        moment = spans.to_datetime(int(second))
        local = moment.replace(tzinfo=ZoneInfo(source.timezone or "UTC"))
        if local.utcoffset() == local.replace(fold=1).utcoffset():
            raise CabcastError(
                f"{source.name} has more than one row for zone {rows.zones[codes[first]]} at "
                f"{str(moment).removesuffix(' 00:00:00')}, and {len(seconds):,} such repeats in "
                f"all. {advise_on_repeats(source, seconds)}"
            )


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
            f"{option('value')}. If each row is one trip, use {option('kind', 'trips')}."
        )
    dates, days = seconds.astype("datetime64[s]"), round(gaps.min() / DAY_SECONDS)
    is_monthly = np.all(dates == dates.astype("datetime64[M]"))
    if is_monthly or (len(gaps) > 1 and gaps.min() > 7 * DAY_SECONDS - 2 * HOUR_SECONDS):
        raise explain_coarse_counts(source.name, f"every {days} days or more")
    if gaps.min() >= _SHORTEST_DAY:
        return DAY_SECONDS
    first_slot = seconds[0] // SLOT_SECONDS * SLOT_SECONDS
    is_stamped_late = seconds[0] % 3600 >= 3540  # an hour's row at 08:59
    step = math.gcd(find_resolution(gaps), 0 if is_stamped_late else first_slot)
    return math.lcm(step, SLOT_SECONDS)


def _find_summary(rows: Counts) -> int:
    """The code of a "zone" that is the sum of the others wherever none is blank, or else -1."""
    rows = rows.select(~np.isin(rows.times, rows.times[rows.pickups == BLANK]))
    if not rows.pickups.any():
        return -1
    code = int(np.bincount(rows.zone_codes, rows.pickups).argmax())
    own, everyone = rows.select(rows.zone_codes == code).sum_zones(1), rows.sum_zones(1)
    if not np.array_equal(2 * own.pickups, everyone.pickups[np.isin(everyone.times, own.times)]):
        return -1
    # Among a few small numbers, or beside one other zone, it may be chance.
    is_significant = len(rows.zones) > 2 and len(np.unique(own.pickups)) >= _MIN_DISTINCT_SUMS
    return code if is_significant or _SUMMARY_NAME.search(rows.zones[code]) else -1
