"""Taking a source out of the store."""

import os
import posixpath

from cabcast.core.errors import CabcastError
from cabcast.filesystem import locate
from cabcast.store import Store, paths
from cabcast.store.catalog import Catalog, Load, SideTable
from cabcast.store.fact_writer import FactWriter
from cabcast.store.side_sources import remove_side_sources
from cabcast.store.snapshot import Change


def find_source(catalog: Catalog, given: str, service: str | None) -> tuple[str, str | None]:
    """The one source, and its service, that a name, a path or a file's name stands for."""
    stored: list[tuple[Load | SideTable, str | None]] = [
        (load, name)
        for name, entry in catalog.services.items()
        for load in entry.loads
        if service in (None, name)
    ]
    stored += [(table, None) for table in catalog.side_tables]
    names = [
        ((entry.source, owner), {entry.source, *(file.name for file in entry.originals)})
        for entry, owner in stored
    ]
    path = os.path.normpath(str(locate(given)))
    exact = {given, path}
    found = {key for key, known in names if known & exact} or {
        key for key, known in names if given in map(posixpath.basename, known)
    }
    # A path that held trips once and another kind of table later is still one source.
    found -= {(name, None) for name, owner in found if owner}
    if len(found) == 1:
        return found.pop()
    if not found:
        if inside := sorted({name for (name, _), _ in names if name.startswith(f"{path}/")}):
            raise CabcastError(
                f"{given} is a folder of sources, such as {inside[0]}. Remove each by its name."
            )
        raise CabcastError(f"The store has no source {given!r}. `cabcast status` lists them.")
    choices = ", ".join(sorted(f"{name} ({owner})" if owner else name for name, owner in found))
    raise CabcastError(f"{given!r} could be any of: {choices}. Give the whole path, or --service.")


def remove_source(change: Change, source: str, service: str | None) -> None:
    remove_side_sources(change, [t for t in change.catalog.side_tables if t.source == source])
    if service is None:
        return
    writer = FactWriter(change, service)
    for load in [load for load in writer.entry.loads if load.source == source]:
        writer.remove(load)
    writer.entry.side_by_side = [pair for pair in writer.entry.side_by_side if source not in pair]
    writer.save()


def list_fingerprints(catalog: Catalog) -> set[str]:
    loads = (load for entry in catalog.services.values() for load in entry.loads)
    return {file.fingerprint for load in loads for file in load.originals}


def drop_unused_copies(store: Store, fingerprints: set[str]) -> None:
    """Delete those of these files' raw copies that no stored load came from."""
    for fingerprint in fingerprints - list_fingerprints(store.catalog()):
        (store.root / paths.raw_copy(fingerprint)).remove()
