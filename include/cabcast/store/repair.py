"""Bringing a store with damaged files back to a whole state."""

from cabcast.filesystem import Location
from cabcast.store import paths, spans
from cabcast.store.city import set_city
from cabcast.store.fact_writer import FactWriter
from cabcast.store.side_sources import rebuild_weather, remove_side_sources
from cabcast.store.snapshot import Change, DamagedFileError, read_catalog


def restore_catalog(root: Location) -> list[str]:
    try:
        read_catalog(root)
    except DamagedFileError:
        with (root / paths.LOCK).locked():
            read_catalog(root, paths.CATALOG_COPY)
            (root / paths.CATALOG_COPY).copy_to(root / paths.CATALOG)
        return [f"{paths.CATALOG} was restored from its copy."]
    return []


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
    advice |= {path: "was rebuilt." for path in damaged if change.holds(path)}
    return [f"{path} {outcome}" for path, outcome in advice.items()]


def _is_whole(change: Change, path: str) -> bool:
    try:
        change.read(path)
    except DamagedFileError:
        return False
    return True


def _repair_demand(change: Change, service: str, damaged: list[str]) -> dict[str, str]:
    writer, advice = FactWriter(change, service), {}
    for month in spans.list_months(writer.entry.covered):
        if (path := paths.facts(service, month)) in damaged:
            sources = ", ".join(dict.fromkeys(writer.forget_month(month)))
            advice[path] = f"was given up, so {month} is unknown. Ingest or fetch again: {sources}"
    if paths.daily(service) in damaged:
        writer.rebuild_days()
    writer.save()
    return advice


def _give_up_models(change: Change, service: str, damaged: list[str]) -> dict[str, str]:
    entry = change.catalog.services[service]
    lost = [model for model in entry.models if model.path in damaged]
    entry.models = [model for model in entry.models if model not in lost]
    whole = {model.id for model in entry.models}
    entry.current_model, entry.previous_model, *_ = (
        *(model for model in (entry.current_model, entry.previous_model) if model in whole),
        None,
        None,
    )
    return {model.path: "was given up. `cabcast train` makes a new model." for model in lost}
