"""`ingest`, `remove` and `repair`."""

import logging
import os

from cabcast.core.errors import CabcastError
from cabcast.engine import choose_engine
from cabcast.ingestion.discovery import Input
from cabcast.ingestion.editions import OnOverlap
from cabcast.ingestion.ingest import ingest_sources
from cabcast.ingestion.receipt import Receipt
from cabcast.ingestion.removal import (
    drop_unused_copies,
    find_source,
    list_fingerprints,
    remove_source,
)
from cabcast.store import StoreLike, open_store, paths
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
) -> list[Receipt]:
    """Load files, folders and DataFrames of trips, counts, weather, events and zones.

    If any is refused, none is stored. Where another source covers the same days, `add` says that
    the two hold different trips, and `replace` that this one takes its place.
    """
    store = open_store(store)
    if not inputs:
        raise CabcastError("Give the store first, then at least one file, folder or DataFrame.")
    if add and replace:
        raise CabcastError("--add and --replace exclude each other. Give one of them.")
    on_overlap: OnOverlap = "add" if add else "replace" if replace else "refuse"
    service = None if service is None else paths.name_service(service)
    return ingest_sources(
        store, inputs, choose_engine(engine, store.root), service, options, on_overlap
    )


def remove(store: StoreLike, source: str | os.PathLike[str], *, service: str | None = None) -> None:
    """Take out a source, given by its name, or by the path or name of its file."""
    store = open_store(store)
    before = store.catalog()
    name, owner = find_source(before, os.fspath(source), service and store.choose_service(service))
    with store.writing() as change:
        remove_source(change, name, owner)
    drop_unused_copies(store, list_fingerprints(before))
    log.info("Removed %s", name)


def repair(store: StoreLike = None) -> list[str]:
    """Check every stored file, and rebuild or give up the damaged. Returns a sentence on each."""
    store = open_store(store)
    if not any((store.root / name).exists() for name in (paths.CATALOG, paths.CATALOG_COPY)):
        raise CabcastError(f"There is no store at {store.root}. Name it with --store.")
    advice = restore_catalog(store.root)
    with store.writing() as change:
        advice += repair_files(change)
    return advice
