"""The steps of `fetch`, which the DAGs run as tasks of their own."""

import datetime as dt
import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from cabcast.core.errors import CabcastError, OutageError
from cabcast.engine import Engine, LocalEngine, choose_engine
from cabcast.filesystem import Location
from cabcast.ingestion.discovery import find_sources
from cabcast.ingestion.fetching import weather
from cabcast.ingestion.ingest import ingest_sources
from cabcast.sources.downloads import tlc
from cabcast.sources.downloads.months import TripMonth
from cabcast.sources.downloads.remote import RemoteFile, find_offline_folder
from cabcast.sources.weather.reading import read_weather
from cabcast.store import Store, paths, side_tables, spans
from cabcast.store.catalog import TLC_SERVICES, Catalog, Load
from cabcast.store.city import choose_city, set_city
from cabcast.store.side_sources import SideContent, put_side_source
from cabcast.store.snapshot import Snapshot
from cabcast.store.zone_books import narrow_to_service
from cabcast.tables import ReadOptions

log = logging.getLogger(__name__)

INCOMING, ACCEPTED = paths.INCOMING, paths.ACCEPTED
REFUSED, ZONES = f"{paths.RAW}/refused", f"{paths.RAW}/zones"
_EDITIONS = f"{paths.RAW}/editions.json"


class Edition(msgspec.Struct, frozen=True):
    """Which edition of a downloaded month is in the store."""

    month: TripMonth
    tag: str  # the publisher's, such as an ETag
    load_id: str


@dataclass(frozen=True)
class Download:
    """A month's file in the store: waiting to be merged, unless that edition was there already."""

    month: TripMonth
    file_name: str
    url: str
    edition: str
    is_new: bool


def list_tlc_services(catalog: Catalog) -> list[str]:
    return [service for service in catalog.list_services() if service in TLC_SERVICES]


def choose_service(catalog: Catalog) -> str:
    """The store's only TLC service, or else yellow."""
    services = list_tlc_services(catalog)
    return services[0] if len(services) == 1 else "yellow"


def read_editions(snapshot: Snapshot) -> dict[str, Edition]:
    """By the stem of the file's name. A month that the user has removed or replaced is left out."""
    if not snapshot.holds(_EDITIONS):
        return {}
    return {
        edition.month.stem: edition
        for edition in msgspec.json.decode(snapshot.read(_EDITIONS), type=list[Edition])
        if (load := _find_load(snapshot.catalog, edition.month.service, edition.month.month))
        and load.id == edition.load_id
    }


def download_month(store: Store, month: TripMonth) -> Download:
    remote, edition = tlc.find_trips(month)
    stored = store.read(read_editions).get(month.stem)
    accepted, incoming = (store.root / folder / remote.name for folder in (ACCEPTED, INCOMING))
    if stored and edition and stored.tag == edition and accepted.exists():
        log.info("%s is unchanged", month)
        return Download(month, remote.name, str(accepted), edition, is_new=False)
    log.info("Downloading %s", remote.name)
    return Download(month, remote.name, str(incoming), remote.save(incoming), is_new=True)


def merge_month(
    store: Store, download: Download, replace: bool = False, engine: str | None = None
) -> bool:
    """Ingest a download, and say whether it changed the demand."""
    month, incoming = download.month, store.root / INCOMING
    with (incoming / ".lock").locked():
        if download.is_new and not (incoming / download.file_name).exists():
            download = download_month(store, month)  # An earlier try has moved it.
        if not download.is_new:
            return False
        file = incoming / download.file_name
        before = store.read(read_editions).get(month.stem)
        runner = choose_engine(engine, store.root)
        _ingest_waiting_months(store, incoming, runner)
        try:
            [receipt] = ingest_sources(store, [file], runner, answer="replace" if replace else None)
            if not (load := _find_load(store.catalog(), month.service, month.month)):
                raise CabcastError(f"{file} does not hold the trips of {month}. {receipt}")
        except OutageError:
            raise
        except CabcastError as error:
            refused = store.root / REFUSED / file.name
            file.replace(refused)
            reason = str(error).removesuffix("\nNothing was stored.")  # Other months may have been.
            raise CabcastError(reason.replace(str(file), str(refused))) from error
        with store.writing() as change:
            editions = read_editions(change) | {
                month.stem: Edition(month, download.edition, load.id)
            }
            change.put(_EDITIONS, msgspec.json.encode([editions[n] for n in sorted(editions)]))
        _keep_as_only_edition(store, month, file)
    return before is None or before.load_id != load.id


