"""Accounts for every row: read = counted + set aside, each for one reason."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.ingestion.merge.advice import advise_on_places, advise_on_times
from cabcast.ingestion.merge.file_plan import FilePlan
from cabcast.ingestion.merge.plan import SourcePlan
from cabcast.tables.arrow import factorize
from cabcast.tables.batches import read_batches
from cabcast.tables.date_order import (
    DateClues,
    explain_ambiguity,
    refuse_turned_dates,
    settle_order,
)
from cabcast.tables.options import NO_COLUMN, name_column
from cabcast.tables.times import UNREADABLE, Times, add_clock, parse_times

READ = "rows read"
MALFORMED = "malformed row"
NOTE = "line of prose"
NO_TIME = "unreadable time"
OUTSIDE_MONTH = "outside the file's month"
FUTURE = "in the future"
NO_ZONE = "missing zone"
UNKNOWN_ZONE = "unknown zone"
REVERSAL = "negative total"
NO_COUNT = "blank count"
SUMMARY = "total of the other zones"
REASONS = (
    *(MALFORMED, NOTE, NO_TIME, OUTSIDE_MONTH, FUTURE, NO_ZONE, UNKNOWN_ZONE),
    *(REVERSAL, NO_COUNT, SUMMARY),
)
_FAULTS = (NO_TIME, NO_ZONE, UNKNOWN_ZONE, REVERSAL)

_MAX_MALFORMED_SHARE = 0.05
_FEW_MALFORMED = 2
_HOPELESS_ROWS = 200_000  # past so many malformed ones, a split need not be read to its end
_WORDS_NAMED = 20


@dataclass
class Tally:
    rows: Counter[str] = field(default_factory=Counter)  # READ, and each reason
    examples: dict[str, str] = field(default_factory=dict)  # by reason
    days_set_aside: Counter[int] = field(default_factory=Counter)  # rows, by day since 1970
    clues: DateClues = field(default_factory=DateClues)
    statuses: Counter[str] = field(default_factory=Counter)  # the rows of each unknown word

    @property
    def set_aside(self) -> dict[str, int]:
        return {reason: self.rows[reason] for reason in REASONS if self.rows[reason]}

    def reject(self, seconds: np.ndarray, faults: dict[str, np.ndarray]) -> None:
        """Sets rows aside, each under the first fault that it has."""
        left = seconds != UNREADABLE
        self.rows[NO_TIME] += len(left) - int(np.count_nonzero(left))
        days, rows = np.unique(seconds[left] // DAY_SECONDS, return_counts=True)
        self.days_set_aside.update(dict(zip(days.tolist(), rows.tolist(), strict=True)))
        for reason, has_fault in faults.items():
            self.rows[reason] += int(np.count_nonzero(left & has_fault))
            left &= ~has_fault

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.rows + other.rows,
            other.examples | self.examples,
            self.days_set_aside + other.days_set_aside,
            self.clues + other.clues,
            self.statuses + other.statuses,
        )


def read_rows(
    source: SourcePlan, file: FilePlan, part: range | None, tally: Tally
) -> Iterator[tuple[Times, dict[str, pa.Array]]]:
    """Each batch's times, and its columns by name. Lines that are no rows are tallied."""
    roles = file.roles
    types = file.types if source.uses_kernel else None
    for batch in read_batches(file.layout, roles.columns, part, extras=roles.extras, types=types):
        columns = dict(zip(roles.columns + roles.extras, batch.columns, strict=True))
        rows = len(columns[roles.time])
        tally.rows[READ] += rows + len(batch.malformed) + batch.notes
        tally.rows[NOTE] += batch.notes
        if batch.malformed:
            tally.rows[MALFORMED] += len(batch.malformed)
            tally.examples.setdefault(MALFORMED, batch.malformed[0])
            if tally.rows[MALFORMED] > _HOPELESS_ROWS:
                _check_malformed(tally, source)
        if not rows:
            continue
        times = parse_times(columns[roles.time], source.date_order)
        tally.clues += times.clues
        if roles.clock:
            times = add_clock(times, columns[roles.clock])
        if NO_TIME not in tally.examples and times.seconds.min() == UNREADABLE:
            row = int(times.seconds.argmin())
            cells = (columns[name].slice(row, 1) for name in (roles.time, roles.clock) if name)
            tally.examples[NO_TIME] = " ".join(factorize(c)[1][0][:60] for c in cells)
        yield times, columns


