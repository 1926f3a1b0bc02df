"""Tables of the user's own daily numbers: a date, perhaps a zone, and any named columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from cabcast.core.errors import CabcastError
from cabcast.core.history import Covariate, normalise_name
from cabcast.core.limits import MAX_COVARIATES, MAX_SPAN_YEARS
from cabcast.core.wording import option
from cabcast.core.zone_ids import ZoneLookup
from cabcast.sources.zones.codes import name_zone
from cabcast.tables import ReadOptions, Table, TableSource, read_table, roles
from cabcast.tables.text import read_yes_or_no


@dataclass(frozen=True)
class CovariateCells:
    """One column's filled cells. A zone is as the table writes it, and "" for the whole city."""

    name: str
    dates: np.ndarray
    zones: np.ndarray
    values: np.ndarray


def read_covariates(
    source: TableSource, options: ReadOptions | None = None, columns: Sequence[str] = ()
) -> list[CovariateCells]:
    """Each named column of numbers, or of yes and no. `columns` or `options.value` choose some."""
    table = read_table(source, options)
    dates = _read_dates(table, table.require_role(roles.COVARIATE_DATE, table.options.time))
    zones, zone_codes = read_zones(table, table.find(roles.SIDE_ZONE, table.options.zone))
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
            rows = _choose_rows(table.name, column, dates, zone_codes, values)
            found.append(CovariateCells(column, dates[rows], zones[rows], values[rows]))
    if not found:
        raise CabcastError(
            f"{table.name} has no column of numbers beside its dates and zones. Add one for each "
            f"covariate, or give named days with {option('kind', 'events')}."
        )
    return found


def overlay_covariates(
    covariates: Iterable[Covariate], layers: Iterable[CovariateCells], lookup: ZoneLookup
) -> tuple[Covariate, ...]:
    """Each layer's cells over those before it. Cells of zones that `lookup` lacks are dropped."""
    by_name = {normalise_name(covariate.name): covariate for covariate in covariates}
    for cells in layers:
        key = normalise_name(cells.name)
        empty = Covariate(cells.name, cells.dates[:0], None, cells.values[:0])
        by_name[key] = _overlay(by_name.get(key, empty), cells, lookup)
    return tuple(by_name.values())


def _overlay(below: Covariate, cells: CovariateCells, lookup: ZoneLookup) -> Covariate:
    dates = np.union1d(below.dates, cells.dates)
    rows, is_city = np.searchsorted(dates, cells.dates), cells.zones == ""
    if below.zones is None and is_city.all():
        values = below.align(dates, [""])[:, 0]
        values[rows] = cells.values
        return Covariate(below.name, dates, None, values)
    values = below.align(dates, lookup.zones)
    values[rows[is_city]] = cells.values[is_city, None]
    columns = _place_zones(cells.zones.tolist(), lookup)
    known = columns >= 0
    values[rows[known], columns[known]] = cells.values[known]
    return Covariate(below.name, dates, lookup.zones, values)


def _place_zones(written: Sequence[str], lookup: ZoneLookup) -> np.ndarray:
    places = {zone: place for place, zone in enumerate(lookup.zones)}
    found = {text: places.get(lookup.find(text), -1) for text in set(written)}
    return np.array([found[text] for text in written], np.intp)


def _read_dates(table: Table, column: str) -> np.ndarray:
    dates = table.times(column).astype("M8[D]")
    years = dates[~np.isnat(dates)].astype("M8[Y]")
    if len(years) and np.ptp(years.view(np.int64)) > MAX_SPAN_YEARS:
        raise CabcastError(
            f"{table.name} runs from {years.min()} to {years.max()}, and the limit is "
            f"{MAX_SPAN_YEARS} years. Correct its dates."
        )
    return dates


def read_zones(table: Table, column: str | None) -> tuple[np.ndarray, np.ndarray]:
    """Each row's zone, and a code that is the same for it in any letter case."""
    codes, texts = table.encode(column) if column else (np.zeros(len(table), np.intp), [""])
    zones = np.array(list(map(name_zone, texts)), object)
    _, folded = np.unique([zone.casefold() for zone in zones], return_inverse=True)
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
    words = unread[np.isnan(values[unread])]
    if len(words) > np.isfinite(values).sum():
        return np.full(len(cells), np.nan)
    if len(words):
        raise CabcastError(
            f"{table.name}, column {column!r}, row {words[0] + 1:,}: {cells[words[0]][:60]!r} is "
            "not a number, yes or no. Correct it, or leave the cell empty."
        )
    return values


def _choose_rows(
    table: str, column: str, dates: np.ndarray, zone_codes: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """The first filled row of each day and zone."""
    rows = np.flatnonzero(~np.isnan(values))
    if len(undated := rows[np.isnat(dates[rows])]):
        raise CabcastError(f"{table}, row {undated[0] + 1:,}: {column} has no date. Fill it in.")
    keys = dates[rows].view(np.int64) * (zone_codes.max() + 1) + zone_codes[rows]
    _, firsts, cells = np.unique(keys, return_index=True, return_inverse=True)
    earlier = rows[firsts[cells]]
    if (differs := values[rows] != values[earlier]).any():
        first, row = earlier[differs][0], rows[differs][0]
        raise CabcastError(
            f"{table}, rows {first + 1:,} and {row + 1:,}: {column} has two values for "
            f"{dates[row]}. A covariate has one for each day and zone: keep one row, or name the "
            f"column of zones with {option('zone')}."
        )
    return rows[np.sort(firsts)]
