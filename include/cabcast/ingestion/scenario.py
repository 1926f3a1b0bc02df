"""A scenario: weather, events or covariates laid over a history. Nothing is written."""

import logging
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from cabcast.core.errors import CabcastError
from cabcast.core.history import Event, History, normalise_name
from cabcast.core.wording import option
from cabcast.core.zone_ids import ZoneLookup
from cabcast.sources.covariates import overlay_covariates, read_covariates
from cabcast.sources.events import is_events, read_events
from cabcast.sources.weather.merge import impose_weather
from cabcast.sources.weather.reading import is_weather, open_weather, read_weather
from cabcast.tables import ReadOptions, Table, TableSource
from cabcast.tables.text import list_columns

log = logging.getLogger(__name__)


def apply_scenario(
    history: History,
    sources: Iterable[TableSource],
    options: ReadOptions | None = None,
    zone_names: Mapping[str, str] | None = None,
    timezone: str | None = None,
) -> History:
    """Each file or DataFrame over the history and those before it.

    `zone_names` gives each id's name, so that a table may use either. A table may hold both
    weather and covariates. Columns that go unused are named in a warning.
    """
    lookup = ZoneLookup(history.zones, zone_names or {})
    for source in sources:
        table = open_weather(source, options or ReadOptions())
        history = _apply_table(history, table, lookup, timezone)
        if table.left_out:
            log.warning("%s: left out %s.", table.name, list_columns(table.left_out))
    return history


def _apply_table(
    history: History, table: Table, lookup: ZoneLookup, timezone: str | None
) -> History:
    known = {normalise_name(covariate.name) for covariate in history.covariates}
    covariates = [column for column in table.columns if normalise_name(column) in known]
    others = [column for column in table.columns if column not in covariates]
    kind = table.options.kind
    has_weather = kind == "weather" if kind else is_weather(others, table.options)
    if kind == "events" or (not (kind or covariates or has_weather) and is_events(others)):
        return _add_events(history, table, lookup, timezone)
    if not has_weather and not covariates:
        stored = list_columns([covariate.name for covariate in history.covariates]) or "none"
        raise CabcastError(
            f"{table.name} holds no weather, no events (which need a date and a name) and none of "
            f"the stored covariates ({stored}). It has: {list_columns(table.columns)}. To learn a "
            f"new covariate's effect, ingest its past with {option('kind', 'covariates')}, and "
            "train."
        )
    if covariates:
        layers = read_covariates(table, columns=covariates, timezone=timezone)
        _require_zones(table, {zone for cells in layers for zone in cells.zones}, lookup)
        history = replace(
            history, covariates=overlay_covariates(history.covariates, layers, lookup)
        )
    if has_weather:
        weather = read_weather(table, timezone=timezone)
        history = replace(history, weather=impose_weather(history.weather, weather))
    return history


def _add_events(
    history: History, table: Table, lookup: ZoneLookup, timezone: str | None
) -> History:
    """An event replaces the stored one of its name, zone and first day."""
    events = read_events(table, timezone=timezone)
    _require_zones(table, {event.zone or "" for event in events}, lookup)
    added = [replace(event, zone=event.zone and lookup.find(event.zone)) for event in events]
    if any(event.exclude for event in added):
        raise CabcastError(
            f"{table.name} excludes days, which changes what is learnt, and so cannot be a "
            "scenario. Ingest it, and train again."
        )
    restated = set(map(_identify, added))
    kept = [event for event in history.events if _identify(event) not in restated]
    return replace(history, events=(*kept, *added))


def _identify(event: Event) -> tuple[object, ...]:
    return normalise_name(event.name), event.zone, event.start


def _require_zones(table: Table, written: Collection[str], lookup: ZoneLookup) -> None:
    unknown = sorted(text for text in written if text and lookup.find(text) not in lookup.zones)
    if unknown:
        raise CabcastError(
            f"{table.name} names zones that have no demand: {list_columns(unknown)}. Use an id "
            f"or a name of these: {list_columns(lookup.zones)}."
        )
