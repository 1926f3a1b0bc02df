"""What a month's records tell beyond their pickups: the work that was lost, and the waits."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from cabcast.core.clock import DAY_SECONDS, SLOT_SECONDS
from cabcast.core.columns import concatenate
from cabcast.core.counts import Cells
from cabcast.core.orders import NO_STATE, State
from cabcast.core.trips import NO_TIME
from cabcast.store import spans
from cabcast.store.catalog import Span
from cabcast.store.records import LiveRecords

# The catalog lists the days whose records have each of these.
STATES, WAITS, BOOKING_TIMES, OPEN_BOOKINGS = "states", "waits", "booking times", "open bookings"


@dataclass(frozen=True)
class OrderSums(Cells):
    unserved: np.ndarray
    cancelled: np.ndarray
    waits: np.ndarray  # the served orders whose wait is known
    wait_seconds: np.ndarray


class OrderTally:
    """Takes a month's records a batch at a time."""

    def __init__(self) -> None:
        self._sums: dict[int, list[OrderSums]] = defaultdict(list)
        self._days: dict[str, set[int]] = defaultdict(set)
        self.zones: set[str] = set()  # those with any order that was not served

    def add(self, feed: int, rows: LiveRecords, states: np.ndarray, is_past: np.ndarray) -> None:
        latest = max(rows.booked_times.max(), rows.wanted_times.max())
        if latest == NO_TIME and rows.state.max() == NO_STATE and is_past.all():
            return  # A plain trip log.
        waits = np.where(states == State.SERVED, rows.waits, -1)
        marks = {
            STATES: rows.state != NO_STATE,
            WAITS: waits >= 0,
            BOOKING_TIMES: rows.booked_times != NO_TIME,
            OPEN_BOOKINGS: states == State.BOOKED,
        }
        for name, has_it in marks.items():
            self._days[name].update(np.unique(rows.times[has_it] // DAY_SECONDS).tolist())
        self.zones.update(rows.zones[n] for n in np.unique(rows.zone_codes[states != State.SERVED]))
        is_unserved, is_cancelled = states == State.UNSERVED, states == State.CANCELLED
        sums = OrderSums(
            *(rows.zones, rows.zone_codes, rows.times),
            *(is_unserved, is_cancelled, waits >= 0, waits.clip(0)),
        )
        if summed := sums.select(is_past & (is_unserved | is_cancelled | (waits >= 0))):
            self._sums[feed].append(summed)

    def sum_feed(self, feed: int) -> OrderSums | None:
        return concatenate(self._sums[feed]).sum_by(SLOT_SECONDS) if feed in self._sums else None

    def list_days(self) -> dict[str, list[Span]]:
        return {name: spans.span_days(list(days)) for name, days in self._days.items()}