def check_tally(tally: Tally, source: SourcePlan) -> None:
    """Refuses a source whose rows, taken together, show that something is wrong with it."""
    read = tally.rows[READ]
    if not read:
        raise CabcastError(f"{source.name} has a header but no rows. Export it again.")
    _check_malformed(tally, source)
    if source.date_order:
        settle_order(DateClues(tally.clues.votes), source.options.date_order, source.name)
    elif tally.clues.votes or tally.clues.doubtful:
        raise explain_ambiguity(source.name, "some later dates")
    refuse_turned_dates(tally.clues, source.date_order, source.name)
    if tally.statuses:
        raise _ask_about_statuses(tally.statuses, source)
    if source.month:
        _check_month(tally, source)
    # Most rows of TLC's early for-hire months have no zone, and nobody can mend them.
    is_accepted = source.options.skip_bad_rows or (source.is_tlc and source.month)
    is_mostly_bad = 2 * sum(tally.rows[reason] for reason in _FAULTS) > read
    if read == sum(tally.set_aside.values()) or (is_mostly_bad and not is_accepted):
        raise _explain_set_aside(tally, source)


def _check_malformed(tally: Tally, source: SourcePlan) -> None:
    read, malformed = tally.rows[READ], tally.rows[MALFORMED]
    if malformed > max(_FEW_MALFORMED, _MAX_MALFORMED_SHARE * read):
        layout = replace(source.files[0].layout, name=source.name)
        raise layout.explain_malformed(f"{malformed:,} of {read:,}", tally.examples[MALFORMED])


def _ask_about_statuses(unknown: Counter[str], source: SourcePlan) -> CabcastError:
    roles, commonest = source.files[0].roles, unknown.most_common(_WORDS_NAMED)
    words = ", ".join(f"{word[:40]!r} ({rows:,})" for word, rows in commonest)
    more = f" and {len(unknown) - _WORDS_NAMED} more" * (len(unknown) > _WORDS_NAMED)
    role = "status" if roles.status else "cancelled"
    return CabcastError(
        f"{source.name}: column {roles.status or roles.cancelled!r} has statuses that cabcast does "
        f"not know. These, with their rows: {words}{more}. Say of each whether it is served, "
        f"unserved, cancelled or booked, with {option('status', 'WORD=STATE')}. If the column says "
        f"nothing of that, use {name_column(role, NO_COLUMN)}. The answer is remembered for "
        "this feed."
    )


def _check_month(tally: Tally, source: SourcePlan) -> None:
    dated = tally.rows[READ] - sum(tally.rows[reason] for reason in (MALFORMED, NOTE, NO_TIME))
    if 2 * tally.rows[OUTSIDE_MONTH] <= dated:
        return
    months: Counter[str] = Counter()
    for day, rows in tally.days_set_aside.items():
        months[str(np.datetime64(day, "D").astype("M8[M]"))] += rows
    del months[str(source.month)]
    ((month, rows),) = months.most_common(1)
    raise CabcastError(
        f"{source.name} is misnamed: it is named for {source.month}, but "
        f"{tally.rows[OUTSIDE_MONTH]:,} of its {dated:,} rows lie outside that month, {rows:,} of "
        f"them in {month}. Rename it, or download the right month."
    )


def _explain_set_aside(tally: Tally, source: SourcePlan) -> CabcastError:
    read, counted = tally.rows[READ], tally.rows[READ] - sum(tally.set_aside.values())
    reasons = ", ".join(f"{reason}: {rows:,}" for reason, rows in tally.set_aside.items())
    commonest = max(tally.set_aside, key=tally.rows.__getitem__)
    advice = "Check that it is the right file."
    if commonest == NO_TIME:
        advice = advise_on_times(source, tally.examples[NO_TIME])
    elif commonest in (NO_ZONE, UNKNOWN_ZONE):
        advice = advise_on_places(source, is_missing=commonest == NO_ZONE)
    elif commonest == REVERSAL:
        advice = f"If a negative total is no reversal, use {name_column('total', NO_COLUMN)}."
    if not counted:
        return CabcastError(
            f"{source.name}: none of its {read:,} rows counts ({reasons}), so nothing is stored. "
            + advice
        )
    return CabcastError(
        f"{source.name}: only {counted:,} of its {read:,} rows would count ({reasons}). {advice} "
        f"To load just those, use {option('skip-bad-rows')}."
    )
