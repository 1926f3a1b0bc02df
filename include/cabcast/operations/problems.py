"""What needs a person, and the failed steps that the store remembers until they are dealt with."""

import datetime as dt
from collections.abc import Collection

import msgspec

from cabcast.core.errors import CabcastError
from cabcast.store import Store
from cabcast.store.snapshot import Snapshot

_PATH = "problems/failures.json"
_KEPT_RUNS = 100


class ShownError(CabcastError):
    """Fails a run whose cause the page already shows, so no failure is recorded for it."""


class Problem(msgspec.Struct, frozen=True):
    """`subject` is the file, month or service, and `text` the cause and what to do."""

    subject: str
    text: str
    since: dt.datetime | None = None


class Failures(msgspec.Struct):
    open: dict[str, Problem] = {}  # by a key that names the step, and what it worked on
    explained_runs: list[str] = []  # the newest failed runs whose cause reached the store


def name_run(dag_id: str, run_id: str) -> str:
    return f"{dag_id} {run_id}"


def read_failures(snapshot: Snapshot) -> Failures:
    content = snapshot.read(_PATH) if snapshot.holds(_PATH) else b"{}"
    return msgspec.json.decode(content, type=Failures)


def record_failure(store: Store, run: str, key: str, problem: Problem | None) -> None:
    """With no problem, the run's cause is one that the page finds by itself."""
    with store.writing() as change:
        failures = read_failures(change)
        failures.open.pop(key, None)
        if problem:
            failures.open[key] = problem
        failures.explained_runs = [*failures.explained_runs, run][-_KEPT_RUNS:]
        change.put(_PATH, msgspec.json.encode(failures))


def close_failures(store: Store, keys: Collection[str]) -> None:
    if store.read(read_failures).open.keys().isdisjoint(keys):
        return  # The usual case needs no lock.
    with store.writing() as change:
        failures = read_failures(change)
        failures.open = {key: each for key, each in failures.open.items() if key not in keys}
        change.put(_PATH, msgspec.json.encode(failures))
