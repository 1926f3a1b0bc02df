"""Bringing a store with damaged files back to a whole state."""

from contextlib import suppress

from msgspec.structs import replace

from cabcast.core.clock import span_month
from cabcast.core.counts import Counts
from cabcast.core.wording import command
from cabcast.filesystem import Location
from cabcast.store import paths, spans
from cabcast.store.catalog import Load, is_sealed
from cabcast.store.city import set_city
from cabcast.store.fact_writer import FactWriter
from cabcast.store.facts import name_block, unpack_blocks
from cabcast.store.migration import convert
from cabcast.store.models import drop_model
from cabcast.store.records import expand_counts, pack_records
from cabcast.store.side_sources import rebuild_weather, remove_side_sources
from cabcast.store.snapshot import Change, DamagedFileError, Snapshot


def restore_catalog(root: Location) -> list[str]:
    """Where the catalog and its copy differ, the sounder one replaces the other."""
    names = [paths.CATALOG, paths.CATALOG_COPY]
    with suppress(DamagedFileError):
        Snapshot(root, convert)  # Refuses a newer format before anything is made in the store.
    with (root / paths.LOCK).locked():
        contents = [(root / n).read_bytes() if (root / n).exists() else None for n in names]
        if contents[0] == contents[1]:
            return []
        sound, other = sorted(names, key=lambda name: _count_faults(root, name))
        Snapshot(root, convert, sound)  # If both are damaged, this says so.
        (root / sound).copy_to(root / other)
    return [f"{other} differed from {sound}, and was restored from it."]


def _count_faults(root: Location, name: str) -> tuple[bool, int, bool]:
    """Whether a catalog is unreadable, how many files are not as it says, and if it was edited."""
    try:
        snapshot = Snapshot(root, convert, name)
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
        for path in set(paths.list_parts(table.path)).intersection(damaged)
    }
    remove_side_sources(change, list({table.path: table for table in lost.values()}.values()))
    advice |= {path: f"was given up. Ingest {table.source} again." for path, table in lost.items()}
    weather = [paths.WEATHER, paths.hourly(paths.WEATHER)]
    if set(weather).intersection(damaged):
        rebuild_weather(change)
    set_city(change, change.catalog.city)
    derived = [*weather, paths.HOLIDAYS, *map(paths.daily, change.catalog.services)]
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
        own = {t: paths.monthly(t, service, month) for t in (*paths.SUMS, paths.RECORDS)}
        lost = {table: path for table, path in own.items() if path in damaged}
        outcomes = []
        if paths.RECORDS in lost:
            outcomes.append(_rebuild_records(change, writer, month))
        if lost.keys() - {paths.RECORDS}:
            outcomes.append(_rebuild_sums(writer, month, lost))
        advice |= dict.fromkeys(lost.values(), next(filter(None, outcomes), "was rebuilt."))
    if paths.daily(service) in damaged:
        writer.touch(writer.entry.covered)
    writer.save()
    pages = f"{paths.of_service(paths.JOURNAL, service)}/"
    outcome = "was given up. Its loads still count, but can no longer be listed or removed."
    return advice | {path: outcome for path in damaged if path.startswith(pages)}


def _rebuild_records(change: Change, writer: FactWriter, month: str) -> str:
    """From the month's counts, if they are whole. Its trips are then known by step and zone."""
    span, facts = span_month(month), paths.monthly(paths.FACTS, writer.service, month)
    loads = [n for n in writer.journal.list_loads() if n.feeds and spans.clip(n.spans, span)]
    blocks = unpack_blocks(change.read(facts), Counts) if change.holds(facts) else {}
    parts = []
    for feed in writer.entry.feeds:
        own = [load for load in loads if feed.number in load.feeds]
        if own and (counts := blocks.get(name_block(feed.number))):
            parts.append(expand_counts(counts, feed.number, own))
        elif not blocks:
            feed.seen = spans.subtract(feed.seen, [span])
    for load in loads:
        lost = [] if blocks else [span]
        held = {number: tuple(spans.subtract(own, lost)) for number, own in load.feeds.items()}
        is_coarse = bool(blocks) and not load.is_count_table
        writer.journal.add(replace(load, feeds=held, is_stale=True, is_coarse=is_coarse))
    if not blocks:
        return _explain_loss(month, loads)
    change.put(paths.monthly(paths.RECORDS, writer.service, month), pack_records(parts))
    return (
        f"was rebuilt from the counts of {month}, which stay. To have each trip's id, drop-off and "
        f"fare again, ingest again: {_name_sources(loads)}"
    )


def _rebuild_sums(writer: FactWriter, month: str, lost: dict[str, str]) -> str:
    """Feeds are summed again from their records. A summed load keeps its undamaged tables."""
    span = span_month(month)
    writer.touch([span])
    loads = [load for load in writer.entry.loads if spans.clip(load.spans, span)]
    is_counted = paths.FACTS not in lost
    for load in loads:
        writer.journal.remove(load)
        writer.journal.add(stale := replace(load, is_stale=True))
        if not is_counted:
            writer.cut_summed(stale, [span])
    if loads and is_counted:
        return f"was given up, and the counts stay. Ingest or fetch again: {_name_sources(loads)}"
    return _explain_loss(month, loads) if loads else ""


def _explain_loss(month: str, loads: list[Load]) -> str:
    return f"was given up, so {month} is unknown. Ingest or fetch again: {_name_sources(loads)}"


def _name_sources(loads: list[Load]) -> str:
    return ", ".join(dict.fromkeys(load.source for load in loads))


def _give_up_models(change: Change, service: str, damaged: list[str]) -> dict[str, str]:
    entry = change.catalog.services[service]
    lost = [model for model in entry.models if model.path in damaged]
    for model in lost:
        drop_model(change, service, model)
    whole = {model.id for model in entry.models}
    kept = [model for model in (entry.current_model, entry.previous_model) if model in whole]
    entry.current_model, entry.previous_model = [*kept, None, None][:2]
    return {model.path: f"was given up. {command('train')} makes a new model." for model in lost}
