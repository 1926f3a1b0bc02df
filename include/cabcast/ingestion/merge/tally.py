"""Accounts for every row: read = counted + set aside, each for one reason."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.ingestion.merge.plan import SourcePlan
from cabcast.tables.date_order import DateClues, explain_doubt, settle_order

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

_MOST_MALFORMED_SHARE = 0.05
_FEW_MALFORMED = 2
_WORDS_NAMED = 20
_CLOCK_ALONE = re.compile(r"(?i)\s*\d\d?(:\d\d){1,2}([.,]\d+)?\s*([ap]m)?")
_PERIOD = re.compile(r"(?i)\d{4}([-/ ]?[wqm]?\d\d?)?|(\d\d?|q\d|[a-z]{3,9})[-/. ]+(\d\d){1,2}")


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

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.rows + other.rows,
            other.examples | self.examples,
            self.days_set_aside + other.days_set_aside,
            self.clues + other.clues,
            self.statuses + other.statuses,
        )


def check_tally(tally: Tally, source: SourcePlan) -> None:
    """Refuses a source whose rows, taken together, show that something is wrong with it."""
    read = tally.rows[READ]
    if not read:
        raise CabcastError(f"{source.name} has a header but no rows. Export it again.")
    check_malformed(tally, source)
    if source.date_order:
        settle_order(DateClues(tally.clues.votes), source.options.date_order, source.name)
    elif tally.clues.votes or tally.clues.doubtful:
        raise explain_doubt(source.name, "some later dates")
    if tally.statuses:
        raise _ask_about_statuses(tally.statuses, source)
    if source.month:
        _check_month(tally, source)
    if read == sum(tally.set_aside.values()):
        raise _explain_nothing_counts(tally, source)


def check_malformed(tally: Tally, source: SourcePlan) -> None:
    read, malformed = tally.rows[READ], tally.rows[MALFORMED]
    if malformed > max(_FEW_MALFORMED, _MOST_MALFORMED_SHARE * read):
        raise CabcastError(
            f"{source.name}: {malformed:,} of {read:,} rows do not have the header's fields, such "
            f"as {tally.examples[MALFORMED]!r}. Put quotes round values that hold the separator, "
            "or export it again."
        )


def _ask_about_statuses(unknown: Counter[str], source: SourcePlan) -> CabcastError:
    roles, commonest = source.files[0].roles, unknown.most_common(_WORDS_NAMED)
    words = ", ".join(f"{word[:40]!r} ({rows:,})" for word, rows in commonest)
    more = f" and {len(unknown) - _WORDS_NAMED} more" * (len(unknown) > _WORDS_NAMED)
    role = "status" if roles.status else "cancelled"
    return CabcastError(
        f"{source.name}: column {roles.status or roles.cancelled!r} has statuses that cabcast does "
        f"not know. These, with their rows: {words}{more}. Say of each whether it is served, "
        f"unserved, cancelled or booked, with {option('status', 'WORD=STATE')}. If the column says "
        f"nothing of that, use {option('column', f'{role}=none')}. The answer is remembered for "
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


def _explain_nothing_counts(tally: Tally, source: SourcePlan) -> CabcastError:
    reasons = ", ".join(f"{reason}: {rows:,}" for reason, rows in tally.set_aside.items())
    commonest = max(tally.set_aside, key=tally.rows.__getitem__)
    roles = source.files[0].roles
    if commonest == NO_TIME:
        advice = _explain_times(roles.time, tally.examples[NO_TIME])
    elif commonest not in (NO_ZONE, UNKNOWN_ZONE):
        advice = "Check that it is the right file."
    elif source.needs_shapes:
        advice = "No pickup lies in a known zone. Check that the zone shapes are this city's."
    else:
        advice = (
            f"No row has a known zone in column {roles.zone!r}. Name another with {option('zone')}"
        )
        advice += (
            f", or for zones that are not TLC's give another {option('service')}."
            if source.is_tlc
            else "."
        )
    return CabcastError(
        f"{source.name}: none of its {tally.rows[READ]:,} rows counts ({reasons}), so nothing is "
        f"stored. {advice}"
    )


def _explain_times(column: str, example: str) -> str:
    found = f"Column {column!r} has {example!r}"
    if _CLOCK_ALONE.fullmatch(example):
        return (
            f"{found}: the times have lost their dates, as they do when a spreadsheet saves what "
            "it shows. Export them again in full, or name a column that has dates with "
            f"{option('time')}."
        )
    if _PERIOD.fullmatch(example):
        return f"{found}, and a month or a week is too coarse. Give days or finer."
    return f"{found}, which is no date or time. Name another column with {option('time')}."
