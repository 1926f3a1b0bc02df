"""Bringing a store with damaged files back to a whole state."""

from contextlib import suppress

import msgspec

from cabcast.core.clock import span_month
from cabcast.filesystem import Location
from cabcast.store import paths, spans
from cabcast.store.catalog import Span, is_sealed
from cabcast.store.city import set_city
from cabcast.store.fact_writer import FactWriter
from cabcast.store.models import drop_model
from cabcast.store.side_sources import rebuild_weather, remove_side_sources
from cabcast.store.snapshot import Change, DamagedFileError, Snapshot


def restore_catalog(root: Location) -> list[str]:
    """Where the catalog and its copy differ, the sounder one replaces the other."""
    names = [paths.CATALOG, paths.CATALOG_COPY]
    with suppress(DamagedFileError):
        Snapshot(root)  # Refuses a newer format before anything is made in the store.
    with (root / paths.LOCK).locked():
        contents = [(root / n).read_bytes() if (root / n).exists() else None for n in names]
        if contents[0] == contents[1]:
            return []
        sound, other = sorted(names, key=lambda name: _count_faults(root, name))
        Snapshot(root, sound)  # If both are damaged, this says so.
        (root / sound).copy_to(root / other)
    return [f"{other} differed from {sound}, and was restored from it."]


def _count_faults(root: Location, name: str) -> tuple[bool, int, bool]:
    """Whether a catalog is unreadable, how many files are not as it says, and if it was edited."""
    try:
        snapshot = Snapshot(root, name)
        content = (root / name).read_bytes()
    except (DamagedFileError, FileNotFoundError):
        return True, 0, True
    damaged = sum(not _is_whole(snapshot, path) for path in snapshot.catalog.checksums)
    return False, damaged, not is_sealed(content)


def repair_files(change: Change) -> list[str]:
    """Rebuild each damaged file, or else give it up. Returns a sentence about each."""
    damaged = [path for path in change.catalog.checksums if not _is_whole(change, path)]
    advice = dict.fromkeys(damaged, "was given up. The command that made it makes another.")
    for path in damaged:
        change.drop(path)
    for service in change.catalog.services:
        advice |= _repair_demand(change, service, damaged)
        advice |= _give_up_models(change, service, damaged)
    lost = {
        path: table
        for table in change.catalog.side_tables
        for path in {table.path, paths.outlines(table.path)}.intersection(damaged)
    }
    remove_side_sources(change, list({table.path: table for table in lost.values()}.values()))
    advice |= {path: f"was given up. Ingest {table.source} again." for path, table in lost.items()}
    if paths.WEATHER in damaged:
        rebuild_weather(change)
    set_city(change, change.catalog.city)
    derived = [paths.WEATHER, paths.HOLIDAYS, *map(paths.daily, change.catalog.services)]
    advice |= {path: "was rebuilt." for path in derived if path in damaged and change.holds(path)}
    return [f"{path} {outcome}" for path, outcome in advice.items()]


def _is_whole(snapshot: Snapshot, path: str) -> bool:
    try:
        snapshot.read(path)
    except DamagedFileError:
        return False
    return True


def _repair_demand(change: Change, service: str, damaged: list[str]) -> dict[str, str]:
    writer = FactWriter(change, service)
    advice: dict[str, str] = {}
    for month in spans.list_months(writer.entry.covered):
        own = {table: paths.monthly(table, service, month) for table in paths.MONTHLY}
        if lost := [path for path in own.values() if path in damaged]:
            has_records = change.holds(own[paths.RECORDS])
            for table in set(paths.MONTHLY) - {paths.RECORDS}:
                change.drop(own[table])
            sources = ", ".join(_give_up_month(writer, span_month(month), has_records))
            outcome = f"was given up, so {month} is unknown. Ingest or fetch again: {sources}"
            advice |= dict.fromkeys(lost, outcome if sources else "was rebuilt.")
    if paths.daily(service) in damaged:
        writer.touch(writer.entry.covered)
    writer.save()
    pages = f"{paths.of_service(paths.JOURNAL, service)}/"
    outcome = "was given up. Its loads still count, but can no longer be listed or removed."
    return advice | {path: outcome for path in damaged if path.startswith(pages)}


def _give_up_month(writer: FactWriter, month: Span, has_records: bool) -> list[str]:
    """Forgets what cannot be summed again from the records, and names its sources."""
    writer.touch([month])
    loads = writer.entry.summed_loads if has_records else writer.journal.list_loads()
    harmed = [load for load in loads if spans.clip(load.spans, month)]
    for load in harmed:
        feeds = {n: tuple(spans.subtract(held, [month])) for n, held in load.feeds.items()}
        writer.journal.remove(load)
        writer.journal.add(left := msgspec.structs.replace(load, feeds=feeds, is_harmed=True))
        if not feeds:
            writer.cut_summed(left, [month])
    for feed in [] if has_records else writer.entry.feeds:
        feed.seen = spans.subtract(feed.seen, [month])
    return list(dict.fromkeys(load.source for load in harmed))


def _give_up_models(change: Change, service: str, damaged: list[str]) -> dict[str, str]:
    entry = change.catalog.services[service]
    lost = [model for model in entry.models if model.path in damaged]
    for model in lost:
        drop_model(change, service, model)
    whole = {model.id for model in entry.models}
    entry.current_model, entry.previous_model, *_ = (
        *(model for model in (entry.current_model, entry.previous_model) if model in whole),
        None,
        None,
    )
    return {model.path: "was given up. `cabcast train` makes a new model." for model in lost}
