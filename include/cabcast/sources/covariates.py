"""Tables of the user's own numbers: a date or a time, perhaps a zone, and any named columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cabcast.core.clock import list_hours, may_be_repeated_hours
from cabcast.core.errors import CabcastError
from cabcast.core.history import Covariate, normalise_name
from cabcast.core.limits import MAX_COVARIATES, MAX_SPAN_YEARS
from cabcast.core.names import fold_name
from cabcast.core.wording import option
from cabcast.core.zone_ids import ZoneLookup
from cabcast.sources.zones.codes import name_zone
from cabcast.tables import ReadOptions, Table, TableSource, read_table, roles
from cabcast.tables.date_and_clock import find_time_columns, read_wall_times
from cabcast.tables.text import read_yes_or_no
from cabcast.tables.times import has_times_of_day


@dataclass(frozen=True)
class CovariateCells:
    """One column's filled cells. A zone is as the table writes it, and "" for the whole city."""

    name: str
    dates: np.ndarray  # datetime64[D], or [h] where they have times of day
    zones: np.ndarray
    values: np.ndarray


def read_covariates(
    source: TableSource,
    options: ReadOptions | None = None,
    columns: Sequence[str] = (),
    timezone: str | None = None,
) -> list[CovariateCells]:
    """Each named column of numbers, or of yes and no. `columns` or `options.value` choose some."""
    table = read_table(source, options)
    times = _read_times(table, timezone)
    zones, zone_codes = read_zones(table, table.find(roles.SIDE_ZONE))
    value = table.options.value
    columns = columns or ([table.require(value)] if value else table.left_out)
    if len(columns) > MAX_COVARIATES:
        raise CabcastError(
            f"{table.name} has {len(columns):,} covariates, and the limit is {MAX_COVARIATES}. "
            "Keep those that should move demand, and give zones in one column, called zone."
        )
    found: list[CovariateCells] = []
    for column in filter(table.is_named, columns):
        values = read_values(table, column)
        if not np.isnan(values).all():
            table.taken[f"covariate {len(found) + 1}"] = column
            _check_rows(table, column, times, zone_codes, values)
            is_daily = not has_times_of_day(times) or (
                _has_whole_days(times) and not varies_within_days(times, zone_codes, values)
            )
            found.append(average_cells(column, times, zones, zone_codes, values, not is_daily))
    if not found:
        raise CabcastError(
            f"{table.name} has no column of numbers beside its dates and zones. Add one for each "
            f"covariate, or give named days with {option('kind', 'events')}."
        )
    return found


def varies_within_days(times: np.ndarray, zone_codes: np.ndarray, values: np.ndarray) -> bool:
    """Whether some zone's rows of one day differ, if only by a blank."""
    firsts, cells = _group(times.astype("M8[D]"), zone_codes)
    return not np.array_equal(values, values[firsts][cells], equal_nan=True)


def average_cells(
    name: str,
    times: np.ndarray,
    zones: np.ndarray,
    zone_codes: np.ndarray,
    values: np.ndarray,
    by_hour: bool,
) -> CovariateCells:
    """The mean of the filled rows of each zone's day, or hour."""
    rows = np.flatnonzero(~np.isnan(values) & ~np.isnat(times))
    dates = times[rows].astype("M8[h]" if by_hour else "M8[D]")
    firsts, cells = _group(dates, zone_codes[rows])
    means = np.bincount(cells, values[rows]) / np.bincount(cells)
    return CovariateCells(name, dates[firsts], zones[rows[firsts]], means)


