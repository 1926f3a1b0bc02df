"""The text of `cabcast status`."""

import datetime as dt
from collections import Counter
from collections.abc import Iterator

from cabcast.ingestion.receipt import describe_tally
from cabcast.store.catalog import Load
from cabcast.store.city import list_missing
from cabcast.store.spans import describe_days
from cabcast.store.status import ServiceStatus, Status

_MAX_ENTRIES = 10
_MAX_SOURCES = 200


def describe_store(found: Status, problems: list[str]) -> Iterator[str]:
    yield f"Store    {found.store}" + (" (simulated data)" if found.is_simulated else "")
    city = [found.city.timezone, found.city.holidays, found.city.location]
    yield f"City     {', '.join(str(part) for part in city if part) or 'not set'}"
    yield f"Weather  {' to '.join(map(str, found.weather_days or ['none']))}"
    for table in found.side_tables:
        owner = f" of {table.service}" if table.service else ""
        yield f"  {table.source}: {table.kind}{owner}, {table.rows:,} rows"
    for service in found.services:
        yield ""
        yield from _describe_service(service)
    if notes := list_missing(found.city) + problems:
        yield ""
        yield from notes


def _describe_service(service: ServiceStatus) -> Iterator[str]:
    extent = f"{service.first_day} to {service.last_day}"
    yield f"{service.name}: {extent}, {service.days_covered:,} days covered"
    set_aside = sum((Counter(load.set_aside) for load in service.loads), Counter[str]())
    rows = describe_tally(sum(load.rows_read for load in service.loads), set_aside)
    may_overlap = sum(bool(load.feeds) for load in service.loads) > 1
    yield f"  Rows     {rows}" + "; what several loads hold is stored once" * may_overlap
    yield f"  Gaps     {_list_days(service.gaps)}"
    if service.partial_days:
        yield f"  Partial  {_abridge(list(map(str, service.partial_days)))} (not trained on)"
    if model := service.model:
        yield f"  Model    {model.id}, trained until {model.trained_until}"
    else:
        yield "  Model    none"
    if service.advice:
        yield f"  Note     {service.advice}"
    if service.feeds[1:]:
        yield "  Feeds"
        for feed in service.feeds:
            absences = f", none for {_list_days(feed.absences)}" * bool(feed.absences)
            yield f"    {feed.name}: {feed.first_day} to {feed.last_day}{absences}"
    yield "  Sources"
    by_source: dict[str, list[Load]] = {}
    for load in service.loads:
        by_source.setdefault(load.source, []).append(load)
    if earlier := list(by_source)[:-_MAX_SOURCES]:
        yield f"    {len(earlier):,} earlier sources, and:"
    for source, loads in list(by_source.items())[-_MAX_SOURCES:]:
        yield f"    {source}: {_describe_loads(loads)}"


def _describe_loads(loads: list[Load]) -> str:
    extent = describe_days((min(load.start for load in loads), max(load.end for load in loads)))
    counted = sum(load.rows_counted for load in loads)
    account = f"{extent}, {counted:,} of {sum(load.rows_read for load in loads):,} rows counted"
    account += f" in {len(loads):,} loads" * (len(loads) > 1)
    return account + ", some since replaced" * any(load.is_cut for load in loads)


def _list_days(spans: list[tuple[dt.date, dt.date]]) -> str:
    return _abridge(
        [str(first) if first == last else f"{first} to {last}" for first, last in spans]
    )


def _abridge(entries: list[str]) -> str:
    more = f" and {len(entries) - _MAX_ENTRIES} more" if entries[_MAX_ENTRIES:] else ""
    return (", ".join(entries[:_MAX_ENTRIES]) + more) or "none"
