"""`fetch`."""

import itertools
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from cabcast.core.errors import CabcastError, OutageError
from cabcast.core.wording import option
from cabcast.ingestion.fetching.steps import (
    Download,
    choose_service,
    download_month,
    fetch_months_weather,
    fetch_observed_weather,
    fetch_weather_forecast,
    fetch_zones,
    merge_month,
)
from cabcast.sources.downloads import tlc
from cabcast.sources.downloads.months import TripMonth, list_months
from cabcast.store import Store, StoreLike, open_store

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fetched:
    """The months that were asked for, by what became of them."""

    loaded: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    unpublished: list[str] = field(default_factory=list)


def fetch(
    store: StoreLike = None,
    *,
    start: str | None = None,
    end: str | None = None,
    service: str | None = None,
    format: str = "parquet",
    replace: bool = False,
    engine: str | None = None,
) -> Fetched:
    """Download and ingest the TLC months from `start` to `end` ("2019-01"), zones and weather.

    With no months, only the weather. A bad file stops no other: they are all named at the end.
    """
    store = open_store(store)
    if not start and (end or service):
        raise CabcastError(
            f"Name the first month with {option('from')}, as in {option('from', '2019-01')}."
        )
    service = service.lower() if service else choose_service(store.catalog())
    names = list_months(start, end or start) if start else []
    months = [TripMonth(service, name, format.lower()) for name in names]
    fetched, failures = Fetched(), dict[str, CabcastError]()
    # A year at a time, so that an interrupted command keeps most of its work.
    for _, year in itertools.groupby(months, lambda month: month.first_day.year):
        downloads = _download_months(store, year, fetched, failures)
        if downloads:
            _attempt(failures, "zones", fetch_zones, store, service)
            ends = (downloads[0].month, downloads[-1].month)
            _attempt(failures, "weather", fetch_months_weather, store, *ends)
        for download in downloads:
            month = download.month
            is_changed = _attempt(
                failures, str(month), merge_month, store, download, replace, engine
            )
            if str(month) not in failures:
                (fetched.loaded if is_changed else fetched.unchanged).append(month.month)
    if fetched.loaded or fetched.unchanged or not months:
        _attempt(failures, "weather", fetch_observed_weather, store)
        _attempt(failures, "weather", fetch_weather_forecast, store)
    if failures:
        raise CabcastError("\n".join(f"{what}: {why}" for what, why in failures.items()))
    return fetched


def _download_months(
    store: Store, months: Iterable[TripMonth], fetched: Fetched, failures: dict[str, CabcastError]
) -> list[Download]:
    downloads = []
    for month in months:
        if "trips" in failures:
            break
        try:
            downloads.append(download_month(store, month))
        except tlc.NotPublishedError:
            log.warning("%s is not published yet. TLC is about two months behind.", month)
            fetched.unpublished.append(month.month)
        except OutageError as error:
            failures["trips"] = OutageError(f"Stopped at {month}. {error}")
        except CabcastError as error:
            failures[str(month)] = error
    return downloads


def _attempt(
    failures: dict[str, CabcastError], subject: str, step: Callable[..., object], *arguments: object
) -> object:
    """Note a step's failure, and do not try the same subject again."""
    try:
        return None if subject in failures else step(*arguments)
    except CabcastError as error:
        failures[subject] = error
        return None
