"""A newly counted source, as the load that the store will know it by."""

import datetime as dt
from dataclasses import dataclass

import numpy as np
import xxhash

from cabcast.core.clock import DAY_SECONDS, span_month
from cabcast.core.counts import Counts
from cabcast.ingestion.merge.result import MergeResult
from cabcast.ingestion.strays import find_stray_days
from cabcast.store import spans
from cabcast.store.catalog import Load, Original, Span

STRAY = "far from the other rows' dates"


@dataclass(frozen=True)
class Arrival:
    service: str
    load: Load
    facts: Counts


def prepare_arrival(
    counted: MergeResult,
    *,
    service: str,
    source: str,
    month: str | None,
    originals: tuple[Original, ...],
    reading: str,
) -> Arrival:
    facts = counted.counts
    days = counted.days_with_rows.astype("datetime64[D]").view(np.int64)
    set_aside = dict(counted.set_aside)
    if month:
        covered = spans.clip(spans.span_days(days), span_month(month))
    else:
        facts, stray_days, stray_rows = _drop_strays(facts, counted.is_count_table)
        covered = _find_spans(counted, facts, np.setdiff1d(days, stray_days))
        if stray_rows:
            set_aside[STRAY] = stray_rows
    load = Load(
        id=_digest(counted),
        source=source,
        originals=originals,
        reading=reading,
        month=month,
        is_count_table=counted.is_count_table,
        step_seconds=counted.step_seconds,
        spans=tuple(covered),
        rows_read=counted.rows_read,
        set_aside={reason: rows for reason, rows in set_aside.items() if rows},
        loaded_at=dt.datetime.now(dt.UTC).replace(microsecond=0),
    )
    return Arrival(service, load, facts)


def _drop_strays(facts: Counts, is_count_table: bool) -> tuple[Counts, np.ndarray, int]:
    day_of_row = facts.times // DAY_SECONDS
    starts = np.flatnonzero(np.diff(day_of_row, prepend=day_of_row[0] - 1))
    lengths = np.diff(starts, append=len(facts))
    rows = lengths if is_count_table else np.add.reduceat(facts.pickups, starts)
    stray = find_stray_days(day_of_row[starts], rows)
    kept = facts.select(~stray.repeat(lengths)) if stray.any() else facts
    return kept, day_of_row[starts][stray], int(rows[stray].sum())


def _find_spans(counted: MergeResult, facts: Counts, days: np.ndarray) -> list[Span]:
    """From the first row to the last of each unbroken run of days."""
    last_moment = counted.latest + (counted.step_seconds if counted.is_count_table else 1)
    found = []
    for run in spans.span_days(days):
        first, after = np.searchsorted(facts.times, run)
        if first < after:
            found.append(
                (int(facts.times[first]), int(facts.times[after - 1]) + counted.step_seconds)
            )
    return spans.clip(found, (counted.earliest, last_moment))


def _digest(counted: MergeResult) -> str:
    """Equal for the same rows in any format, order or compression."""
    counts = counted.counts
    digest = xxhash.xxh3_64(repr((counts.zones, counted.earliest, counted.latest)).encode())
    digest.update(repr((counted.rows_read, counted.step_seconds)).encode())
    for column in (counts.times, counts.zone_codes, counts.pickups):
        digest.update(np.ascontiguousarray(column).data)
    return digest.hexdigest()
