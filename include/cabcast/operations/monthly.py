"""The monthly ingest of TLC's trips."""

import datetime as dt
import logging

from cabcast.core.errors import CabcastError
from cabcast.ingestion.fetching import steps
from cabcast.ingestion.fetching.editions import read_editions
from cabcast.ingestion.fetching.steps import Download
from cabcast.operations.notices import notify
from cabcast.operations.settings import MONTHS_BEHIND
from cabcast.sources.downloads import tlc
from cabcast.sources.downloads.months import TripMonth, shift_month
from cabcast.store import Store

log = logging.getLogger(__name__)

REVISITED_MONTHS = 12


def choose_months(
    store: Store, month: str | None, service: str | None, format: str, is_scheduled: bool
) -> list[TripMonth]:
    """The schedule follows the TLC services that the store has, so a fleet's store gets none."""
    services = [service] if service else steps.list_tlc_services(store.catalog())
    if not services and not is_scheduled:
        services = [steps.choose_service(store.catalog())]
    month = month or shift_month(f"{dt.date.today():%Y-%m}", -MONTHS_BEHIND)
    return [TripMonth(each, month, format) for each in services]


def is_published(month: TripMonth, can_wait: bool) -> bool:
    try:
        tlc.find_trips(month)
    except tlc.NotPublishedError as error:
        if not can_wait:
            raise
        log.info("%s", error)
        return False
    return True


def download(store: Store, month: TripMonth) -> Download:
    """The trips, with the zones and the weather that the merge job joins them to."""
    trips = steps.download_month(store, month)
    try:
        steps.fetch_zones(store)
    except CabcastError as error:
        notify(f"{month} goes ahead without the zones' names and shapes. {error}")
    try:
        steps.fetch_months_weather(store, month, month)
    except CabcastError as error:
        notify(f"{month} goes ahead without its weather, which the daily run will add. {error}")
    return trips


def reload_republished(store: Store, newest: TripMonth) -> list[str]:
    """Load any of the twelve months before `newest` that TLC has changed, and name them."""
    editions = store.read(read_editions).values()
    earliest = shift_month(newest.month, -REVISITED_MONTHS)
    reloaded = []
    for month in (edition.month for edition in editions):
        if month.service == newest.service and earliest <= month.month < newest.month:
            try:
                if steps.merge_month(store, steps.download_month(store, month)):
                    notify(f"TLC has republished {month}. The new edition is in the store.")
                    reloaded.append(month.month)
            except CabcastError as error:
                notify(f"{month} keeps its stored edition. {error}")
    return reloaded
