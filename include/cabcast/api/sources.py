"""`ingest`, `remove` and `repair`."""

import datetime as dt
import logging
import os

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.engine import choose_engine
from cabcast.ingestion.discovery import Input
from cabcast.ingestion.ingest import ingest_sources
from cabcast.ingestion.receipt import Receipt
from cabcast.ingestion.removal import (
    drop_unused_copies,
    find_removal,
    remove_source,
)
from cabcast.store import StoreLike, open_store, paths
from cabcast.store.catalog import Answer
from cabcast.store.repair import repair_files, restore_catalog
from cabcast.tables import ReadOptions

log = logging.getLogger(__name__)


def ingest(
    store: StoreLike,
    *inputs: Input,
    service: str | None = None,
    add: bool = False,
    replace: bool = False,
    options: ReadOptions | None = None,
    engine: str | None = None,
    refuse_future: bool = False,
) -> list[Receipt]:
    """Load files, folders and DataFrames of trips, counts, weather, events and zones.

    If any is refused, none is stored. Where the rows cannot tell, `add` says that they are other
    trips than the stored ones, and `replace` that they restate them. `refuse_future` refuses
    demand dated after tomorrow, which allows for a store that has no time zone.
    """
    store = open_store(store)
    if not inputs:
        raise CabcastError("Give the store first, then at least one file, folder or DataFrame.")
    if add and replace:
        raise CabcastError(
            f"{option('add')} and {option('replace')} exclude each other. Give one of them."
        )
    answer: Answer | None = "add" if add else "replace" if replace else None
    service = None if service is None else paths.name_service(service)
    last_day = store.catalog().city.today() + dt.timedelta(1) if refuse_future else None
    runner = choose_engine(engine, store.root)
    return ingest_sources(store, inputs, runner, service, options, answer, last_day)


def remove(
    store: StoreLike,
    source: str | os.PathLike[str],
    *,
    service: str | None = None,
    load: int | str | None = None,
) -> None:
    """Take out a source, given by its name, or by the path or name of its file.

    Of a source with several loads, `load` says which: a number, "last" or "all".
    """
    store, given = open_store(store), os.fspath(source)
    owner, request = service and paths.name_service(service), f"{given} {service} {load}"
    if not (store.root / paths.PENDING).exists():
        store.read(lambda snapshot: find_removal(snapshot, given, owner, load))  # before any lock
    with store.writing() as change:
        if change.finished == request:
            log.info("Finished removing %s", given)
            return
        removal = find_removal(change, given, owner, load)
        remove_source(change, removal)
        change.label = request
    drop_unused_copies(store, [each.originals for each in removal.loads])
    loads = f" (load {removal.loads[0].number})" if load not in (None, "all") else ""
    log.info("Removed %s%s", removal.source, loads)


def repair(store: StoreLike = None) -> list[str]:
    """Check every stored file, and rebuild or give up the damaged. Returns a sentence on each."""
    store = open_store(store)
    if not any((store.root / name).exists() for name in (paths.CATALOG, paths.CATALOG_COPY)):
        raise CabcastError(f"There is no store at {store.root}. Name it with {option('store')}.")
    advice = restore_catalog(store.root)
    with store.writing() as change:
        advice += repair_files(change)
    return advice
