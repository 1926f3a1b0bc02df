"""The stored trips of a file's span that it lacks. Only --replace withdraws them."""

from collections.abc import Sequence

import numpy as np

from cabcast.core.clock import HOUR_SECONDS, SLOT_SECONDS
from cabcast.core.limits import MIN_SAMPLE_ROWS
from cabcast.ingestion.matching.overlap import Overlap
from cabcast.store import spans
from cabcast.store.catalog import Span
from cabcast.store.record_files import is_within


def select_lacking(overlap: Overlap, held: Sequence[Span]) -> str:
    """A query for their records. The span is the days with rows, from the first to the last row."""
    ours, theirs = overlap.ours, overlap.theirs
    is_spanned = f"withdrawn_by IS NULL AND {is_within(spans.round_to_days(held))}"
    # An edition of the whole may have lost its first or last trips. A window that rolls has not.
    margins = (ours.times[0] - theirs.times[0], theirs.times[1] - ours.times[1])
    most = min(HOUR_SECONDS, (ours.times[1] - ours.times[0]) // 10)
    if not all(0 <= margin <= most for margin in margins):
        is_spanned += (
            f" AND time + is_coarse::INT * step_seconds >= {ours.times[0]} AND time < {held[-1][1]}"
        )
        if ours.dropoff_times:
            first, last = ours.dropoff_times
            is_spanned += f" AND (dropoff_time BETWEEN {first} AND {last}) IS NOT false"
        is_spanned += f" AND time >= {_skip_late_trips(overlap, is_spanned)}"
    stays = "key NOT IN (SELECT withdrawn_key FROM withdrawn)"
    return f"{overlap.unpaired_theirs} AND {is_spanned} AND {stays}"


def _skip_late_trips(overlap: Overlap, is_spanned: str) -> int:
    """The time from which a file has its usual share of the stored trips.

    An export may start with a few trips of earlier days that arrived late. Those do not restate
    their days.
    """
    rows = overlap.database.run(f"""
        SELECT max(time), count(*), count(old_key) FROM near LEFT JOIN pairs ON key = old_key
        WHERE feed = {overlap.feed.number} AND {is_spanned}
        GROUP BY time // {SLOT_SECONDS} ORDER BY 1""")
    times, stored, held = np.array(rows).reshape(-1, 3).T
    surplus = np.cumsum(held * 2 * stored.sum() / max(held.sum(), 1) - stored)
    if held.any() and surplus.min() < -MIN_SAMPLE_ROWS:
        return int(times[surplus.argmin()]) + 1
    return overlap.theirs.times[0]
