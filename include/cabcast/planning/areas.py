"""Areas: sets of zones that are planned together, such as boroughs or depots."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.core.zone_ids import ZoneLookup, sort_zones
from cabcast.filesystem import locate
from cabcast.forecasting.forecast import CITY
from cabcast.sources.zones.codes import name_zone, unify_spelling
from cabcast.sources.zones.names import ZoneName
from cabcast.tables import ReadOptions, TableSource, read_table
from cabcast.tables.roles import ZONE_ID, Role
from cabcast.tables.text import list_columns

log = logging.getLogger(__name__)

OTHER = "other"  # the area of the zones that were given none

_AREA = Role(
    "areas",
    None,
    "area areaname (?:area|depot|garage|base)(?:name|id|code)? borough|district|region",
)
_MEMBER = Role("zones", None, f"{ZONE_ID.patterns} zonename|name", advised="zone")


@dataclass(frozen=True)
class Areas:
    ids: tuple[str, ...]
    members: tuple[np.ndarray, ...]  # indices into the history's zones
    names: tuple[str, ...]

    def add_up(self, values: np.ndarray) -> np.ndarray:
        """Along the last axis, from zones to areas."""
        return np.stack([values[..., zones].sum(axis=-1) for zones in self.members], axis=-1)

    def name_rows(self, rows: int) -> np.ndarray:
        """The `name` column of a table whose rows go through the areas again and again."""
        return np.resize(np.array(self.names, object), rows)


def choose_areas(
    by: "TableSource | None",
    zones: Sequence[str],
    book: Mapping[str, ZoneName],
    options: ReadOptions | None = None,
    in_zone: Sequence[object] = (),
    total: bool = False,
) -> Areas:
    """`by` is `borough`, a table of `zone` and `area`, or `zone` (or None) for each on its own.

    `in_zone` picks some of the areas by id or name, and `total` makes them one.
    """
    names = {zone: named.name for zone, named in book.items()}
    word = by.casefold() if isinstance(by, str) else None
    if by is None or word == "zone":
        members = dict(zip(zones, np.arange(len(zones))[:, None], strict=True))
    else:
        if word == "borough":
            areas = _list_boroughs(zones, book)
        else:
            areas = _read_areas(by, ZoneLookup(zones, names), options)
        if others := [zone for zone in zones if zone not in areas]:
            log.info("These zones count as %r: %s", OTHER, list_columns(others))
        of_zones, names = np.array([areas.get(zone, OTHER) for zone in zones], object), {}
        members = {area: np.flatnonzero(of_zones == area) for area in sort_zones(of_zones)}
    if in_zone:
        lookup = ZoneLookup(tuple(members), names)
        chosen = {lookup.find(str(each)) for each in in_zone}
        if unknown := sorted(chosen.difference(members)):
            kind = "zone" if by is None else "zone or area"
            raise CabcastError(
                f"There is no {kind} {unknown[0]!r}. Give {option('in-zone')} an id or a "
                f"name of these: {list_columns(list(members))}."
            )
        members = {area: own for area, own in members.items() if area in chosen}
    if total:
        return Areas((CITY,), (np.concatenate(list(members.values())),), (CITY,))
    return Areas(tuple(members), tuple(members.values()), tuple(names.get(a, a) for a in members))


def _list_boroughs(zones: Sequence[str], book: Mapping[str, ZoneName]) -> dict[str, str]:
    boroughs = {zone: book[zone].borough for zone in zones if zone in book and book[zone].borough}
    if not boroughs:
        raise CabcastError(
            "The store knows no boroughs. Ingest a table of zone, name and borough, or give "
            f"{option('by')} a file of zone and area."
        )
    return boroughs


def _read_areas(by: TableSource, lookup: ZoneLookup, options: ReadOptions | None) -> dict[str, str]:
    if isinstance(by, str) and not locate(by).exists():
        raise CabcastError(
            f"{option('by')} is borough, or a file of zone and area. There is no {by}."
        )
    table = read_table(by, options)
    zones = [lookup.find(name_zone(text)) for text in table.text(table.require_role(_MEMBER))]
    written = list(map(name_zone, table.text(table.require_role(_AREA))))
    areas: dict[str, str] = {}
    for zone, area in zip(zones, unify_spelling(written, known=()), strict=True):
        if zone and area and areas.setdefault(zone, area) != area:
            raise CabcastError(
                f"{table.name} puts the zone {zone} in both {areas[zone]} and {area}. Keep one."
            )
    unknown = sort_zones(set(areas).difference(lookup.zones))
    if len(unknown) == len(areas):
        raise CabcastError(
            f"{table.name} gives an area to none of the zones. Use their ids or names: "
            f"{list_columns(lookup.zones)}."
        )
    if unknown:
        log.info("These zones of %s have had no demand: %s", table.name, list_columns(unknown))
    return areas
