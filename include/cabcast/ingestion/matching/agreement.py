"""Whether rows with no id agree because they are the same trips, or only by chance."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from cabcast.core.clock import DAY_SECONDS, HOUR_SECONDS
from cabcast.core.limits import MIN_SAMPLE_ROWS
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

MAX_UTC_OFFSET_HOURS = 14
_SIGNIFICANCE = 1e-3
_SAMPLE_ROWS, _PROBED_ROWS = 1_000_000, 500
_COMMON_SHARE = 0.03  # if more of a log's rows have a twin, equal rows prove nothing


@dataclass(frozen=True)
class Agreement:
    """How the unpaired rows of two logs agree, in the time that both cover."""

    pairs: int = 0
    rows: tuple[int, int] = (0, 0)  # incoming and stored
    is_significant: bool = False
    is_ambiguous: bool = False  # so many different trips have equal rows that nothing can be told
    is_at_boundary: bool = False  # too few to be significant, but where two exports would overlap

    @property
    def is_most(self) -> bool:
        return 2 * self.pairs > min(self.rows)


def _select_met(overlap: Overlap, comparison: RowComparison) -> str:
    """Both logs' unpaired rows in the time that they share, with `is_incoming`."""
    ours, theirs, margin = overlap.ours, overlap.theirs, comparison.step - 1
    first = max(ours.times[0] + comparison.shift, theirs.times[0]) - margin
    last = min(ours.times[1] + comparison.shift, theirs.times[1]) + margin
    is_met = f"time + {{}} BETWEEN {first} AND {last}"
    if ours.dropoff_times and theirs.dropoff_times and not (margin or comparison.shift):
        # An export may be cut by the time at which trips end.
        firsts, lasts = zip(ours.dropoff_times, theirs.dropoff_times, strict=True)
        is_met += f" AND (dropoff_time BETWEEN {max(firsts)} AND {min(lasts)}) IS NOT false"
    return f"""
        SELECT {comparison.describe(True)}, true AS is_incoming, {ours.times[1]} - time AS to_end
        {overlap.unpaired_ours}
            AND {comparison.ours} AND {is_met.format(comparison.shift)}
        UNION ALL
        SELECT {comparison.describe(False)}, false, arrived_by - 1 - time
        {overlap.unpaired_theirs}
            AND {comparison.theirs} AND {is_met.format(0)}"""


def measure_agreement(overlap: Overlap, comparison: RowComparison) -> Agreement:
    pairs, ours, theirs, same_cells, cells, has_last_trip = overlap.database.read_row(f"""
        SELECT sum(least(ours, theirs)), coalesce(sum(ours), 0), coalesce(sum(theirs), 0),
            count_if(ours = theirs), least(count_if(ours > 0), count_if(theirs > 0)),
            bool_or(is_last AND ours * theirs > 0)
        FROM (
            SELECT count_if(is_incoming) AS ours, count_if(NOT is_incoming) AS theirs,
                min(to_end) <= 0 AS is_last
            FROM ({_select_met(overlap, comparison)}) GROUP BY moment, rest
        )""")
    if not pairs:
        return Agreement(rows=(ours, theirs))
    met, step = min(ours, theirs), max(comparison.step, min(overlap.resolutions))
    twin_share, chance, cell_size = _estimate_chance(overlap, comparison, step)
    # Rows that are paired already cannot be matched by chance.
    chance *= max(ours, theirs) / (max(ours, theirs) + overlap.paired)
    # In a dense log every row has an equal, but two Poisson counts of a cell are seldom equal.
    is_significant = _exceeds_chance(pairs, met, chance) or _exceeds_chance(
        same_cells, cells, min(chance, 0.3 / math.sqrt(cell_size))
    )
    if is_significant or overlap.has_other_ids:
        return Agreement(pairs, (ours, theirs), is_significant)
    if step == DAY_SECONDS or (step > 1 and twin_share > _COMMON_SHARE):
        return Agreement(pairs, (ours, theirs), is_ambiguous=True)
    # Two exports that overlap at all share the last trip of one of them.
    is_rare = chance * met < 1 if has_last_trip else chance * met < _COMMON_SHARE < pairs / met
    return Agreement(pairs, (ours, theirs), is_at_boundary=is_rare)


