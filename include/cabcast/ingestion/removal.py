"""Taking a source, or one of its loads, out of the store."""

import os
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass

from cabcast.core.errors import CabcastError
from cabcast.core.wording import command, option
from cabcast.filesystem import locate
from cabcast.store import Store, paths, spans
from cabcast.store.catalog import Load, Original, SideTable
from cabcast.store.fact_writer import FactWriter
from cabcast.store.journal import Journal
from cabcast.store.side_sources import remove_side_sources
from cabcast.store.snapshot import Change, Snapshot

ALL, LAST = "all", "last"
_LOADS_SHOWN = 5


@dataclass(frozen=True)
class Removal:
    source: str
    service: str | None
    loads: list[Load]
    tables: list[SideTable]  # They go with the source's last load.


def find_removal(
    snapshot: Snapshot, given: str, service: str | None, which: int | str | None
) -> Removal:
    """The one source that a name, a path or a file's name stands for, and `which` of its loads."""
    loads = {
        name: Journal(snapshot, name).list_loads()
        for name in snapshot.catalog.services
        if service in (None, name)
    }
    stored: list[tuple[Load | SideTable, str | None]] = [
        (load, name) for name, listed in loads.items() for load in listed
    ]
    tables = [
        t for t in snapshot.catalog.side_tables if not service or t.service in (None, service)
    ]
    source, owner = _find_source([*stored, *((table, None) for table in tables)], given)
    tables = [table for table in tables if table.source == source]
    own = [load for load in loads[owner] if load.source == source] if owner else []
    if which == ALL or (which is None and not own[1:]):
        return Removal(source, owner, own, tables)
    chosen = own[-1:] if which == LAST else [load for load in own if str(load.number) == str(which)]
    if chosen:
        return Removal(source, owner, chosen, tables)
    if not own:
        raise CabcastError(f"{source} has no loads of its own. Remove it without {option('load')}.")
    newest = (
        f"  {load.number}: {spans.describe_days((load.start, load.end))}, {load.rows_counted:,} "
        f"rows, loaded {load.loaded_at:%Y-%m-%d %H:%M} UTC"
        for load in own[-_LOADS_SHOWN:]
    )
    days = len(spans.list_days(span for load in own for span in load.spans))
    fault = f"has {len(own):,} loads, of {days:,} days" if which is None else f"has no load {which}"
    raise CabcastError(
        f"{source} {fault}. Take one out with {option('load', 'last')} or "
        f"{option('load', 'NUMBER')}, or all of them with {option('load', 'all')}. The newest "
        "are:\n" + "\n".join(newest)
    )


def remove_source(change: Change, removal: Removal) -> None:
    source, is_gone = removal.source, True
    if removal.service:
        writer = FactWriter(change, removal.service)
        writer.remove(removal.loads)
        is_gone = all(load.source != source for load in writer.journal.list_loads())
        if is_gone:
            writer.entry.side_by_side = [p for p in writer.entry.side_by_side if source not in p]
        writer.save()
    if is_gone:
        remove_side_sources(change, removal.tables)


def drop_unused_copies(store: Store, sources: Sequence[tuple[Original, ...]]) -> None:
    """Delete the raw copies of those sources' files that no stored load came from."""

    def list_unused(snapshot: Snapshot) -> set[str]:
        journals = [Journal(snapshot, service) for service in snapshot.catalog.services]
        unused = (files for files in sources if not any(j.find(files) for j in journals))
        return {file.fingerprint for files in unused for file in files}

    if sources and (store.root / paths.raw_copy("")).exists():
        for fingerprint in store.read(list_unused):
            (store.root / paths.raw_copy(fingerprint)).remove()


def _find_source(
    stored: Sequence[tuple[Load | SideTable, str | None]], given: str
) -> tuple[str, str | None]:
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
        raise CabcastError(f"The store has no source {given!r}. {command('status')} lists them.")
    choices = ", ".join(sorted(f"{name} ({owner})" if owner else name for name, owner in found))
    raise CabcastError(
        f"{given!r} could be any of: {choices}. Give one of these, or {option('service')}."
    )
