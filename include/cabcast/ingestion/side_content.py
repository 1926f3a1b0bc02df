"""Weather, events, covariates and zones: in files of their own, or beside a table's counts."""

import logging
import re
from contextlib import suppress
from dataclasses import replace

import numpy as np

from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_COVARIATES
from cabcast.filesystem import Location
from cabcast.ingestion.merge.plan import SourcePlan
from cabcast.sources.covariates import (
    CovariateCells,
    average_cells,
    read_covariates,
    read_values,
    read_zones,
    varies_within_days,
)
from cabcast.sources.events import read_events
from cabcast.sources.kinds import Kind
from cabcast.sources.weather.reading import is_weather, open_weather, read_weather
from cabcast.sources.zones.names import read_zone_names
from cabcast.store import side_tables
from cabcast.store.side_sources import SideContent
from cabcast.tables import ReadOptions, Table, read_table
from cabcast.tables.date_and_clock import read_wall_times
from cabcast.tables.options import WEATHER_ROLES
from cabcast.tables.text import fold
from cabcast.tables.times import has_times_of_day

log = logging.getLogger(__name__)

# The model has its own calendar, which also knows the days ahead.
_CALENDAR = re.compile("(?:is)?(?:.*holiday|week(?:end|day)?|work(?:ing)?day|dayof.*|month|year)")


def read_side_content(
    file: Location, kind: Kind, options: ReadOptions, timezone: str | None
) -> SideContent:
    if kind is not Kind.ZONE_SHAPES:
        table = (open_weather if kind is Kind.WEATHER else read_table)(file, options)
        return read_side_rows(table, kind, timezone)
    from cabcast.sources.zones.shapes import read_zone_shapes

    shapes = read_zone_shapes(file, options)
    names = side_tables.pack_zone_names(shapes.names)
    return SideContent("zone shapes", len(shapes.zones), names, shapes.to_bytes())


def read_side_rows(table: Table, kind: Kind, timezone: str | None) -> SideContent:
    if kind is Kind.WEATHER:
        weather = read_weather(table, timezone=timezone)
        content = SideContent("weather", len(weather.dates) or len(table), weather=weather)
    elif kind is Kind.EVENTS:
        events = read_events(table, timezone=timezone)
        content = SideContent("events", len(events), side_tables.pack_events(events))
    elif kind is Kind.COVARIATES:
        covariates = read_covariates(table, timezone=timezone)
        content = SideContent("covariates", len(table), covariates=covariates)
    else:
        names = read_zone_names(table)
        content = SideContent("zone names", len(names), side_tables.pack_zone_names(names))
    return replace(content, columns=table.taken, left_out=table.left_out)


def read_weather_beside(table: Table, plan: SourcePlan, timezone: str | None) -> SideContent | None:
    """Columns that do not read as one station's weather are left out, unless they were named."""
    if not is_weather(table.columns, table.options):
        return None
    try:
        weather = read_side_rows(Table(table.layout, table.options, {}), Kind.WEATHER, timezone)
    except CabcastError as refusal:
        if not table.options.named.keys().isdisjoint(WEATHER_ROLES):
            raise
        log.warning("The weather is left out. %s", refusal)
        return None
    counted = plan.files[0].roles.taken.values()
    return replace(weather, left_out=tuple(n for n in weather.left_out if n not in counted))


def read_covariates_beside(
    table: Table, plan: SourcePlan, weather: SideContent | None, is_chosen: bool
) -> SideContent | None:
    """The columns that change over time: by the hour if they do so within a day, or else by day.

    An export also has columns that nobody knows beforehand, such as revenue. So unless the user
    has chosen them, a column must say yes or no, or have values for days that have no count yet.
    """
    keys = plan.files[0].roles
    taken = {*keys.taken.values(), *(weather.columns.values() if weather else ())}
    columns = list(filter(table.is_named, table.layout.list_others(taken)))
    columns = [name for name in columns if is_chosen or not _CALENDAR.fullmatch(fold(name))]
    if not columns:
        return None
    time = (keys.time, keys.clock) if keys.clock else (keys.time,)
    times = read_wall_times(table, time, plan.timezone, strict=False)
    dates = times.astype("M8[D]")
    is_counted = ~np.isnan(table.numbers(str(keys.count), strict=False)) & ~np.isnat(dates)
    is_ahead = dates > dates[is_counted].max() if is_counted.any() else is_counted
    zones = read_zones(table, keys.zone)
    found: list[CovariateCells] = []
    for column in columns:
        with suppress(CabcastError):  # It has words among its numbers.
            values = read_values(table, column)
            is_flag = np.isin(values[~np.isnan(values)], (0, 1)).all()
            if is_chosen or is_flag or np.isfinite(values[is_ahead]).any():
                found += filter(None, [_read_cells(column, times, *zones, values)])
    if len(found) > MAX_COVARIATES:
        raise CabcastError(
            f"{table.name} has {len(found):,} covariates, and the limit is {MAX_COVARIATES}. Keep "
            "those that should move demand."
        )
    named = {f"covariate {place}": cells.name for place, cells in enumerate(found, 1)}
    return SideContent("covariates", len(table), covariates=found, columns=named) if found else None


def _read_cells(
    name: str, times: np.ndarray, zones: np.ndarray, zone_codes: np.ndarray, values: np.ndarray
) -> CovariateCells | None:
    """None if it never changes. If it is the same in every zone, it is stored for the city."""
    import pandas as pd

    by_hour = has_times_of_day(times) and varies_within_days(times, zone_codes, values)
    steps = times.astype("M8[h]" if by_hour else "M8[D]")
    by_cell = pd.Series(values).groupby([steps.astype("M8[s]"), zone_codes]).mean()
    grid = by_cell.unstack()
    # A constant column still varies if it is mostly blank, as for a promotion.
    is_sparse = grid.count().between(1, by_cell.groupby(level=1).size() / 2, "left")
    if not ((grid.max() > grid.min()) | is_sparse).any():
        return None
    if not (grid.max(axis=1) > grid.min(axis=1)).any():
        zones, zone_codes = np.full(len(zones), "", object), 0 * zone_codes
    return average_cells(name, times, zones, zone_codes, values, by_hour)
