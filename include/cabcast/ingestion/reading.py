"""What one source holds, as far as its columns tell."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from cabcast.core.errors import CabcastError, OutageError
from cabcast.filesystem import Location, locate
from cabcast.ingestion.beside_counts import read_covariates_beside, read_weather_beside
from cabcast.ingestion.discovery import Source
from cabcast.ingestion.matching.feeds import find_namesakes, is_numbered_like
from cabcast.ingestion.merge.plan import SourcePlan, describe_source
from cabcast.ingestion.side_content import read_side_content, read_side_rows
from cabcast.sources.kinds import Kind, identify
from cabcast.sources.trips.wide import is_wide, melt
from cabcast.sources.weather.reading import is_weather
from cabcast.store.catalog import Catalog
from cabcast.store.feeds import BAD_ROWS, find_pattern
from cabcast.store.side_sources import SideContent
from cabcast.tables import ReadOptions, read_table
from cabcast.tables.batches import read_batches
from cabcast.tables.options import NO_COLUMN
from cabcast.tables.parquet import pack_table
from cabcast.tables.role_finder import has_column
from cabcast.tables.table import read_parts
from cabcast.tables.text import fold

# Files of these kinds that lie in a folder are as often notes and settings as data.
_NOTE_SUFFIXES = (".txt", ".json")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_MOST_HEADER_BYTES = 1 << 15


class PassedOverError(CabcastError):
    """A file that was found in a folder holds no data."""


@dataclass(frozen=True)
class Content:
    """A table of counts with weather or covariates beside them has both a `plan` and `sides`."""

    source: Source
    options: ReadOptions
    plan: SourcePlan | None = None
    sides: tuple[SideContent, ...] = ()


def mark_sheet(source: Source, sheet: str | None) -> Source:
    """A sheet that is asked for is a source of its own, named like a file in a folder."""
    if not (sheet and source.name.lower().endswith(_WORKBOOK_SUFFIXES)):
        return source
    return replace(source.set_apart(fold(sheet)), name=f"{source.name}/{fold(sheet)}")


def share_options(sources: Sequence[Source], options: ReadOptions) -> list[ReadOptions]:
    """An option that names a column applies to the files that have it, or to all if none has."""
    named = {role: name for role, name in options.named.items() if name.lower() != NO_COLUMN}
    shares = [options] * len(sources)
    tables = [_list_columns(source, options) for source in sources] if named and sources[1:] else []
    for name, column in named.items():
        has_it = [has_column(columns or (), name, column) for columns in tables]
        if any(has_it):
            shares = [s if has else s.without(name) for s, has in zip(shares, has_it, strict=True)]
    return shares


def recall_options(
    catalog: Catalog, service: str | None, source: Source, options: ReadOptions
) -> ReadOptions:
    """With what was said of the same feed's earlier files, or of a side table's."""
    entries = (entry for name, entry in catalog.services.items() if service in (None, name))
    feeds = [feed for entry in entries for feed in entry.feeds]
    own = find_namesakes(feeds, source.name, options.feed)
    own = own or [f for f in feeds if not options.feed and is_numbered_like(f, source.name)]
    # Frames all have one name, which says nothing of their kind.
    pattern = None if source.name.startswith("DataFrame") else find_pattern(source.name)
    tables = (
        each for each in reversed(catalog.side_tables) if find_pattern(each.source) == pattern
    )
    named = next((table.columns for table in tables), {})
    if feed := max(own, key=lambda feed: feed.loaded_until, default=None):
        named = named | feed.columns
        if feed.statuses:
            words = (*feed.statuses.items(), *options.statuses.items())
            options = replace(options, statuses={fold(word): state for word, state in words})
        if BAD_ROWS in feed.answers:
            options = replace(options, skip_bad_rows=True)
    columns = (_list_columns(source, options) or ()) if named else ()
    recalled = {
        role: name
        for role, name in named.items()
        if role not in options.named
        and (name.lower() == NO_COLUMN or has_column(columns, role, name))
    }
    return replace(options, columns={**recalled, **options.columns})


def read_content(
    source: Source, options: ReadOptions, service: str | None, timezone: str | None, scratch: Path
) -> Content:
    largest = _find_largest(source)
    try:
        kind = identify(largest, options)
    except OutageError:
        raise
    except CabcastError as refusal:
        if source.is_from_folder and largest.name.lower().endswith(_NOTE_SUFFIXES):
            raise PassedOverError(str(refusal)) from None
        raise
    if kind not in (Kind.TRIPS, Kind.COUNTS):
        if source.files[1:]:
            side = read_side_rows(read_parts(source.files, source.name, options), kind, timezone)
        else:
            side = read_side_content(largest, kind, options, timezone)
        return Content(source, options, sides=(side,))
    table, reading = None, options
    if kind is Kind.COUNTS and not source.files[1:]:
        table = read_table(largest, options)
        if not is_weather(table.columns, options) and is_wide(table):
            melted = locate(tempfile.mkdtemp(dir=scratch)) / "melted.parquet"
            melted.write_bytes(pack_table(melt(table)))
            source = replace(source, files=(melted,))
            reading = replace(options, time=None, zone=None, value="pickups", columns={})
            table = None
    plan = describe_source(source.files, source.name, reading, service, timezone)
    if source.is_from_folder and _has_no_rows(source, plan):
        raise PassedOverError(f"{source.name} has a header but no rows.")
    sides: list[SideContent | None] = []
    if table is not None:
        sides.append(read_weather_beside(table, timezone))
        with suppress(CabcastError):  # The receipt names the columns that are left out.
            sides.append(read_covariates_beside(table, plan, sides[0], is_chosen=False))
    return Content(source, options, replace(plan, options=options), tuple(filter(None, sides)))


def _find_largest(source: Source) -> Location:
    return max(zip(source.files, source.originals, strict=True), key=lambda f: f[1].size)[0]


def _list_columns(source: Source, options: ReadOptions) -> Sequence[str] | None:
    with suppress(CabcastError):
        return read_table(_find_largest(source), options).columns
    return None


def _has_no_rows(source: Source, plan: SourcePlan) -> bool:
    """Whether this is what a daily export writes for a day without trips."""
    if sum(file.size for file in source.originals) > _MOST_HEADER_BYTES:
        return False
    batches = (
        batch for file in plan.files for batch in read_batches(file.layout, [file.roles.time])
    )
    return not any(len(batch.columns[0]) or batch.malformed for batch in batches)
