"""A series of values in time, and what its two live models share: rows, rounding and state."""

import datetime as dt
import math
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from cabcast.core.errors import CabcastError
from cabcast.filesystem import locate

Moment = str | dt.date | np.datetime64 | None
FilePath = str | os.PathLike[str]

# A row may be this many steps after the one before it and still count as the next.
LONGEST_STEP = 1.5
AHEAD_SECONDS = 1800
MAX_STEPS = 2000


@dataclass(frozen=True)
class Series:
    """Rows as they came: in any order, with NaT or NaN for a blank."""

    name: str  # in messages: a file's whole path
    title: str  # on pages
    times: np.ndarray  # datetime64[s]
    values: np.ndarray

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return replace(self, times=self.times[rows], values=self.values[rows])

    @property
    def seconds(self) -> np.ndarray:
        return self.times.view(np.int64)

    def order_rows(self) -> np.ndarray:
        """The numbers of the rows that have a time, earliest first."""
        return np.argsort(self.times, kind="stable")[: np.count_nonzero(~np.isnat(self.times))]

    def tidy(self) -> Self:
        """The rows with a time and a value, earliest first."""
        ordered = self[self.order_rows()]
        return ordered[np.isfinite(ordered.values)]


def is_next(gap: np.ndarray | int, step: int) -> np.ndarray | bool:
    return (gap > 0) & (gap <= LONGEST_STEP * step)


def count_run(series: Series, step: int) -> np.ndarray:
    """For each row of a tidy series, how many rows lead up to it without a break."""
    rows = np.arange(len(series))
    follows = is_next(np.diff(series.seconds, prepend=series.seconds[:1]), step)
    return rows - np.maximum.accumulate(np.where(follows, 0, rows))


def time_next_steps(last_seconds: int, step: int, steps: int | None) -> np.ndarray:
    """The times of so many steps, or else of those in the next half hour."""
    if steps is None:
        steps = math.ceil(AHEAD_SECONDS / step)
    check_steps(steps, "`steps`")
    return (last_seconds + step * np.arange(1, steps + 1)).astype("datetime64[s]")


def check_steps(steps: int | None, name: str) -> None:
    if steps is not None and not 1 <= steps <= MAX_STEPS:
        raise CabcastError(f"{name} must be from 1 to {MAX_STEPS:,}, not {steps}.")


def read_observation(time: Moment, value: float | None) -> tuple[np.datetime64, float]:
    """The time on the clock that it was written by, and the value; NaT or NaN for a blank."""
    try:
        given = dt.datetime.fromisoformat(time) if isinstance(time, str) else time
        if not isinstance(given, dt.date | np.datetime64 | None):
            raise TypeError("pandas would take a number for nanoseconds")
        stamp = pd.Timestamp("NaT" if given is None else given).tz_localize(None)
        number = math.nan if value is None or pd.isna(value) else float(value)
    except (TypeError, ValueError) as error:
        raise CabcastError(
            f"{time!r}, {value!r} is not an observation. Give a datetime or ISO text, and a number."
        ) from error
    return stamp.to_datetime64().astype("M8[s]"), number if math.isfinite(number) else math.nan


def to_roots(values: np.ndarray) -> np.ndarray:
    """Signed square roots, on which a count is about as noisy at night as at the peak."""
    return np.copysign(np.sqrt(np.abs(values)), values)


def from_roots(roots: np.ndarray) -> np.ndarray:
    return roots * np.abs(roots)


def count_decimals(values: np.ndarray) -> int:
    """The decimals to show of figures like these values: four digits, or one for counts."""
    known = values[np.isfinite(values) & (values != 0)]
    if not len(known):
        return 0
    four_digits = max(3 - int(np.floor(np.log10(np.median(abs(known))))), 0)
    return four_digits if np.any(known % 1) else min(four_digits, 1)


def round_off(values: np.ndarray) -> np.ndarray:
    """To seven significant digits, but never coarser than a whole number."""
    unit = 10 ** np.maximum(6 - np.floor(np.log10(abs(values) + 1e-200)), 0)
    return np.rint(values * unit) / unit


def save_state(owner: object, path: FilePath) -> None:
    """Write the object's attributes, and those of its parts, to an .npz file under dotted names.

    Users keep these files, so an attribute of a saved object cannot be renamed.
    """
    with locate(path).publishing() as file:
        np.savez(file, allow_pickle=False, **dict(_list_attributes(owner)))


def _list_attributes(owner: object, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in vars(owner).items():
        if hasattr(value, "__dict__"):
            yield from _list_attributes(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


@contextmanager
def reading_state(path: FilePath, kind: str) -> Iterator[dict[str, Any]]:
    """What `save_state` wrote, as nested dicts. A name that the block misses means a wrong file."""
    try:
        saved: dict[str, Any] = {}
        with locate(path).open() as file:
            for name, array in np.load(file, allow_pickle=False).items():
                *parts, last = name.split(".")
                owner = saved
                for part in parts:
                    owner = owner.setdefault(part, {})
                owner[last] = array if array.ndim else array.item()
        yield saved
    except (KeyError, ValueError, TypeError, AttributeError, EOFError, zipfile.BadZipFile) as error:
        raise CabcastError(
            f"{path} is damaged, or is not the state of a {kind}. Give one that `save` wrote."
        ) from error
