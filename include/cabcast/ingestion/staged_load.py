"""A newly counted source, as the load that the store will know it by."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cabcast.core.clock import DAY_SECONDS, span_month
from cabcast.core.counts import BLANK, Counts
from cabcast.core.limits import MAX_FORECAST_DAYS
from cabcast.core.zone_ids import CITYWIDE, sort_zones
from cabcast.ingestion.merge.count_tables import sum_cells
from cabcast.ingestion.merge.handover import MergeResult, load_rows
from cabcast.ingestion.merge.plan import SourcePlan
from cabcast.sources.zones.codes import unify_spelling
from cabcast.store import spans
from cabcast.store.catalog import NEVER, Answer, FeedKind, Load, Span
from cabcast.tables import ReadOptions

STRAY = "far from the other rows' dates"
# A few days are strays if they lie more than so many days from the others, and have less than this
# share of a typical day's rows. The farther off they are, the more rows they may have.
_THIN_BEYOND = ((365, np.inf), (30, 0.5), (7, 0.1))
_MAX_STRAY_DAYS, _MAX_STRAY_SHARE, _FEW_ROWS = 3, 0.05, 2
_SCATTER_RATIO = 100  # any number of days are strays if a typical day has so many times their rows


@dataclass(frozen=True)
class StagedLoad:
    load: Load
    plan: SourcePlan
    counted: MergeResult
    answer: Answer | None  # the user's --add or --replace
    zones: tuple[str, ...]  # those with counts, spelt as in the store
    totals: Counts  # the whole city's, without the strays
    cells: Counts | None  # of a count table
    past_until: int  # the end of the rows that are neither strays nor in the future

    @property
    def kind(self) -> FeedKind:
        if not self.load.is_count_table:
            return "trips"
        return "citywide counts" if self.zones == (CITYWIDE,) else "counts"

    def settle_cells(self, known_zones: Sequence[str]) -> tuple[Counts, int]:
        """A count table's cells, by the load's step and the store's zones, and `known_until`.

        A cell in the future is no count until a later table is known past it. One that is still
        filling is known up to the present.
        """
        cells, step_seconds = self.cells, self.load.step_seconds
        assert cells
        zones = tuple(unify_spelling(cells.zones, [*known_zones, *self.zones]))
        if zones != cells.zones or not self.counted.is_step_evident:
            cells = sum_cells(replace(cells, zones=zones).recode(sort_zones(zones)), step_seconds)
        begun = cells.times[cells.times < self.past_until]
        end = int(begun.max()) + step_seconds if len(begun) else NEVER
        return cells, min(end, self.plan.now + 1)


def stage_load(
    counted: MergeResult,
    plan: SourcePlan,
    answer: Answer | None,
    number: int,
    known_zones: Sequence[str],
    cells: Counts | None = None,
) -> StagedLoad:
    """A count table's `cells` are read from the job's file, unless they are at hand."""
    days = counted.days_with_rows.view(np.int64)
    set_aside, totals = dict(counted.set_aside), counted.totals
    if plan.is_count_table and not cells:
        cells = load_rows(counted.url, Counts)
    past_until, stray_days = plan.now + 1, days[:0]
    if plan.month:
        covered = spans.clip(spans.span_days(days), span_month(plan.month))
    else:
        stray_days, set_aside[STRAY], past_until = _find_strays(totals, cells, plan)
        totals = totals.select(~np.isin(totals.times // DAY_SECONDS, stray_days))
        last = counted.latest + (counted.step_seconds if cells else 1)
        runs = find_spans(totals, np.setdiff1d(days, stray_days), counted.step_seconds)
        covered = spans.clip(runs, (counted.earliest, last))
    load = Load(
        id=plan.load_id,
        source=plan.stored_name,
        originals=plan.originals,
        reading=describe_reading(plan.options),
        month=plan.month,
        is_count_table=plan.is_count_table,
        step_seconds=counted.step_seconds,
        spans=tuple(covered),
        rows_read=counted.rows_read,
        set_aside={reason: rows for reason, rows in set_aside.items() if rows},
        loaded_at=dt.datetime.now(dt.UTC).replace(microsecond=0),
        number=number,
    )
    if cells:
        # Blanks need no record after the last count, or in a month with none: those are unknown.
        end = max((end for _, end in spans.round_to_days(covered)), default=0)
        months = spans.until(spans.unite(map(span_month, spans.list_months(covered))), end)
        is_stray = np.isin(cells.times // DAY_SECONDS, stray_days)
        cells = cells.select(spans.contain(months, cells.times) & ~is_stray)
    zones = sort_zones(unify_spelling(counted.zones, known_zones))
    return StagedLoad(load, plan, counted, answer, zones, totals, cells, past_until)


def describe_reading(options: ReadOptions) -> str:
    return " ".join(f"{option}={value}" for option, value in vars(options).items() if value)


def find_spans(totals: Counts, days: np.ndarray, step_seconds: int) -> list[Span]:
    """From the first row to the last of each unbroken run of days."""
    found = []
    for run in spans.span_days(days):
        first, after = np.searchsorted(totals.times, run)
        if first < after:
            last = int(totals.times[after - 1]) // step_seconds * step_seconds
            found.append((int(totals.times[first]), last + step_seconds))
    return found


def find_stray_days(days: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Which of the ascending day numbers are strays, given how many rows each has."""
    stray, sizes = np.zeros(len(days), bool), np.sort(rows)
    # The typical day is that of the median row, which strays cannot drag down.
    typical = sizes[np.searchsorted(sizes.cumsum(), sizes.sum() / 2)]
    most_rows = max(_MAX_STRAY_SHARE * rows.sum(), _FEW_ROWS)
    for gap_days, thin_share in _THIN_BEYOND:
        left = np.flatnonzero(~stray)
        groups = np.split(left, np.flatnonzero(np.diff(days[left]) > gap_days) + 1)
        largest = max(rows[group].sum() for group in groups)
        for group in groups:
            total, busiest = rows[group].sum(), rows[group].max()
            is_small = len(group) <= _MAX_STRAY_DAYS and total <= most_rows and total < largest
            is_scatter = busiest * _SCATTER_RATIO < typical and total <= most_rows
            stray[group] = (is_small and busiest < thin_share * typical) or is_scatter
    return stray


def _find_strays(
    totals: Counts, cells: Counts | None, plan: SourcePlan
) -> tuple[np.ndarray, int, int]:
    """The days far from the rest (a wrong clock, a typo), their rows, and `past_until`.

    Bookings are few and far apart, so a row that may be one is no stray.
    """
    if cells:
        counted = cells.times[cells.pickups != BLANK]
        days, rows = np.unique(counted // DAY_SECONDS, return_counts=True)
    else:
        daily = totals.sum_by(DAY_SECONDS)
        days, rows = daily.times // DAY_SECONDS, daily.pickups
    today, roles = plan.now // DAY_SECONDS, plan.files[0].roles
    is_stray, is_past = days > today + MAX_FORECAST_DAYS, days <= today
    if is_past.any():
        is_stray[is_past] = find_stray_days(days[is_past], rows[is_past])
    last_day = days[is_past & ~is_stray].max(initial=today if not is_past.any() else days[0])
    if roles.status or roles.booked:
        is_stray[is_past] &= days[is_past] < last_day
    past_until = min(plan.now + 1, int(last_day + 1) * DAY_SECONDS)
    is_stray &= not is_stray.all()
    return days[is_stray], int(rows[is_stray].sum()), past_until
