"""`cabcast status`, `demand` and `weather`."""

import datetime as dt
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cabcast.cli.options import DATE, measure_option, output_option, service_option, store_option
from cabcast.cli.output import show_table

if TYPE_CHECKING:
    from cabcast.store.catalog import Load
    from cabcast.store.status import ServiceStatus, Status

_LISTED = 10
_SOURCES_LISTED = 200

_from_option = click.option("--from", "start", type=DATE, help="The first day.")
_to_option = click.option("--to", "end", type=DATE, help="The last day.")


@click.command()
@click.option(
    "--check", is_flag=True, help="Fail on a gap, stale data, or a stale or losing model."
)
@service_option
@store_option
def status(check: bool, service: str | None, store: str | None) -> None:
    """Show sources, coverage, gaps and the current model."""
    from cabcast.api import contents

    found = contents.status(store, service=service, check=check)
    click.echo("\n".join(_describe_store(found, [] if check else found.problems)))
    if check and found.problems:
        raise click.ClickException("\n".join(["The check failed.", *found.problems]))


@click.command()
@click.option(
    "--every",
    type=click.Choice(["day", "hour", "30min", "15min", "10min", "5min"], case_sensitive=False),
    default="day",
    show_default=True,
)
@measure_option("booked", "wait-minutes")
@_from_option
@_to_option
@output_option()
@service_option
@store_option
def demand(output: Path | None, store: str | None, **options: Any) -> None:
    """Give the stored pickups, or another measure, by zone."""
    from cabcast.api.contents import stream_demand

    show_table(stream_demand(store, **options), output)


@click.command()
@_from_option
@_to_option
@output_option()
@store_option
def weather(output: Path | None, **options: Any) -> None:
    """Give the stored weather."""
    from cabcast.api import contents

    show_table(contents.weather(**options), output)


def _describe_store(found: "Status", problems: list[str]) -> Iterator[str]:
    from cabcast.store.city import list_missing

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


def _describe_service(service: "ServiceStatus") -> Iterator[str]:
    from cabcast.ingestion.receipt import describe_tally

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
    if earlier := list(by_source)[:-_SOURCES_LISTED]:
        yield f"    {len(earlier):,} earlier sources, and:"
    for source, loads in list(by_source.items())[-_SOURCES_LISTED:]:
        yield f"    {source}: {_describe_loads(loads)}"


def _describe_loads(loads: list["Load"]) -> str:
    from cabcast.store.spans import describe_days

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
    more = f" and {len(entries) - _LISTED} more" if entries[_LISTED:] else ""
    return (", ".join(entries[:_LISTED]) + more) or "none"
