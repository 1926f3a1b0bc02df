"""What one source holds, as far as its columns tell."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from cabcast.core.errors import CabcastError, OutageError
from cabcast.filesystem import Location
from cabcast.ingestion.discovery import Source
from cabcast.ingestion.matching.feeds import find_namesakes, is_numbered_like
from cabcast.ingestion.merge.handover import name_file
from cabcast.ingestion.merge.plan import SourcePlan, describe_source
from cabcast.ingestion.side_content import (
    read_covariates_beside,
    read_side_content,
    read_side_rows,
    read_weather_beside,
)
from cabcast.sources.kinds import Kind, identify
from cabcast.sources.trips.wide import is_wide, melt
from cabcast.sources.weather.reading import is_weather
from cabcast.store.catalog import Catalog, City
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
_MAX_HEADER_BYTES = 1 << 15


class PassedOverError(CabcastError):
    """A file that was found in a folder holds no data."""


def share_options(sources: list[Source], options: ReadOptions) -> list[tuple[Source, ReadOptions]]:
    """An option that names a column applies to the files that have it, or to all if none has."""
    named = {role: name for role, name in options.named.items() if name.lower() != NO_COLUMN}
    shares = [options] * len(sources)
    headers = [_list_columns(each, options) for each in sources] if named and sources[1:] else []
    for role, name in named.items():
        has_it = [has_column(columns, role, name) for columns in headers]
        if any(has_it):
            shares = [s if has else s.without(role) for s, has in zip(shares, has_it, strict=True)]
    return list(zip(sources, shares, strict=True))


def recall_options(
    catalog: Catalog, service: str | None, source: Source, options: ReadOptions
) -> ReadOptions:
    """Adds the options that were given for earlier files of the same feed or side table."""
    entries = (entry for name, entry in catalog.services.items() if service in (None, name))
    feeds = [feed for entry in entries for feed in entry.feeds]
    own = find_namesakes(feeds, source.name, options.feed)
    own = own or [f for f in feeds if not options.feed and is_numbered_like(f, source.name)]
    # All DataFrames share one name pattern, so it does not identify a side table.
    pattern = None if source.name.startswith("DataFrame") else find_pattern(source.name)
    tables = [table for table in catalog.side_tables if find_pattern(table.source) == pattern]
    named = tables[-1].columns if tables else {}
    if feed := max(own, key=lambda feed: feed.loaded_until, default=None):
        named = named | feed.columns
        if feed.statuses:
            words = (*feed.statuses.items(), *options.statuses.items())
            options = replace(options, statuses={fold(word): state for word, state in words})
        if BAD_ROWS in feed.answers:
            options = replace(options, skip_bad_rows=True)
    columns = _list_columns(source, options) if named else ()
    recalled = {
        role: name
        for role, name in named.items()
        if role not in options.named
        and (name.lower() == NO_COLUMN or has_column(columns, role, name))
    }
    return replace(options, columns={**recalled, **options.columns})


def read_source(
    source: Source, options: ReadOptions, service: str | None, city: City, scratch: Path
) -> tuple[SourcePlan | None, list[SideContent]]:
    """The plan for its trips or counts, and whatever else it holds. A count table may give both."""
    files, largest, timezone = source.files, _find_largest(source), city.timezone
    try:
        kind = identify(largest, options)
    except OutageError:
        raise
    except CabcastError as refusal:
        if source.is_from_folder and largest.name.lower().endswith(_NOTE_SUFFIXES):
            raise PassedOverError(str(refusal)) from None
        raise
    if kind not in (Kind.TRIPS, Kind.COUNTS):
        if files[1:]:
            return None, [read_side_rows(read_parts(files, source.name, options), kind, timezone)]
        return None, [read_side_content(largest, kind, options, timezone)]
    table, reading = None, options
    if kind is Kind.COUNTS and not files[1:]:
        table = read_table(largest, options)
        if not is_weather(table.columns, options) and is_wide(table):
            # Under a new name, so that Hadoop's copy of an earlier reading is not used again.
            files = (name_file(str(scratch)),)
            files[0].write_bytes(pack_table(melt(table)))
            table = None
            reading = replace(options, time=None, zone=None, value="pickups", columns={})
    plan = describe_source(files, source.name, reading, service, timezone)
    plan = replace(plan, options=options, originals=source.originals)
    if source.is_from_folder and _has_no_rows(plan):
        raise PassedOverError(f"{source.name} has a header but no rows.")
    if table is None:
        return plan, []
    weather, covariates = read_weather_beside(table, plan, timezone), None
    with suppress(CabcastError):  # The receipt names the columns that are left out.
        covariates = read_covariates_beside(table, plan, weather, is_chosen=False)
    return plan, [side for side in (weather, covariates) if side]


def _find_largest(source: Source) -> Location:
    return max(zip(source.files, source.originals, strict=True), key=lambda f: f[1].size)[0]


def _list_columns(source: Source, options: ReadOptions) -> Sequence[str]:
    with suppress(CabcastError):
        return read_table(_find_largest(source), options).columns
    return ()


def _has_no_rows(plan: SourcePlan) -> bool:
    """Whether this is what a daily export writes for a day without trips."""
    if sum(file.size for file in plan.originals) > _MAX_HEADER_BYTES:
        return False
    batches = (
        batch for file in plan.files for batch in read_batches(file.layout, [file.roles.time])
    )
    return not any(len(batch.columns[0]) or batch.malformed for batch in batches)
