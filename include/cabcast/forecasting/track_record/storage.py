"""The record in a store: a table for each month of forecast days, and new issues beside them."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.columns import Columns, concatenate
from cabcast.store import Store, paths, spans
from cabcast.store.artifacts import name_version
from cabcast.store.catalog import Span
from cabcast.store.facts import pack_rows, unpack_rows
from cabcast.store.snapshot import Change, Snapshot

TRACK_RECORD = "track-record"

_NEW = "new"


@dataclass(frozen=True)
class IssuedRows(Columns):
    """A row for each zone, day forecast, and day of issue. What was not kept is NaN."""

    times: np.ndarray  # the day forecast
    issue_times: np.ndarray  # the day of issue
    lead: np.ndarray  # days after the last known one
    model: np.ndarray  # 0 if it is not known
    forecast: np.ndarray
    lo80: np.ndarray
    hi80: np.ndarray
    lo95: np.ndarray
    hi95: np.ndarray
    mean: np.ndarray
    naive: np.ndarray
    normals: np.ndarray  # the forecast in normal weather


def keep_rows(store: Store, service: str, rows: IssuedRows) -> None:
    """They go in a file of their own, which needs no lock, and from there into their months."""
    path = paths.of_service(TRACK_RECORD, service, f"{_NEW}/{name_version('.parquet')}")
    store.keep(path, pack_rows(rows), "The forecast", then=partial(_file_new, service=service))


def read_rows(snapshot: Snapshot, service: str, window: Span) -> list[IssuedRows]:
    """The parts that may hold days of the window, for `supersede`."""
    months = (paths.monthly(TRACK_RECORD, service, each) for each in spans.list_months([window]))
    return _unpack(snapshot, [*months, *_list_new(snapshot, service)])


def supersede(parts: list[IssuedRows]) -> IssuedRows:
    """Of one day's forecasts of a day, the last. A short one leaves a longer one's other days."""
    rows = concatenate(parts)
    keys = rows.issue_times // DAY_SECONDS << 32 | rows.times // DAY_SECONDS
    distinct, places = np.unique(keys, return_inverse=True)
    numbers = np.repeat(np.arange(len(parts)), list(map(len, parts)))
    last = np.zeros(len(distinct), int)
    np.maximum.at(last, places, numbers)
    return rows.select(numbers == last[places])


def _file_new(change: Change, service: str) -> None:
    """Enters the new issues in their months' tables."""
    new = _list_new(change, service)
    rows = supersede(_unpack(change, new))
    months = rows.times.view("datetime64[s]").astype("datetime64[M]")
    for month in np.unique(months):
        path = paths.monthly(TRACK_RECORD, service, str(month))
        parts = [*_unpack(change, [path]), rows.select(months == month)]
        change.put(path, pack_rows(supersede(parts)))
    for path in new:
        change.drop(path)


def _list_new(snapshot: Snapshot, service: str) -> list[str]:
    return snapshot.list_files(paths.of_service(TRACK_RECORD, service, _NEW))


def _unpack(snapshot: Snapshot, files: list[str]) -> list[IssuedRows]:
    return [unpack_rows(snapshot.read(path), IssuedRows) for path in files if snapshot.holds(path)]
