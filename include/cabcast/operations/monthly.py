"""The monthly ingest of TLC's trips."""

import datetime as dt
import itertools
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from cabcast.core.errors import CabcastError, OutageError
from cabcast.ingestion.fetching import steps
from cabcast.operations.candidates import list_known_days
from cabcast.operations.decisions import has_new_data
from cabcast.operations.notices import notify
from cabcast.operations.settings import MONTHS_BEHIND
from cabcast.sources.downloads import tlc
from cabcast.sources.downloads.months import FIRST_MONTHS, TripMonth, list_months, shift_month
from cabcast.store import Store

log = logging.getLogger(__name__)

REVISITED_MONTHS = 12


def choose_months(
    store: Store, month: str | None, service: str | None, format: str, run_type: str
) -> list[TripMonth]:
    """The month of the named service, or else of each TLC service that the store has."""
    services = [service] if service else steps.list_tlc_services(store.catalog())
    if not services and run_type != "scheduled":
        if run_type == "backfill" or store.catalog().list_services():
            raise CabcastError(
                f"The {'backfill' if run_type == 'backfill' else 'run'} names no service, and the "
                "store has none of TLC's to follow, so nothing was changed. For New York's trips, "
                f"set Service to one of {', '.join(FIRST_MONTHS)}."
            )
        services = [steps.choose_service(store.catalog())]
    month = (month or "").strip() or shift_month(_name_this_month(), -MONTHS_BEHIND)
    # Leave out services that began after the month. If all did, TripMonth refuses the first.
    begun = [each for each in services if month >= FIRST_MONTHS[each]]
    months = [TripMonth(each, month, format) for each in begun or services]
    require_ended(month)
    return months


def require_ended(month: str) -> None:
    if month >= _name_this_month():
        due = shift_month(_name_this_month(), -MONTHS_BEHIND)
        raise CabcastError(
            f"{month} has not ended, so TLC cannot have published it. The newest month that is "
            f"due is {due}."
        )


def is_published(month: TripMonth, can_wait: bool) -> bool:
    try:
        tlc.find_trips(month)
    except tlc.NotPublishedError as error:
        if not can_wait:
            raise
        log.info("%s", error)
        return False
    return True


def fetch_zones_and_weather(store: Store, month: TripMonth) -> None:
    """What the merge job joins the trips to. It can do without either."""
    with _trying_each() as attempt:
        attempt(
            "The zones' names and shapes are missing.",
            partial(steps.fetch_zones, store, month.service),
        )
        attempt(
            f"The weather of {month.month} is missing, until a daily run adds it.",
            lambda: steps.fetch_months_weather(store, month, month),
        )


def revisit_earlier_months(store: Store, newest: TripMonth, catch_up: bool) -> list[str]:
    """Of the twelve months before `newest`, load and name those that TLC has changed, and with
    `catch_up` those that the schedule has missed."""
    window = list_months(shift_month(newest.month, -REVISITED_MONTHS), newest.month)[:-1]
    loaded = []

    def reload(month: TripMonth) -> None:
        if steps.merge_month(store, steps.download_month(store, month)):
            notify(f"TLC has republished {month}. The new edition is in the store.")
            loaded.append(month.month)

    def load(month: TripMonth) -> None:
        if is_published(month, can_wait=True):
            steps.merge_month(store, steps.download_month(store, month))
            loaded.append(month.month)

    with _trying_each() as attempt:
        for month in (edition.month for edition in store.read(steps.read_editions).values()):
            if month.service == newest.service and month.month in window:
                attempt(f"{month} keeps its stored edition.", partial(reload, month))
        for month in _list_missed(store, newest.service, window) if catch_up else []:
            attempt(f"{month} could not be caught up.", partial(load, month))
    return loaded


def list_changed(store: Store, service: str | None) -> list[str]:
    """The service, or else each of TLC's, if no retraining has seen its demand."""
    services = [service] if service else steps.list_tlc_services(store.catalog())
    return [name for name in services if store.read(partial(has_new_data, service=name))]


def _list_missed(store: Store, service: str, window: list[str]) -> list[TripMonth]:
    """The months that the store lacks after its first in the window.

    A month whose download is still kept was removed on purpose, so it is not listed.
    """
    if service not in store.catalog().list_services():
        return []
    held = {f"{day:%Y-%m}" for day in list_known_days(store, service)}
    kept = {file.name.partition(".")[0] for file in (store.root / steps.ACCEPTED).children()}
    since_first = itertools.dropwhile(lambda month: month not in held, window)
    lacking = [TripMonth(service, month) for month in since_first if month not in held]
    return [month for month in lacking if month.stem not in kept]


@contextmanager
def _trying_each() -> Iterator[Callable[[str, Callable[[], None]], None]]:
    """Every attempt is made. The block then fails with the consequence and cause of each loss."""
    errors: dict[str, CabcastError] = {}

    def attempt(consequence: str, work: Callable[[], None]) -> None:
        try:
            work()
        except CabcastError as error:
            errors[consequence] = error

    yield attempt
    if errors:
        may_pass = any(isinstance(error, OutageError) for error in errors.values())
        message = "\n".join(f"{consequence} {error}" for consequence, error in errors.items())
        raise (OutageError if may_pass else CabcastError)(message)


def _name_this_month() -> str:
    return f"{dt.datetime.now(dt.UTC):%Y-%m}"
