"""One depot's incoming trips beside one feed's stored ones, and the ways to compare their rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np

from cabcast.core.clock import DAY_SECONDS, HOUR_SECONDS, SLOT_SECONDS, find_resolution
from cabcast.core.limits import MIN_SAMPLE_ROWS
from cabcast.ingestion.matching.revision import Revision
from cabcast.store import spans
from cabcast.store.catalog import Feed, Span
from cabcast.store.database import Database
from cabcast.store.record_files import is_within

ID, ZONE, DROPOFF_ZONE, VEHICLE = "id", "zone", "dropoff_zone", "vehicle"
DURATION, LEAD = "dropoff_time - time", "coalesce(wanted_time, time) - booked_time"
# A row may lack any of these. Its shape has a bit for each one that it has.
_OPTIONAL = (ID, DURATION, DROPOFF_ZONE, VEHICLE, LEAD)
_SHAPE = "(id IS NOT NULL AND NOT is_id_shared)::INT + " + " + ".join(
    f"{1 << bit} * ({field} IS NOT NULL)::INT" for bit, field in enumerate(_OPTIONAL) if bit
)


@dataclass(frozen=True)
class Profile:
    """A summary of a query's rows: which fields they have, and the time that they span."""

    query: str
    shapes: dict[tuple[int, int], int]  # rows by shape and step, which is 0 for exact times
    times: tuple[int, int]  # the first and the last
    dropoff_times: tuple[int, int] | None
    has_states: bool

    @classmethod
    def of(cls, database: Database, query: str, step: str = "0") -> Self:
        groups = database.run(f"""
            SELECT {_SHAPE}, {step}, count(*), min(time), max(time + greatest({step} - 1, 0)),
                min(dropoff_time), max(dropoff_time), count(state)
            {query} GROUP BY 1, 2""")
        if not groups:
            return cls(query, {}, (0, 0), None, False)
        *_, firsts, lasts, first_ends, last_ends, states = zip(*groups, strict=True)
        ends = [end for end in (*first_ends, *last_ends) if end is not None]
        shapes = {(shape, step): rows for shape, step, rows, *_ in groups}
        extent = (min(ends), max(ends)) if ends else None
        return cls(query, shapes, (min(firsts), max(lasts)), extent, any(states))

    @property
    def rows(self) -> int:
        return sum(self.shapes.values())

    def count(self, field: str) -> int:
        """The rows that have the field."""
        bit = 1 << _OPTIONAL.index(field)
        return sum(rows for (shape, _), rows in self.shapes.items() if shape & bit)

    def has(self, field: str) -> bool:
        """Whether most rows have the field."""
        return 2 * self.count(field) > self.rows


@dataclass(frozen=True)
class RowComparison:
    """Two rows are equal if their times fall in one step, and they agree in all `fields`."""

    fields: tuple[str, ...]
    step: int = 1
    rounding: int = 0  # added to every time before it is cut to its step
    shift: int = 0  # added to the incoming times
    time: str = "time"
    ours: str = "NOT is_open"  # a condition on the incoming rows
    theirs: str = "NOT is_coarse AND withdrawn_by IS NULL AND NOT is_open"

    def describe(self, is_incoming: bool) -> str:
        """The columns `moment` and `rest`, which equal rows share."""
        time = f"{self.time} + {self.rounding + self.shift * is_incoming}"
        rest = f"hash({', '.join(self.fields)})" if self.fields else "0"
        return f"({time}) // {self.step} * {self.step} AS moment, {rest} AS rest"


