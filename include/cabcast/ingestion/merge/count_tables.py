"""The map and the reduce for count tables: each row is the pickups of one zone in one step."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from cabcast.core.clock import DAY_SECONDS, SLOT_SECONDS, find_resolution
from cabcast.core.columns import concatenate
from cabcast.core.counts import BLANK, Cells, Counts, concatenate_counts
from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_COUNT, MAX_COUNT_ROWS, MAX_ZONES
from cabcast.core.wording import option
from cabcast.core.zone_ids import CITYWIDE
from cabcast.filesystem import Location
from cabcast.ingestion.merge import handover
from cabcast.ingestion.merge import tally as reasons
from cabcast.ingestion.merge.doubles import find_summary, refuse_repeats
from cabcast.ingestion.merge.plan import FilePlan, SourcePlan
from cabcast.ingestion.merge.result import MergeResult
from cabcast.ingestion.merge.rows import read_rows, set_aside, to_local_clock
from cabcast.ingestion.merge.tally import Tally
from cabcast.sources.trips.columns import explain_coarse_counts
from cabcast.sources.zones.codes import MISSING, UNKNOWN, ZoneCodes, check_zone_count
from cabcast.tables.arrow import factorize
from cabcast.tables.numbers import choose_decimal, parse_numbers
from cabcast.tables.roles import DATE
from cabcast.tables.text import TOTALS, is_blank
from cabcast.tables.times import UNREADABLE, Times

_SHORTEST_DAY = 23 * 3600
_NOT_ZONED = np.iinfo(np.int32).min


@dataclass(frozen=True)
class WrittenRows(Cells):
    offsets: np.ndarray  # from UTC, or _NOT_ZONED
    value_places: np.ndarray


@dataclass(frozen=True)
class MappedCounts:
    """The values stay text: the whole file decides how to read them."""

    url: str | None  # of the rows that count
    values: list[str]


def map_counts(
    source: SourcePlan, file: FilePlan, part: range | None, tally: Tally, target: Location
) -> MappedCounts:
    rows, values = read_count_rows(source, file, part, tally)
    return MappedCounts(handover.save_rows(target, rows) if rows else None, values)


def reduce_counts(
    source: SourcePlan, splits: Sequence[MappedCounts], tally: Tally, target: Location
) -> MergeResult:
    parts = [(handover.load_rows(s.url, WrittenRows), s.values) for s in splits if s.url]
    counted, cells = settle_counts(source, parts, tally)
    return replace(counted, url=handover.save_rows(target, cells))


def read_count_rows(
    source: SourcePlan, file: FilePlan, part: range | None, tally: Tally
) -> tuple[WrittenRows | None, list[str]]:
    """The rows that count, and the texts of their values."""
    zones = ZoneCodes(source.is_tlc, f"{file.layout.name}, column {file.roles.zone!r}")
    values: dict[str, int] = {}
    is_total: list[bool] = []
    pieces = []
    for times, columns in read_rows(source, file, part, tally):
        _check_length(tally, source)
        if file.roles.zone:
            zone_codes = zones.encode(columns[file.roles.zone])
        else:
            zone_codes = zones.encode_texts([CITYWIDE]).repeat(len(times.seconds))
        is_total += [bool(TOTALS.fullmatch(zone)) for zone in zones.zones[len(is_total) :]]
        zone_codes[np.isin(zone_codes, np.flatnonzero(is_total))] = UNKNOWN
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
        offsets = np.where(is_zoned, times.offsets, _NOT_ZONED).astype(np.int32)
        rows = WrittenRows(tuple(zones.zones), zone_codes, times.seconds, offsets, value_codes)
        pieces.append(rows.select(counts))
    return concatenate(pieces) if any(pieces) else None, list(values)


def settle_counts(
    source: SourcePlan, parts: Sequence[tuple[WrittenRows, list[str]]], tally: Tally
) -> tuple[MergeResult, Counts]:
    """With the table's cells, blank ones too."""
    _check_length(tally, source)
    rows = _gather_rows(source, parts)
    refuse_repeats(rows, source)
    moments = rows.times[np.append(True, rows.times[1:] != rows.times[:-1])]
    step = _find_step(moments, source)
    roles = source.files[0].roles
    is_named_daily = DATE.match([roles.time]) and not roles.clock
    is_dated = (len(moments) > 1 or is_named_daily) and not np.any(moments % DAY_SECONDS)
    is_evident = bool(is_dated or np.count_nonzero(np.diff(moments // step) == 1) >= 2)
    is_summary = rows.zone_codes == find_summary(rows)
    tally.rows[reasons.SUMMARY] = int((is_summary & (rows.pickups != BLANK)).sum())
    counts, blanks = (
        rows.select(chosen & ~is_summary).sum_by(step if is_evident else SLOT_SECONDS)
        for chosen in (rows.pickups != BLANK, rows.pickups == BLANK)
    )
    blanks = replace(blanks, pickups=np.full(len(blanks), BLANK))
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
    return counted, concatenate_counts([counts, blanks])


def _gather_rows(source: SourcePlan, splits: Sequence[tuple[WrittenRows, list[str]]]) -> Counts:
    """In order of time and zone."""
    texts: list[str] = []
    parts = []
    for part, values in splits:
        parts.append(replace(part, value_places=part.value_places + len(texts)))
        texts += values
    written = concatenate(parts).drop_unused_zones()
    check_zone_count(len(written.zones), source.name)
    seconds = written.times
    if np.any(seconds % DAY_SECONDS):  # A date is the same date in any time zone.
        times = Times(seconds, written.offsets != _NOT_ZONED, written.offsets)
        roles = source.files[0].roles
        seconds = to_local_clock(times, source, roles.clock or roles.time)
    pickups = _read_pickups(source, texts, written.value_places)
    rows = Counts(written.zones, written.zone_codes, seconds, pickups)
    return rows.select(np.argsort(seconds * MAX_ZONES + rows.zone_codes, kind="stable"))


def _check_length(tally: Tally, source: SourcePlan) -> None:
    if tally.rows[reasons.READ] > MAX_COUNT_ROWS:
        raise CabcastError(
            f"{source.name} has over {MAX_COUNT_ROWS:,} rows, which is the limit for one count "
            "table. Cut it into several, by month or by year."
        )


def _read_pickups(source: SourcePlan, texts: list[str], codes: np.ndarray) -> np.ndarray:
    file = source.files[0]
    where = f"{source.name}, column {file.roles.count!r}"
    column = pa.array(texts, pa.string())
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
        if len(faulty := codes[has_fault[codes]]):
            raise CabcastError(f"{where}: {texts[faulty[0]]!r} {verdict}.")
    return np.nan_to_num(whole, nan=BLANK).clip(BLANK, MAX_COUNT).astype(np.int64)[codes]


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
