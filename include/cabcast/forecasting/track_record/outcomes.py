"""The issued forecasts in a store, what then happened, and whether they fell behind seasonal naive.

The record is a table for each month of forecast days, with new issues in files beside them.
"""

import datetime as dt
from dataclasses import dataclass
from functools import partial

import numpy as np

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.columns import Columns, concatenate
from cabcast.core.history import History
from cabcast.store import Store, paths, spans
from cabcast.store.artifacts import name_version
from cabcast.store.catalog import Span
from cabcast.store.facts import pack_rows, unpack_rows
from cabcast.store.history import read_history
from cabcast.store.snapshot import Change, Snapshot
from cabcast.store.status import Status, advise_training, read_status

TRACK_RECORD = "track-record"

_NEW = "new"

JUDGED_DAYS = 14
# A sign test: a fair coin loses this many of the judged days with a probability under 1%.
_LOST_DAYS = 12
_MARGIN = 0.1  # of seasonal naive's error
_WINDOW_DAYS = 92  # before the demand's end; older forecasts say little of the model now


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
    """They go in a file of their own, which needs no lock, and then merge into their months."""
    path = paths.of_service(TRACK_RECORD, service, f"{_NEW}/{name_version('.parquet')}")
    store.keep(path, pack_rows(rows), "The forecast", then=partial(_merge_new, service=service))


def read_rows(snapshot: Snapshot, service: str, window: Span) -> list[IssuedRows]:
    """The parts that may hold days of the window, for `supersede`."""
    months = (paths.monthly(TRACK_RECORD, service, each) for each in spans.list_months([window]))
    return _unpack(snapshot, [*months, *_list_new(snapshot, service)])


def supersede(parts: list[IssuedRows]) -> IssuedRows:
    """Keep the last forecast for each day of issue and day forecast. `parts` come oldest first."""
    rows = concatenate(parts)
    keys = rows.issue_times // DAY_SECONDS << 32 | rows.times // DAY_SECONDS
    distinct, places = np.unique(keys, return_inverse=True)
    numbers = np.repeat(np.arange(len(parts)), list(map(len, parts)))
    last = np.zeros(len(distinct), int)
    np.maximum.at(last, places, numbers)
    return rows.select(numbers == last[places])


def _merge_new(change: Change, service: str) -> None:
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


@dataclass(frozen=True)
class Shortfall:
    """How the current model's forecasts of its newest scored days fell behind seasonal naive."""

    model_id: str
    first_day: dt.date
    last_day: dt.date
    lost_days: int
    mae: float
    naive_mae: float

    def describe(self, service: str) -> str:
        return (
            f"{service}'s forecasts have fallen behind seasonal naive: model {self.model_id} "
            f"lost on {self.lost_days} of the {JUDGED_DAYS} days scored from {self.first_day} to "
            f"{self.last_day}, with an MAE of {self.mae:,.2f} against {self.naive_mae:,.2f}."
        )


def match_outcomes(
    parts: list[IssuedRows], history: History, window: Span
) -> tuple[IssuedRows, np.ndarray]:
    """The window's rows whose pickups are known, coded by the history's zones; and the pickups."""
    rows = supersede(parts).recode(history.zones)
    days = rows.times // DAY_SECONDS - history.days[:1].view(np.int64)
    is_held = (days >= 0) & (days < len(history.days)) & (rows.zone_codes >= 0)
    actual = np.full(len(rows), np.nan)
    actual[is_held] = history.daily[days[is_held], rows.zone_codes[is_held]]
    is_scored = np.isfinite(actual) & spans.contain([window], rows.times)
    return rows.select(is_scored), actual[is_scored]


def find_recent_window(snapshot: Snapshot, service: str) -> Span:
    end = snapshot.catalog.services[service].covered[-1][1]
    return end - _WINDOW_DAYS * DAY_SECONDS, end


def is_behind(errors: np.ndarray, naive_errors: np.ndarray) -> bool:
    """From each judged day's total absolute errors."""
    is_wide = errors.sum() > (1 + _MARGIN) * naive_errors.sum()
    return bool(is_wide and np.sum(errors > naive_errors) >= _LOST_DAYS)


def find_shortfall(snapshot: Snapshot, service: str) -> Shortfall | None:
    """None unless the current model's forecasts have fallen behind seasonal naive."""
    model_id = snapshot.catalog.services[service].current_model
    if not model_id or not snapshot.list_files(paths.of_service(TRACK_RECORD, service)):
        return None
    window = find_recent_window(snapshot, service)
    parts = [p.select(p.model == int(model_id)) for p in read_rows(snapshot, service, window)]
    if not any(map(len, parts)):
        return None
    rows, actual = match_outcomes(parts, read_history(snapshot, service, hourly=False), window)
    days, places = np.unique(rows.times, return_inverse=True)
    if len(days) < JUDGED_DAYS:
        return None
    cells, ours, naive = (
        np.bincount(places, weights)[-JUDGED_DAYS:]
        for weights in (None, np.abs(rows.forecast - actual), np.abs(rows.naive - actual))
    )
    if not is_behind(ours, naive):
        return None
    judged = spans.to_dates((int(days[-JUDGED_DAYS]), int(days[-1]) + DAY_SECONDS))
    errors = (float(total.sum() / cells.sum()) for total in (ours, naive))
    return Shortfall(model_id, *judged, int(np.sum(ours > naive)), *errors)


def read_judged_status(snapshot: Snapshot, services: list[str], today: dt.date) -> Status:
    """The store's status, with forecasts that have fallen behind among its problems."""
    status = read_status(snapshot, services, today)
    for service in status.services:
        if shortfall := find_shortfall(snapshot, service.name):
            problem = f"{shortfall.describe(service.name)} {advise_training()}"
            service.problems.append(problem)
            status.problems.append(problem)
    return status
