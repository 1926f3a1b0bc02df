"""What became of a source, as data and in words."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from cabcast.core.wording import option
from cabcast.tables.options import STATES

log = logging.getLogger(__name__)

_COLUMNS_NAMED = 30


@dataclass(frozen=True)
class Outcome:
    """What a load did, in trips, or for a count table in cells."""

    new: int = 0
    known: int = 0
    corrected: int = 0
    withdrawn: int = 0
    lacking: int = 0  # stored trips of the file's span that it does not have, and that stay
    # The file's rows in each state, if it has any but served ones.
    served: int = 0
    unserved: int = 0
    cancelled: int = 0
    booked: int = 0

    def __str__(self) -> str:
        corrected = f"{self.corrected:,} corrected, " * bool(self.corrected)
        known = f"{self.known:,} already known"
        return f"{self.new:,} new, {known}, {corrected}{self.withdrawn:,} withdrawn"


@dataclass(frozen=True)
class Receipt:
    """`service` is set for trips and counts. `changed` is false for content that was there."""

    source: str
    kind: str
    service: str | None
    changed: bool
    rows_read: int
    set_aside: dict[str, int] = field(default_factory=dict)
    remarks: tuple[str, ...] = ()
    outcome: Outcome | None = None
    columns: dict[str, str] = field(default_factory=dict)  # the one taken for each role
    left_out: tuple[str, ...] = ()
    feeds: tuple[str, ...] = ()
    load: int | None = None  # its number, which `remove` takes

    def __str__(self) -> str:
        account = f"{self.kind}, {self.rows_read:,} rows"
        if self.service:
            tally = describe_tally(self.rows_read, self.set_aside)
            account = f"{self.service} {self.kind}, {tally}"
        parts = [*([account] if self.changed else []), *self.remarks]
        if self.outcome and self.kind == "counts" and self.outcome.booked:
            parts.append(f"{self.outcome.booked:,} cells lie in the future, and are not counted")
        elif self.outcome and any(counts := [getattr(self.outcome, state) for state in STATES]):
            parts.append(
                ", ".join(f"{n:,} {state}" for n, state in zip(counts, STATES, strict=True))
            )
        if self.outcome:
            parts.append(f"{'cells' if self.kind == 'counts' else 'trips'}: {self.outcome}")
        if self.feeds:
            parts.append(f"load {self.load} of feed {', '.join(self.feeds)}")
        if self.outcome and self.outcome.lacking:
            parts.append(
                f"it lacks {self.outcome.lacking:,} stored trips of its span, which stay unless "
                f"you use {option('replace')} to withdraw them"
            )
        return f"{self.source}: {'; '.join(parts)}"

    def describe_columns(self) -> str:
        taken = ", ".join(f"{role} = {column}" for role, column in self.columns.items())
        more = ", ..." * (len(self.left_out) > _COLUMNS_NAMED)
        left_out = f"; left out: {', '.join(self.left_out[:_COLUMNS_NAMED])}{more}"
        return f"  Columns: {taken}{left_out * bool(self.left_out)}" if taken else ""


def describe_tally(rows_read: int, set_aside: Mapping[str, int]) -> str:
    total = sum(set_aside.values())
    account = f"{rows_read:,} read = {rows_read - total:,} counted + {total:,} set aside"
    reasons = ", ".join(f"{rows:,} {reason}" for reason, rows in sorted(set_aside.items()))
    return f"{account} ({reasons})" if total else account


def log_receipts(receipts: list[Receipt]) -> None:
    described = ""
    for receipt in receipts:
        log.info("%s", receipt)
        # A run of files with the same columns names them once.
        if (columns := receipt.describe_columns()) not in ("", described):
            log.info("%s", described := columns)
    counted = [receipt for receipt in receipts if receipt.service and receipt.changed]
    if len(counted) > 1:
        set_aside = sum((Counter(receipt.set_aside) for receipt in counted), Counter[str]())
        log.info("In all: %s", describe_tally(sum(r.rows_read for r in counted), set_aside))
    if not any(receipt.changed for receipt in receipts):
        log.info("Nothing changed.")
