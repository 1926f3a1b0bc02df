"""A dispatch system's orders: the states that they pass through, and those made ahead."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from cabcast.core.counts import Cells

REQUESTS, UNSERVED, CANCELLED, BOOKED = "requests", "unserved", "cancelled", "booked"
WAIT_MINUTES = "wait-minutes"
NO_STATE = -1


class State(IntEnum):
    """Stores hold these numbers."""

    SERVED = 0
    UNSERVED = 1
    CANCELLED = 2
    BOOKED = 3


@dataclass(frozen=True)
class Bookings(Cells):
    """Orders that were made ahead, or are still open. `times` are when their cabs were wanted."""

    booked_times: np.ndarray  # NO_TIME where the log does not say
    is_open: np.ndarray
    is_kept: np.ndarray  # whether it went on to count in the demand


@dataclass(frozen=True)
class OrderBook:
    """A service's bookings, in the zones of its history. None was made after `as_of`."""

    bookings: Bookings
    as_of: int
    first_time: int  # from which the log has booking times
    is_current: bool = True  # false in a truncated history, which must not see later states