def fetch_zones(store: Store, service: str) -> None:
    """TLC's names and shapes, unless the service has them."""
    catalog = store.read(lambda snapshot: narrow_to_service(snapshot, service).catalog)
    held = {table.kind for table in catalog.side_tables}
    for kind, name in tlc.ZONE_FILES.items():
        if kind not in held and (remote := tlc.find_zones(name)):
            remote.save(store.root / ZONES / name)
            ingest_sources(store, [store.root / ZONES / name], LocalEngine(), service)


def fetch_months_weather(store: Store, first: TripMonth, last: TripMonth) -> None:
    if store.catalog().city.location is None:
        with store.writing() as change:
            set_city(change, choose_city(change.catalog.city, [first.service]))
    fetch_observed_weather(store, (first.first_day, last.last_day))


def fetch_observed_weather(store: Store, days: tuple[dt.date, dt.date] | None = None) -> None:
    """What the store lacks of these days; by default, of those since its demand began."""
    if folder := find_offline_folder():
        for path in weather.list_offline_files(folder):
            ingest_sources(store, [path], LocalEngine())
        return
    first, last = days or _choose_weather_days(store.catalog())
    for file in store.read(lambda snapshot: weather.list_observations(snapshot, first, last)):
        if weather.has_readings(saved := _download_weather(store, file)):
            _store_observations(store, saved)


def fetch_weather_forecast(store: Store) -> None:
    if not find_offline_folder():
        file = _download_weather(store, weather.ask_forecast(store.catalog().city))
        ingest_sources(store, [file], LocalEngine())


def _find_load(catalog: Catalog, service: str, month: str) -> Load | None:
    loads = catalog.services[service].loads if service in catalog.services else []
    return next((load for load in loads if load.month == month), None)


def _ingest_waiting_months(store: Store, folder: Location, engine: Engine) -> None:
    """In a backfill, downloads pile up. One job for them all spares Hadoop a start-up for each."""
    catalog = store.catalog()
    waiting = [
        file
        for file in folder.children()
        if (month := TripMonth.from_file_name(file.name))
        and not _find_load(catalog, month.service, month.month)
    ]
    if len(waiting) > 1:
        # If one is refused, each is ingested later by itself.
        with suppress(CabcastError):
            ingest_sources(store, waiting, engine)


def _keep_as_only_edition(store: Store, month: TripMonth, file: Location) -> None:
    kept = store.root / ACCEPTED / file.name
    file.replace(kept)
    for other in (*kept.parent.children(), *(store.root / REFUSED).children()):
        if other.name.startswith(month.stem) and other != kept:
            other.remove()


def _choose_weather_days(catalog: Catalog) -> tuple[dt.date, dt.date]:
    today = catalog.city.today()
    covered = [span for name in catalog.list_services() for span in catalog.services[name].covered]
    if not covered:
        return today - dt.timedelta(days=30), today
    first, last = spans.to_dates((min(covered)[0], max(end for _, end in covered)))
    # A forecast from old data starts where that ends, and needs no weather of the years since.
    return first, min(today, last + dt.timedelta(days=365))


def _download_weather(store: Store, file: RemoteFile) -> Location:
    log.info("Downloading %s", file.name)
    target = store.root / weather.FOLDER / file.name
    file.save(target)
    return target


def _store_observations(store: Store, file: Location) -> None:
    downloaded = read_weather(file, ReadOptions(units="metric"), store.catalog().city.timezone)
    [source] = find_sources(file, scratch=Path())  # Only a DataFrame needs the scratch folder.
    with store.writing() as change:
        new = weather.keep_new_readings(downloaded, side_tables.read_weather(change))
        if not np.isnan(new.values).all():
            content = SideContent("weather", len(new.dates), weather=new)
            put_side_source(change, source.name, content, source.originals, "", replace=False)
