"""Times as seconds since 1970 on some clock, and their move to a city's."""

import datetime as dt
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.errors import CabcastError
from cabcast.core.wording import command, option
from cabcast.tables.arrow import to_numpy
from cabcast.tables.date_order import DateClues

UNREADABLE = np.iinfo(np.int64).min  # numpy's NaT


@dataclass(frozen=True)
class Times:
    """Each time on the clock it was written by. Those with a known UTC offset are `is_zoned`."""

    seconds: np.ndarray
    is_zoned: np.ndarray | None = None
    offsets: np.ndarray | int = 0
    clues: DateClues = field(default_factory=DateClues)

    def in_utc(self) -> "Times":
        """With the plain times marked as UTC."""
        offsets = 0 if self.is_zoned is None else np.where(self.is_zoned, self.offsets, 0)
        return Times(self.seconds, self.seconds != UNREADABLE, offsets)

    def move_to(self, timezone: str) -> np.ndarray:
        """The seconds, with each zoned time moved to the clock of a time zone."""
        if self.is_zoned is None:
            return self.seconds
        moved = self.is_zoned & (self.seconds != UNREADABLE)
        utc = (self.seconds - self.offsets)[moved]
        days = utc // DAY_SECONDS
        shifts, next_shifts = (
            _find_shifts(days + later, DAY_SECONDS, timezone) for later in (0, 1)
        )
        changing = shifts != next_shifts
        shifts[changing] = _find_shifts(utc[changing] // 900, 900, timezone)  # on a quarter hour
        seconds = self.seconds.copy()
        seconds[moved] = utc + shifts
        return seconds


def require_timezone(timezone: str | None, name: str) -> str:
    if not timezone:
        raise CabcastError(
            f"{name} has times in UTC or with a UTC offset, and there is no time zone to move them "
            f"to. Set the city's, as in {command('configure', timezone='Europe/Lisbon')}. If they "
            f"show the local clock already, use {option('clock', 'local')}."
        )
    return timezone


def _find_shifts(steps: np.ndarray, step_seconds: int, timezone: str) -> np.ndarray:
    """A time zone's UTC offset at the start of each step."""
    encoded = pc.dictionary_encode(pa.array(steps))
    zone, epoch = ZoneInfo(timezone), dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
    moments = (epoch + dt.timedelta(0, step_seconds * n) for n in encoded.dictionary.to_pylist())
    shifts = np.array([moment.astimezone(zone).utcoffset() for moment in moments], "m8[s]")
    return shifts.view(np.int64).take(to_numpy(encoded.indices))