def _group(times: np.ndarray, zone_codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each time and zone, and each row's place among those."""
    seconds = np.where(np.isnat(times), 0, times.astype("M8[s]").view(np.int64))
    keys = seconds * (zone_codes.max(initial=0) + 1) + zone_codes
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def _has_whole_days(times: np.ndarray) -> bool:
    """Whether the median day has a row for each hour, unlike a list of an offer's hours."""
    hours = np.unique(times[~np.isnat(times)].astype("M8[h]"))
    return bool(np.median(np.unique(hours.astype("M8[D]"), return_counts=True)[1]) >= 23)


def overlay_covariates(
    covariates: Iterable[Covariate], layers: Iterable[CovariateCells], lookup: ZoneLookup
) -> tuple[Covariate, ...]:
    """Each layer's cells over those before it. Cells of zones that `lookup` lacks are dropped."""
    by_name = {normalise_name(covariate.name): covariate for covariate in covariates}
    for cells in layers:
        key = normalise_name(cells.name)
        empty = Covariate(cells.name, np.empty(0, "M8[D]"), None, cells.values[:0])
        by_name[key] = _overlay(by_name.get(key, empty), cells, lookup)
    return tuple(by_name.values())


def _overlay(below: Covariate, cells: CovariateCells, lookup: ZoneLookup) -> Covariate:
    """A covariate is hourly once a layer has several hours of a day. A day then fills its 24."""
    days = cells.dates.astype("M8[D]")
    if below.is_hourly or len(np.unique(cells.dates)) > len(np.unique(days)):
        if cells.dates.dtype == days.dtype:
            zones, values = cells.zones.repeat(24), cells.values.repeat(24)
            cells = CovariateCells(cells.name, list_hours(days), zones, values)
        dates = np.union1d(below.dates if below.is_hourly else list_hours(below.dates), cells.dates)
    else:
        cells, dates = replace(cells, dates=days), np.union1d(below.dates, days)
    rows, is_city = np.searchsorted(dates, cells.dates), cells.zones == ""
    if below.zones is None and is_city.all():
        values = below.align(dates, [""])[:, 0]
        values[rows] = cells.values
        return Covariate(below.name, dates, None, values)
    values = below.align(dates, lookup.zones)
    values[rows[is_city]] = cells.values[is_city, None]
    places = {zone: place for place, zone in enumerate(lookup.zones)}
    found = {text: places.get(lookup.find(text), -1) for text in set(cells.zones)}
    columns = np.array([found[text] for text in cells.zones], np.intp)
    known = columns >= 0
    values[rows[known], columns[known]] = cells.values[known]
    return Covariate(below.name, dates, lookup.zones, values)


def _read_times(table: Table, timezone: str | None) -> np.ndarray:
    dates = read_wall_times(table, find_time_columns(table, roles.COVARIATE_DATE), timezone)
    years = dates[~np.isnat(dates)].astype("M8[Y]")
    if len(years) and np.ptp(years.view(np.int64)) > MAX_SPAN_YEARS:
        raise CabcastError(
            f"{table.name} runs from {years.min()} to {years.max()}, and the limit is "
            f"{MAX_SPAN_YEARS} years. Correct its dates."
        )
    return dates


def read_zones(table: Table, column: str | None) -> tuple[np.ndarray, np.ndarray]:
    """Each row's zone, and a code that is the same for it in any case and width."""
    codes, texts = table.encode(column) if column else (np.zeros(len(table), np.intp), [""])
    zones = np.array(list(map(name_zone, texts)), object)
    _, folded = np.unique(list(map(fold_name, zones)), return_inverse=True)
    return zones[codes], folded[codes]


def read_values(table: Table, column: str) -> np.ndarray:
    """All NaN for a column that is mostly words, such as remarks."""
    values = table.numbers(column, strict=False)
    unread = table.find_filled(column, np.isnan(values))
    if not len(unread):
        return values
    cells = table.text(column)
    answers = {cell: read_yes_or_no(cell) for cell in set(cells[unread])}
    values[unread] = np.array([answers[cell] for cell in cells[unread]], float)
    if np.isnan(values[unread]).sum() > np.isfinite(values).sum():
        return np.full(len(cells), np.nan)
    table.check_cells(column, np.isnan(values), "is not a number, yes or no")
    return values


def _check_rows(
    table: Table, column: str, times: np.ndarray, zone_codes: np.ndarray, values: np.ndarray
) -> None:
    table.check_cells(column, ~np.isnan(values) & np.isnat(times), "has no date", "Fill it in")
    rows = np.flatnonzero(~np.isnan(values))
    firsts, cells = _group(times[rows], zone_codes[rows])
    earlier, is_timed = rows[firsts[cells]], has_times_of_day(times)
    differs = values[rows] != values[earlier]
    if differs.any() and not (is_timed and may_be_repeated_hours(times[rows[differs]])):
        first, row = earlier[differs][0], rows[differs][0]
        when = times[row].item() if is_timed else times[row].astype("M8[D]")
        raise CabcastError(
            f"{table.name}, rows {first + 1:,} and {row + 1:,}: {column} has two values for "
            f"{when}. A covariate has one for each time and zone: keep one row, or name the column "
            f"of zones with {option('zone')}."
        )
