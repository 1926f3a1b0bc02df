"""A file of cabs: how many are idle in each zone, or a row for each cab."""

import logging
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
from cabcast.tables.roles import Role
from cabcast.tables.text import fold, list_columns

log = logging.getLogger(__name__)

_IDLE = "idle|free|available|vacant|empty|waiting"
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
_CAB = Role("cab ids", None, f"{roles.CAB.patterns} id")
_STATUS = Role("statuses", None, f"{_CABS}?(?:status|state)")
_FREE_IN = Role("minutes until free", None, "freein(?:min|mins|minutes)?")


@dataclass(frozen=True)
class CabRows:
    zones: np.ndarray  # ids
    cabs: np.ndarray
    free_in_minutes: np.ndarray | None  # zero for idle cabs; None if the file lists only those


def read_cabs(
    source: TableSource, zones: Sequence[str], book: ZoneBook, options: ReadOptions | None = None
) -> CabRows:
    """`zones` are those that the store knows. A busy cab's zone is where it will come free."""
    table = read_table(source, options)
    if _has_no_rows(source, table):
        return CabRows(np.empty(0, object), np.empty(0, np.int64), None)
    places, cabs = _read_places(table, zones, book), _count_cabs(table)
    column = table.find(_FREE_IN)
    minutes = np.nan_to_num(table.numbers(column)).clip(0) if column else np.zeros(len(cabs))
    cabs = np.where((minutes > 0) | _find_idle(table), cabs, 0)
    if cabs.any() and not np.isin(places, zones).any():
        raise CabcastError(
            f"{table.name} has no cab in a zone of the store. It has "
            f"{list_columns(sort_zones(places))}, and the store {list_columns(zones)}."
        )
    if unplaced := cabs[places == ""].sum():
        log.warning(
            "%s gives no zone for %d of its cabs, which are left out.", table.name, unplaced
        )
    kept = (places != "") & (cabs > 0)
    return CabRows(places[kept], cabs[kept], minutes[kept] if column else None)


def _has_no_rows(source: TableSource, table: Table) -> bool:
    """A list of idle cabs is empty when all are busy, which is no mistake."""
    if not isinstance(source, str | os.PathLike | Location):
        return not len(table)
    batches = read_batches(
        find_layout(locate(source), table.name, table.options), table.columns[:1]
    )
    return not any(len(batch.columns[0]) or batch.malformed for batch in batches)


def _read_places(table: Table, zones: Sequence[str], book: ZoneBook) -> np.ndarray:
    if column := table.find(_ZONE, table.options.zone):
        lookup = ZoneLookup(zones, {zone: named.name for zone, named in book.names.items()})
        return np.array([lookup.find(name_zone(text)) for text in table.text(column)], object)
    lon, lat = table.find(roles.LONGITUDE), table.find(roles.LATITUDE)
    if not (lon and lat and (shapes := book.load_shapes())):
        raise _ZONE.explain_absence(table.columns, table.name)
    return np.array([*shapes.zones, ""], object)[shapes.locate(*map(table.numbers, (lon, lat)))]


def _count_cabs(table: Table) -> np.ndarray:
    if column := table.find(_COUNT, table.options.value):
        cabs = np.nan_to_num(table.numbers(column))
        if (wrong := cabs[(cabs < 0) | (cabs != cabs.round())]).size or cabs.sum() > MAX_CABS:
            raise CabcastError(
                f"{table.name}, column {column!r}: cabs are whole numbers from 0, and at most "
                f"{MAX_CABS:,} in all, not {wrong[0] if wrong.size else cabs.sum():g}."
            )
        return cabs.astype(np.int64)
    if column := _CAB.pick(table.columns):
        ids = pd.Series(table.text(column))
        # A cab that is listed again has moved on since.
        return (~ids.duplicated(keep="last") | (ids == "")).to_numpy(np.int64)
    unexplained = [c for c in table.left_out if not _FREE_IN.match([c]) and table.is_named(c)]
    if any(map(table.is_numeric, unexplained)):
        raise CabcastError(
            f"{table.name} does not show whether a row is one cab or several. Name the column of "
            f"counts with {option('value')}, or call that of ids cab_id. It has: "
            f"{list_columns(table.columns)}."
        )
    return np.ones(len(table), np.int64)


def _find_idle(table: Table) -> np.ndarray:
    if not (column := table.find(_STATUS)):
        return np.ones(len(table), bool)
    statuses = table.text(column)
    is_idle = np.isin(list(map(fold, statuses)), _IDLE.split("|"))
    if others := sorted(set(statuses[~is_idle])):
        log.info("These statuses do not count as idle: %s", list_columns(others))
    return is_idle