class Overlap:
    """In its queries, "ours" are the incoming rows and "theirs" the stored ones."""

    def __init__(self, revision: Revision, depot: int, ours: Profile, feed: Feed) -> None:
        self.revision, self.database, self.depot = revision, revision.database, depot
        self.feed, self.ours = feed, ours
        stored, step = f"FROM near WHERE feed = {feed.number}", "is_coarse::INT * step_seconds"
        self.theirs = Profile.of(self.database, stored, step)
        self.paired = 0
        self.ids_apply = True  # whether two different ids are sure to be two trips
        self.has_other_ids = False  # whether equal ids name other trips, as at two depots
        self.unpaired_ours = f"FROM incoming ANTI JOIN pairs ON key = new_key WHERE depot = {depot}"
        self.unpaired_theirs = (
            f"FROM near ANTI JOIN pairs ON key = old_key WHERE feed = {feed.number}"
        )

    @property
    def is_settled(self) -> bool:
        """Whether one side has no row left."""
        return self.paired >= min(self.ours.rows, self.theirs.rows)

    @property
    def shared_fields(self) -> tuple[str, ...]:
        return (ZONE, *(n for n in _OPTIONAL[1:] if self.ours.has(n) and self.theirs.has(n)))

    @cached_property
    def resolutions(self) -> tuple[int, int]:
        """The seconds that each log's times are rounded to: a minute at most for a tiny log."""

        def find(rows: Profile) -> int:
            [seconds] = self.database.read_row(f"SELECT list(DISTINCT time % 86400) {rows.query}")
            found = find_resolution(np.array(seconds))
            return found if rows.rows >= MIN_SAMPLE_ROWS or seconds == [0] else min(found, 60)

        return find(self.ours), find(self.theirs)

    def list_comparisons(self, by_id: bool) -> Iterator[RowComparison]:
        """One for each two shapes of row, on the fields that both have. The most alike come first.

        A trip exported while it ran has no drop-off yet, and a log may gain or lose a column.
        """
        shapes = sorted(
            product(self.ours.shapes, self.theirs.shapes),
            key=lambda both: (both[0] != both[1], -(both[0][0] & both[1][0]).bit_count(), both),
        )
        for (ours, _), (theirs, step) in shapes:
            fields = [field for bit, field in enumerate(_OPTIONAL) if ours & theirs & 1 << bit]
            if by_id == (ID in fields and self.ids_apply):
                yield RowComparison(
                    (ZONE, *(field for field in fields if by_id or field != ID)),
                    step=step or 1,
                    ours=f"{_SHAPE} = {ours}",
                    theirs=f"{_SHAPE} = {theirs} AND is_coarse::INT * step_seconds = {step}",
                )

    def pair(self, comparison: RowComparison) -> None:
        """One to one: a row that one side has three times and the other twice makes two pairs."""
        if self.ours.has_states and self.theirs.has_states and ID not in comparison.fields:
            # Among equal rows, those in the same state are paired first.
            self._pair(replace(comparison, fields=(*comparison.fields, "state")))
        self._pair(comparison)

    def _pair(self, comparison: RowComparison) -> None:
        margin = comparison.step + abs(comparison.shift) + DAY_SECONDS * (comparison.time != "time")
        firsts, lasts = zip(self.ours.times, self.theirs.times, strict=True)

        def number(rows: str, is_incoming: bool) -> str:
            order = "key" if is_incoming else "withdrawn_by NULLS FIRST, key"
            window = f"row_number() OVER (PARTITION BY moment, rest ORDER BY {order})"
            # An id is in each log once, which spares the sort.
            return f"""SELECT *, {1 if ID in comparison.fields else window} AS occurrence FROM (
                SELECT *, {comparison.describe(is_incoming)} {rows}
                AND time BETWEEN {max(firsts) - margin} AND {min(lasts) + margin}
            )"""

        ours = number(f"{self.unpaired_ours} AND {comparison.ours}", True)
        theirs = number(f"{self.unpaired_theirs} AND {comparison.theirs}", False)
        self.paired += self.revision.pair(
            f"({ours}) AS new JOIN ({theirs}) AS old USING (moment, rest, occurrence)"
        )

    def select_lacking(self, held: Sequence[Span]) -> str:
        """The stored trips that the file lacks, on the days `held` and between its ends."""
        ours, theirs = self.ours, self.theirs
        is_spanned = f"withdrawn_by IS NULL AND {is_within(spans.round_to_days(held))}"
        # A file with nearly the stored span is a new edition, and may drop the trips at its ends.
        margins = (ours.times[0] - theirs.times[0], theirs.times[1] - ours.times[1])
        most = min(HOUR_SECONDS, (ours.times[1] - ours.times[0]) // 10)
        if not all(0 <= margin <= most for margin in margins):
            is_spanned += f" AND time + is_coarse::INT * step_seconds >= {ours.times[0]}"
            is_spanned += f" AND time < {held[-1][1]}"
            if ours.dropoff_times:
                first, last = ours.dropoff_times
                is_spanned += f" AND (dropoff_time BETWEEN {first} AND {last}) IS NOT false"
            is_spanned += f" AND time >= {self._skip_late_trips(is_spanned)}"
        stays = "key NOT IN (SELECT withdrawn_key FROM withdrawn)"
        return f"{self.unpaired_theirs} AND {is_spanned} AND {stays}"

    def _skip_late_trips(self, is_spanned: str) -> int:
        """The time from which a file has its usual share of the stored trips.

        An export may start with a few trips of earlier days that arrived late. Those do not
        restate their days.
        """
        rows = self.database.run(f"""
            SELECT max(time), count(*), count(old_key) FROM near LEFT JOIN pairs ON key = old_key
            WHERE feed = {self.feed.number} AND {is_spanned}
            GROUP BY time // {SLOT_SECONDS} ORDER BY 1""")
        times, stored, held = np.array(rows).reshape(-1, 3).T
        surplus = np.cumsum(held * 2 * stored.sum() / max(held.sum(), 1) - stored)
        if held.any() and surplus.min() < -MIN_SAMPLE_ROWS:
            return int(times[surplus.argmin()]) + 1
        return self.theirs.times[0]
