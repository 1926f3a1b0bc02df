"""A newly counted source, as the load that the store will know it by."""

import datetime as dt
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import xxhash

from cabcast.core.clock import DAY_SECONDS, SLOT_SECONDS, span_month
from cabcast.core.columns import Rows
from cabcast.core.counts import Counts
from cabcast.core.packing import PackedRows, join_packed
from cabcast.core.trips import Measures, SummedMonths
from cabcast.core.zone_ids import CITYWIDE, sort_zones
from cabcast.ingestion.merge.plan import SourcePlan
from cabcast.ingestion.merge.result import DepotTrips, MergeResult, TripLog
from cabcast.ingestion.staging import name_source
from cabcast.ingestion.strays import find_stray_days
from cabcast.sources.zones.spelling import unify_case
from cabcast.store import spans
from cabcast.store.catalog import FeedKind, Load, Original, Span
from cabcast.tables import ReadOptions

STRAY = "far from the other rows' dates"


@dataclass(frozen=True)
class Arrival:
    """A trip log has `log`, a summed source `sums`, and a count table neither."""

    load: Load
    options: ReadOptions
    zones: tuple[str, ...]  # those with counts
    facts: Counts  # of a summed source, the whole city's
    log: TripLog | None
    trips: DepotTrips | None  # those of the log that count
    sums: SummedMonths | None
    blanks: Counts | None
    is_step_evident: bool

    @property
    def is_long_log(self) -> bool:
        """Whether it is summed for its size alone."""
        return bool(self.sums and not self.load.month)

    @property
    def kind(self) -> FeedKind:
        if not self.load.is_count_table:
            return "trips"
        return "citywide counts" if self.zones == (CITYWIDE,) else "counts"


def prepare_arrival(
    counted: MergeResult,
    plan: SourcePlan,
    originals: tuple[Original, ...],
    number: int,
    known_zones: Sequence[str],
) -> Arrival:
    days = counted.days_with_rows.astype("datetime64[D]").view(np.int64)
    set_aside, facts = dict(counted.set_aside), counted.counts
    if plan.month:
        covered = spans.clip(spans.span_days(days), span_month(plan.month))
    else:
        facts, stray_days, set_aside[STRAY] = _drop_strays(facts, counted.is_count_table)
        last = counted.latest + (counted.step_seconds if counted.is_count_table else 1)
        runs = find_spans(facts, np.setdiff1d(days, stray_days), counted.step_seconds)
        covered = spans.clip(runs, (counted.earliest, last))
    load = Load(
        id=_digest(counted),
        source=name_source(plan),
        originals=originals,
        reading=describe_reading(plan.options),
        month=plan.month,
        is_count_table=counted.is_count_table,
        step_seconds=counted.step_seconds,
        spans=tuple(covered),
        rows_read=counted.rows_read,
        set_aside={reason: rows for reason, rows in set_aside.items() if rows},
        loaded_at=dt.datetime.now(dt.UTC).replace(microsecond=0),
        number=number,
    )

    zones = unify_case((counted.sums or facts).zones, known_zones)
    known = [*known_zones, *zones]

    def respell(rows: Rows) -> Rows:
        return rows.rename_zones(unify_case(rows.zones, known))

    def read_month(days: list[PackedRows]) -> Measures:
        measures = respell(join_packed(days, Measures))
        if not set_aside.get(STRAY):
            return measures
        return measures.select(spans.contain(spans.round_to_days(covered), measures.times))

    trips, sums = None, None
    if counted.log:
        trips = counted.log.unpack()
        trips = respell(trips.select(spans.contain(spans.round_to_days(covered), trips.times)))
    if counted.sums:
        # The last month takes the drop-offs that follow its end.
        held = spans.list_months(covered)
        months: dict[str, list[PackedRows]] = defaultdict(list)
        for name, packed in counted.sums.months.items():
            months[min(name, held[-1])] += packed
        readers = {name: partial(read_month, months[name]) for name in held if name in months}
        sums = SummedMonths(readers, respell(counted.sums.routes))
    elif sort_zones(zones) != facts.zones:
        facts = respell(facts).sum_by(SLOT_SECONDS)
    blanks = respell(counted.blanks) if counted.blanks else None
    return Arrival(
        load,
        plan.options,
        sort_zones(zones),
        facts,
        counted.log,
        trips,
        sums,
        blanks,
        counted.is_step_evident,
    )


def describe_reading(options: ReadOptions) -> str:
    return " ".join(f"{option}={value}" for option, value in vars(options).items() if value)


def find_spans(facts: Counts, days: np.ndarray, step_seconds: int) -> list[Span]:
    """From the first row to the last of each unbroken run of days."""
    found = []
    for run in spans.span_days(days):
        first, after = np.searchsorted(facts.times, run)
        if first < after:
            last = int(facts.times[after - 1]) // step_seconds * step_seconds
            found.append((int(facts.times[first]), last + step_seconds))
    return found


def _drop_strays(facts: Counts, is_count_table: bool) -> tuple[Counts, np.ndarray, int]:
    day_of_row = facts.times // DAY_SECONDS
    starts = np.flatnonzero(np.diff(day_of_row, prepend=day_of_row[0] - 1))
    lengths = np.diff(starts, append=len(facts))
    rows = lengths if is_count_table else np.add.reduceat(facts.pickups, starts)
    stray = find_stray_days(day_of_row[starts], rows)
    kept = facts.select(~stray.repeat(lengths)) if stray.any() else facts
    return kept, day_of_row[starts][stray], int(rows[stray].sum())


def _digest(counted: MergeResult) -> str:
    """Equal for the same counts in any format, order or compression."""
    checksum = counted.sums.checksum if counted.sums else counted.counts.take_checksum()
    extent = counted.earliest, counted.latest, counted.rows_read, counted.step_seconds
    return xxhash.xxh3_64_hexdigest(repr((checksum, extent)).encode())
