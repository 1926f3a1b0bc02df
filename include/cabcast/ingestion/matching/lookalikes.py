"""Rows that may be stored trips written another way. Only the user can say that they are."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from cabcast.core.clock import DAY_SECONDS, HOUR_SECONDS
from cabcast.core.limits import MIN_SAMPLE_ROWS
from cabcast.ingestion.matching.chance import measure_agreement, select_met
from cabcast.ingestion.matching.overlap import (
    DROPOFF_ZONE,
    DURATION,
    ID,
    LEAD,
    VEHICLE,
    ZONE,
    Overlap,
    RowComparison,
)
from cabcast.ingestion.matching.questions import Question

_CLOCK_HOURS = 14  # the farthest that a time zone lies from UTC
_PROBED_ROWS = 500


def find_lookalikes(overlap: Overlap) -> Iterator[Question]:
    """Each is sought among the rows that are still unpaired when it is asked for."""
    fields = overlap.shared_fields
    equal = RowComparison(fields)
    met = overlap.database.run(f"SELECT DISTINCT is_incoming FROM ({select_met(overlap, equal)})")
    if overlap.ids_apply and overlap.ours.has(ID) and overlap.theirs.has(ID):
        agreement = met[1:] and measure_agreement(overlap, equal)
        if agreement and agreement.is_significant and agreement.is_most:
            yield Question(
                "other ids", "they have other ids", overlap, partial(overlap.pair, equal)
            )
        return

    def without(*names: str) -> tuple[str, ...]:
        return tuple(field for field in fields if field not in names)

    if overlap.paired < overlap.ours.rows / 2:
        yield from _find_rounded(overlap, without(DURATION, LEAD))
        yield from _find_shifted(overlap, equal) if met[1:] else ()
    if not met[1:]:
        return
    edits = {
        "zones": RowComparison(without(ZONE, DROPOFF_ZONE)),
        "drop-off times or vehicles": RowComparison(without(DURATION, VEHICLE)),
        "pickup times": RowComparison(without(DURATION, LEAD), time="dropoff_time")
        if DURATION in fields
        else equal,
        "times": RowComparison(fields, step=DAY_SECONDS if DURATION in fields else HOUR_SECONDS),
    }
    for what, comparison in edits.items():
        if comparison != equal:
            agreement = measure_agreement(overlap, comparison)
            # An edition of the stored rows, in which nearly all that are lacking have come back.
            is_edition = overlap.paired > max(agreement.rows) and 2 * agreement.pairs > max(
                agreement.rows
            )
            is_many = agreement.pairs >= MIN_SAMPLE_ROWS
            if is_edition or (agreement.is_significant and is_many):
                yield Question(
                    "changed rows",
                    f"they have other {what}",
                    overlap,
                    partial(overlap.pair, comparison),
                )


def _find_rounded(overlap: Overlap, fields: tuple[str, ...]) -> Iterator[Question]:
    """The finer log's times, rounded down or to the nearest."""
    finer, step = sorted(overlap.resolutions)
    if finer < step and step >= 60:
        ways = [RowComparison(fields, step, rounding) for rounding in (0, step // 2)]
        agreement, best = max(
            ((measure_agreement(overlap, way), way) for way in ways), key=lambda each: each[0].pairs
        )
        if agreement.is_most and (agreement.is_significant or agreement.is_ambiguous):
            yield Question(
                "rounded times",
                "their times are rounded differently",
                overlap,
                partial(overlap.pair, best),
            )


def _find_shifted(overlap: Overlap, equal: RowComparison) -> Iterator[Question]:
    """The same rows on another clock, such as UTC's."""
    found = overlap.database.run(f"""
        SELECT hours FROM (
            SELECT {equal.describe(True)} {overlap.unpaired_ours}
            ORDER BY hash(key) LIMIT {_PROBED_ROWS}
        ) AS new
        CROSS JOIN range(-{_CLOCK_HOURS}, {_CLOCK_HOURS} + 1) AS clocks (hours)
        SEMI JOIN (SELECT {equal.describe(False)} {overlap.unpaired_theirs}) AS old
            ON old.moment = new.moment + hours * {HOUR_SECONDS} AND old.rest = new.rest
        GROUP BY hours HAVING count(*) >= {MIN_SAMPLE_ROWS}
        ORDER BY count(*) DESC, abs(hours), hours""")
    if found and (hours := found[0][0]):
        shifted = replace(equal, shift=hours * HOUR_SECONDS)
        agreement = measure_agreement(overlap, shifted)
        if agreement.is_significant and agreement.is_most:
            difference = f"their times differ by {abs(hours)} h, as on another clock"
            yield Question("another clock", difference, overlap, partial(overlap.pair, shifted))
