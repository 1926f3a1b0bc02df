"""A file of cabs: how many are idle in each zone, or a row for each cab."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.core.zone_ids import ZoneLookup, sort_zones
from cabcast.filesystem import Location, locate
from cabcast.planning.settings import MAX_CABS
from cabcast.sources.zones.codes import name_zone
from cabcast.store.side_tables import ZoneBook
from cabcast.tables import ReadOptions, Table, TableSource, read_table, roles
from cabcast.tables.batches import read_batches
from cabcast.tables.layout import find_layout
from cabcast.tables.role_finder import RoleFinder
from cabcast.tables.roles import Role
from cabcast.tables.text import fold, list_columns

_IDLE = "idle|free|available|vacant|empty|waiting"
_BUSY = "busy|hired|occupied|engaged|booked|ontrip|enroute|pob|off|offline|offduty|break|onbreak"
_CABS = "(?:cab|taxi|vehicle|car|driver)"
_COUNT = Role(
    "cabs",
    "value",
    f"(?:{_IDLE})(?:{_CABS}s|count)|{_CABS}s(?:{_IDLE}) (?:n|num|numberof)?{_CABS}s|{_CABS}s?count "
    f"{_IDLE} count|n",
)
_ZONE = Role(
    "zones", "zone", f"(?:current)?zone {roles.ZONE.patterns} {roles.STAND.patterns} location"
)
_CAB = Role("cab ids", "vehicle", f"{roles.CAB.patterns} id")
_STATUS = Role("statuses", "status", f"{_CABS}?(?:status|state)")
_FREE_IN = Role("minutes until free", "minutes", "freein(?:min|mins|minutes)?")
_OF_TRIPS = (roles.PICKUP_TIME, roles.WANTED_TIME, roles.DROPOFF_TIME, roles.TOTAL, roles.COUNT)


@dataclass(frozen=True)
class CabRows:
    zones: np.ndarray  # ids
    cabs: np.ndarray
    free_in_minutes: np.ndarray | None = None  # zero for idle cabs; None if it lists only those
    ids: np.ndarray | None = None  # if each row is one cab, with an id
    points: np.ndarray | None = None  # rows × (longitude, latitude)
    warnings: tuple[str, ...] = ()

    @property
    def is_idle(self) -> np.ndarray:
        return self.cabs > 0 if self.free_in_minutes is None else self.free_in_minutes == 0


def read_cabs(
    source: TableSource,
    zones: Sequence[str],
    book: ZoneBook,
    options: ReadOptions | None = None,
    idle: Sequence[str] = (),
) -> CabRows:
    """`zones` are those that the store knows, and `idle` the fleet's own words for an idle cab.

    A busy cab's zone is where it will come free.
    """
    table = read_table(source, options)
    finder = RoleFinder(table.columns, table.options, table.name)
    id_column = None if table.find(_COUNT) else finder.pick(_CAB)
    if _has_no_rows(source, table):
        nothing, ids = np.empty(0, object), np.empty(0, object) if id_column else None
        return CabRows(nothing, nothing.astype(int), ids=ids, warnings=("The file lists no cab.",))
    ids, points = table.text(id_column) if id_column else None, _read_points(table)
    places = _read_places(table, zones, book, points)
    column = table.find(_FREE_IN)
    minutes = np.nan_to_num(table.numbers(column)).clip(0) if column else np.zeros(len(places))
    is_idle, warnings = _find_idle(table, idle)
    cabs = np.where((minutes > 0) | is_idle, _count_cabs(table, ids), 0)
    if cabs.any() and not np.isin(places, zones).any():
        raise CabcastError(
            f"{table.name} has no cab in a zone of the store. It has "
            f"{list_columns(sort_zones(places))}, and the store {list_columns(zones)}."
        )
    if unplaced := cabs[places == ""].sum():
        warnings.append(f"The file has no zone for {unplaced} of its cabs, which are left out.")
    kept = (places != "") & (cabs > 0)
    details = (minutes if column else None, ids, points)
    own_minutes, own_ids, own_points = (None if each is None else each[kept] for each in details)
    return CabRows(places[kept], cabs[kept], own_minutes, own_ids, own_points, tuple(warnings))


def is_cab_list(table: Table, idle: Sequence[str] = (), is_named_so: bool = False) -> bool:
    """Whether the columns show cabs at one moment, and not trips.

    A time, a zone and a cab's id could be either, and `is_named_so` then decides.
    """
    # A bare count could be of cabs or of pickups.
    columns = [column for column in table.columns if fold(column) not in ("count", "n")]
    zone, cab = _ZONE.pick(columns), roles.CAB.pick(columns)
    places = [zone] if zone else [roles.LONGITUDE.pick(columns), roles.LATITUDE.pick(columns)]
    if not all(places) or any(role.match(columns) for role in _OF_TRIPS):
        return False
    if status := _STATUS.pick(columns):
        words = {*_IDLE.split("|"), *map(fold, idle)} - {"waiting"}  # A booking may wait too.
        if words & set(map(fold, table.encode(status)[1])):
            return True
    if is_named_so:
        has_cabs = bool(cab or _COUNT.match(table.columns))
    else:
        has_cabs = bool(_COUNT.match(columns) or (cab and set(columns) == {cab, *places}))
    if not (has_cabs or _FREE_IN.match(columns)):
        return False
    # A history lists the same cab or zone many times.
    key = _CAB.pick(columns) or zone
    return key is None or len(table.encode(key)[1]) >= len(table)


def _has_no_rows(source: TableSource, table: Table) -> bool:
    """A list of idle cabs is empty when all are busy, which is no mistake."""
    if not isinstance(source, str | os.PathLike | Location):
        return not len(table)
    layout = find_layout(locate(source), table.name, table.options)
    batches = read_batches(layout, table.columns[:1])
    return not any(len(batch.columns[0]) or batch.malformed for batch in batches)


def _read_points(table: Table) -> np.ndarray | None:
    """A position that cannot be read is NaN."""
    columns = [table.find(role) for role in (roles.LONGITUDE, roles.LATITUDE)]
    numbers = [table.numbers(column, strict=False) for column in columns if column]
    return np.column_stack(numbers) if len(numbers) == len(columns) else None


def _read_places(
    table: Table, zones: Sequence[str], book: ZoneBook, points: np.ndarray | None
) -> np.ndarray:
    if column := table.find(_ZONE, table.options.zone):
        lookup = ZoneLookup(zones, book.names_by_id)
        return np.array([lookup.find(name_zone(text)) for text in table.text(column)], object)
    if points is None or not (shapes := book.load_shapes()):
        raise _ZONE.explain_absence(table.columns, table.name)
    return np.array([*shapes.zones, ""], object)[shapes.locate(*points.T.copy())]


def _count_cabs(table: Table, ids: np.ndarray | None) -> np.ndarray:
    if column := table.find(_COUNT, table.options.value):
        cabs = np.nan_to_num(table.numbers(column))
        if (wrong := cabs[(cabs < 0) | (cabs != cabs.round())]).size or cabs.sum() > MAX_CABS:
            raise CabcastError(
                f"{table.name}, column {column!r}: cabs are whole numbers from 0, and at most "
                f"{MAX_CABS:,} in all, not {wrong[0] if wrong.size else cabs.sum():g}."
            )
        return cabs.astype(np.int64)
    if ids is not None:
        # A cab that is listed again has moved on since.
        return (~pd.Index(ids).duplicated(keep="last") | (ids == "")).astype(np.int64)
    if any(table.is_named(column) and table.is_numeric(column) for column in table.left_out):
        raise CabcastError(
            f"{table.name} does not show whether a row is one cab or several. Name the column of "
            f"counts with {option('value')}, or call that of ids cab_id. It has: "
            f"{list_columns(table.columns)}."
        )
    return np.ones(len(table), np.int64)


def _find_idle(table: Table, words: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """Which rows are idle, and a warning of unknown statuses unless `words` matched any."""
    named = set(map(fold, words))
    holding = (c for c in table.left_out if named and named & set(map(fold, table.encode(c)[1])))
    if not (column := table.find(_STATUS) or next(holding, None)):
        if words and not table.find(_COUNT, table.options.value):
            raise CabcastError(
                f"No column of {table.name} has a word of {option('idle')}. Call that of the "
                f"statuses status. It has: {list_columns(table.columns)}."
            )
        return np.ones(len(table), bool), []
    statuses = table.text(column)
    folded = list(map(fold, statuses))
    is_idle = np.isin(folded, [*_IDLE.split("|"), *named])
    unknown = sorted(set(statuses[~is_idle & ~np.isin(folded, ["", *_BUSY.split("|")])]))
    if not unknown or (words and is_idle.any()):
        return is_idle, []
    return is_idle, [
        f"These statuses do not count as idle: {list_columns(unknown)}. If one does, name it with "
        f"{option('idle')}."
    ]