def find_lookalikes(overlap: Overlap) -> Iterator[tuple[str, str, RowComparison]]:
    """Rows that may be stored trips written another way, which only the user can confirm.

    Gives each question's name, how the rows differ, and the comparison that would pair them. Each
    is sought among the rows that the answers before it have left unpaired.
    """
    fields, equal = overlap.shared_fields, RowComparison(overlap.shared_fields)
    sides = f"SELECT DISTINCT is_incoming FROM ({_select_met(overlap, equal)})"
    do_meet = overlap.database.count(sides) == 2

    def without(*names: str) -> tuple[str, ...]:
        return tuple(field for field in fields if field not in names)

    def mostly_agree(comparison: RowComparison) -> bool:
        agreement = measure_agreement(overlap, comparison)
        return agreement.is_significant and agreement.is_most

    if overlap.ids_apply and overlap.ours.has(ID) and overlap.theirs.has(ID):
        if do_meet and mostly_agree(equal):
            yield "other ids", "they have other ids", equal
        return
    if overlap.paired < overlap.ours.rows / 2:
        if rounded := _find_rounding(overlap, without(DURATION, LEAD)):
            yield "rounded times", "their times are rounded differently", rounded
        hours = _find_shift(overlap, equal) if do_meet else 0
        shifted = replace(equal, shift=hours * HOUR_SECONDS)
        if hours and mostly_agree(shifted):
            difference = f"their times differ by {abs(hours)} h, as on another clock"
            yield "another clock", difference, shifted
    by_end = RowComparison(without(DURATION, LEAD), time="dropoff_time")
    edits = {
        "zones": RowComparison(without(ZONE, DROPOFF_ZONE)),
        "drop-off times or vehicles": RowComparison(without(DURATION, VEHICLE)),
        "pickup times": by_end if DURATION in fields else equal,
        "times": RowComparison(fields, step=DAY_SECONDS if DURATION in fields else HOUR_SECONDS),
    }
    for what, comparison in edits.items():
        if do_meet and comparison != equal:
            agreement = measure_agreement(overlap, comparison)
            # Most rows are paired already, and this would pair most of the others.
            is_edition = max(agreement.rows) < min(overlap.paired, 2 * agreement.pairs)
            if is_edition or (agreement.is_significant and agreement.pairs >= MIN_SAMPLE_ROWS):
                yield "changed rows", f"they have other {what}", comparison


def _find_rounding(overlap: Overlap, fields: tuple[str, ...]) -> RowComparison | None:
    """If one log's times are the other's, rounded down or to the nearest."""
    finer, step = sorted(overlap.resolutions)
    if finer == step or step < 60:
        return None
    ways = (RowComparison(fields, step, rounding) for rounding in (0, step // 2))
    agreements = {way: measure_agreement(overlap, way) for way in ways}
    best, agreement = max(agreements.items(), key=lambda item: item[1].pairs)
    is_alike = agreement.is_most and (agreement.is_significant or agreement.is_ambiguous)
    return best if is_alike else None


def _find_shift(overlap: Overlap, equal: RowComparison) -> int:
    """The hours that move most of a sample of the incoming rows onto stored ones."""
    found = overlap.database.run(f"""
        SELECT hours FROM (
            SELECT {equal.describe(True)} {overlap.unpaired_ours}
            ORDER BY hash(key) LIMIT {_PROBED_ROWS}
        ) AS new
        CROSS JOIN range(-{MAX_UTC_OFFSET_HOURS}, {MAX_UTC_OFFSET_HOURS} + 1) AS clocks (hours)
        SEMI JOIN (SELECT {equal.describe(False)} {overlap.unpaired_theirs}) AS old
            ON old.moment = new.moment + hours * {HOUR_SECONDS} AND old.rest = new.rest
        GROUP BY hours HAVING count(*) >= {MIN_SAMPLE_ROWS}
        ORDER BY count(*) DESC, abs(hours), hours""")
    return found[0][0] if found else 0


def _estimate_chance(
    overlap: Overlap, comparison: RowComparison, step: int
) -> tuple[float, float, float]:
    """How often different trips have equal rows, in the denser of the two logs.

    Gives the share of rows that have such a twin, the chance that an unrelated trip would find an
    equal, and the mean number of equal rows.
    """
    # A small log has too few twins, so the chance also comes from rows that differ only in time.
    period = max(DAY_SECONDS, 7 * step)
    sampled = 1 + max(overlap.ours.rows, overlap.theirs.rows) // _SAMPLE_ROWS
    both = " UNION ALL ".join(
        f"SELECT {comparison.describe(False)}, {side} AS side {profile.query}"
        for side, profile in enumerate((overlap.ours, overlap.theirs))
    )
    twin_share, near_share, cell_size = overlap.database.read_row(f"""
        WITH cells AS (
            SELECT side, moment, rest, count(*) AS size FROM ({both})
            WHERE hash(moment // {period}, rest) % {sampled} = 0 GROUP BY ALL
        ),
        periods AS (
            SELECT side, sum(size) AS trips, count(*) AS cells,
                sum(size * (size > 1)::INT) AS twins, trips * trips - sum(size * size) AS neighbours
            FROM cells GROUP BY side, moment // {period}, rest
        ),
        logs AS (
            SELECT if(sum(twins) >= {MIN_SAMPLE_ROWS}, sum(twins) / sum(trips), 0) AS twin_share,
                sum(neighbours) / sum(trips) * {step / period} AS near_share,
                sum(trips) / sum(cells) AS cell_size
            FROM periods GROUP BY side
        )
        SELECT max(twin_share), max(near_share), max(cell_size)
        FROM (FROM logs UNION ALL SELECT 0, 0, 1)""")
    is_certain = step == DAY_SECONDS and DURATION not in comparison.fields
    return twin_share, 1 if is_certain else min(max(twin_share, near_share), 1), cell_size


def _exceeds_chance(hits: int, tries: int, chance: float) -> bool:
    """By Chernoff's bound on the binomial's tail. The odds are doubled, as demand is uneven."""
    share, chance = hits / tries, 2 * chance / (1 + chance)
    if share <= chance or not chance:
        return share > chance
    divergence = share * math.log(share / chance)
    if share < 1:
        divergence += (1 - share) * math.log((1 - share) / (1 - chance))
    return tries * divergence > -math.log(_SIGNIFICANCE)
