"""`ingest`, `remove` and `repair`."""

import logging
import os
import tempfile
from collections import Counter
from pathlib import Path

from cabcast.errors import CabcastError
from cabcast.jobs import choose_engine
from cabcast.loading.city import list_missing
from cabcast.loading.editions import OnOverlap
from cabcast.loading.finding import Input
from cabcast.loading.ingestion import Ingestion
from cabcast.loading.receipt import Receipt, describe_tally
from cabcast.loading.removal import find_source, list_fingerprints, remove_raw_copies, remove_source
from cabcast.loading.repair import repair_files, restore_catalog
from cabcast.store import Store, StoreLike, open_store, paths
from cabcast.store.history import list_unknown_event_zones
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
    ingestion = Ingestion(
        store,
        choose_engine(engine, store.root),
        None if service is None else paths.name_service(service),
        options or ReadOptions(),
        on_overlap,
    )
    store.finish_interrupted_change()
    before = store.catalog()
    with tempfile.TemporaryDirectory(prefix="cabcast-") as scratch:
        try:
            receipts = ingestion.run(inputs, Path(scratch))
        finally:
            _drop_unused_copies(store, list_fingerprints(before) | ingestion.list_fingerprints())
    _announce(receipts)
    if any(receipt.kind == "events" for receipt in receipts):
        for zone in store.read(list_unknown_event_zones):
            log.warning("No service has a zone %r, so its events have no effect.", zone)
    if not before.list_services() and any(receipt.service for receipt in receipts):
        for lack in list_missing(store.catalog().city):
            log.info(lack)
    return receipts


def remove(store: StoreLike, source: str | os.PathLike[str], *, service: str | None = None) -> None:
    """Take out a source, given by its name, or by the path or name of its file."""
    store = open_store(store)
    before = store.catalog()
    name, owner = find_source(before, os.fspath(source), service and store.choose_service(service))
    with store.writing() as change:
        remove_source(change, name, owner)
    _drop_unused_copies(store, list_fingerprints(before))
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


def _drop_unused_copies(store: Store, fingerprints: set[str]) -> None:
    remove_raw_copies(store.root, fingerprints - list_fingerprints(store.catalog()))


def _announce(receipts: list[Receipt]) -> None:
    for receipt in receipts:
        log.info("%s", receipt)
    counted = [receipt for receipt in receipts if receipt.service and receipt.changed]
    if len(counted) > 1:
        set_aside = sum((Counter(receipt.set_aside) for receipt in counted), Counter[str]())
        log.info("In all: %s", describe_tally(sum(r.rows_read for r in counted), set_aside))
    if not any(receipt.changed for receipt in receipts):
        log.info("Nothing changed.")
