"""What became of a source, as data and in words."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

log = logging.getLogger(__name__)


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

    def __str__(self) -> str:
        if self.service:
            account = (
                f"{self.service} {self.kind}, {describe_tally(self.rows_read, self.set_aside)}"
            )
        else:
            account = f"{self.kind}, {self.rows_read:,} rows"
        return f"{self.source}: " + "; ".join([*([account] if self.changed else []), *self.remarks])


def describe_tally(rows_read: int, set_aside: Mapping[str, int]) -> str:
    total = sum(set_aside.values())
    account = f"{rows_read:,} read = {rows_read - total:,} counted + {total:,} set aside"
    reasons = ", ".join(f"{rows:,} {reason}" for reason, rows in sorted(set_aside.items()))
    return f"{account} ({reasons})" if total else account


def log_receipts(receipts: list[Receipt]) -> None:
    for receipt in receipts:
        log.info("%s", receipt)
    counted = [receipt for receipt in receipts if receipt.service and receipt.changed]
    if len(counted) > 1:
        set_aside = sum((Counter(receipt.set_aside) for receipt in counted), Counter[str]())
        log.info("In all: %s", describe_tally(sum(r.rows_read for r in counted), set_aside))
    if not any(receipt.changed for receipt in receipts):
        log.info("Nothing changed.")
