"""The map and the reduce for count tables: each row is the pickups of one zone in one step."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from cabcast.core.clock import DAY_SECONDS, SLOT_SECONDS, find_resolution
from cabcast.core.columns import list_distinct
from cabcast.core.counts import BLANK, Counts
from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_COUNT, MAX_COUNT_ROWS, MAX_ZONES
from cabcast.core.packing import pack, unpack
from cabcast.core.serialization import Arrays
from cabcast.core.zone_ids import CITYWIDE
from cabcast.ingestion.merge import tally as reasons
from cabcast.ingestion.merge.doubles import find_summary, refuse_repeats
from cabcast.ingestion.merge.plan import FilePlan, SourcePlan
from cabcast.ingestion.merge.result import MergeResult
from cabcast.ingestion.merge.rows import read_rows, set_aside, to_local_clock, unite_zones
from cabcast.ingestion.merge.tally import Tally
from cabcast.sources.trips.columns import explain_coarse_counts
from cabcast.sources.zones.codes import MISSING, UNKNOWN, ZoneCodes
from cabcast.tables.arrow import factorize
from cabcast.tables.numbers import choose_decimal, parse_numbers
from cabcast.tables.roles import DATE
from cabcast.tables.text import TOTALS, is_blank
from cabcast.tables.times import UNREADABLE, Times

_SHORTEST_DAY = 23 * 3600
_NOT_ZONED = np.iinfo(np.int32).min


def gather_counts(source: SourcePlan, file: FilePlan, part: range | None, tally: Tally) -> Arrays:
    """The rows that count. Their values stay text: the whole file decides how to read them."""
    zones = ZoneCodes(source.is_tlc, f"{file.layout.name}, column {file.roles.zone!r}")
    values: dict[str, int] = {}
    is_total: list[bool] = []
    pieces = defaultdict(list)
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
        pieces["offsets"].append(
            np.where(is_zoned, times.offsets, _NOT_ZONED)[counts].astype(np.int32)
        )
        pieces["seconds"].append(times.seconds[counts])
        pieces["zone_codes"].append(zone_codes[counts])
        pieces["value_codes"].append(value_codes[counts])
    arrays = {name: np.concatenate(parts) for name, parts in pieces.items()}
    values_seen = np.array(list(values), str)
    return arrays and {
        "rows": np.asarray(pack(arrays)),
        "zones": zones.list_used(arrays["zone_codes"]),
        "values": values_seen,
    }


def add_counts(source: SourcePlan, splits: Sequence[Arrays], tally: Tally) -> MergeResult:
    _check_length(tally, source)
    splits = [split | unpack(split["rows"].data, Arrays) for split in splits if "rows" in split]
    zones, code_lists = unite_zones(splits, source.name)
    seconds, codes = _read_seconds(source, splits), np.concatenate(code_lists)
    rows = Counts(zones, codes.astype(np.int32), seconds, _read_pickups(source, splits))
    del splits, code_lists
    rows = rows.select(np.argsort(seconds * MAX_ZONES + codes, kind="stable"))
    del seconds, codes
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
    return MergeResult(
        counts=counts.drop_unused_zones(),
        step_seconds=step,
        is_count_table=True,
        earliest=int(counts.times[0]),
        latest=int(counts.times[-1]),
        # A day with only blank counts is unknown, not zero.
        days_with_rows=np.array(list_distinct(counts.times // DAY_SECONDS), "datetime64[D]"),
        rows_read=tally.rows[reasons.READ],
        set_aside=tally.set_aside,
        blanks=blanks.drop_unused_zones(),
        is_step_evident=is_evident,
    )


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
