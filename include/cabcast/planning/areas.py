"""Areas: sets of zones that are planned together, such as boroughs or depots."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.core.zone_ids import ZoneLookup, sort_zones
from cabcast.filesystem import locate
from cabcast.forecasting.forecast import CITY
from cabcast.sources.zones.codes import name_zone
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
    members: tuple[np.ndarray, ...]  # places in the history's zones
    names: tuple[str, ...]

    def add_up(self, values: np.ndarray) -> np.ndarray:
        """Along the last axis, from zones to areas."""
        return np.stack([values[..., zones].sum(axis=-1) for zones in self.members], axis=-1)

    def select(self, written: Sequence[object]) -> "Areas":
        """Some areas, by id or name."""
        lookup = ZoneLookup(self.ids, dict(zip(self.ids, self.names, strict=True)))
        chosen = {lookup.find(str(each)) for each in written}
        if unknown := sorted(chosen.difference(self.ids)):
            raise CabcastError(
                f"There is no zone or area {unknown[0]!r}. Give {option('in-zone')} an id or a "
                f"name of these: {list_columns(self.ids)}."
            )
        rows = zip(self.ids, self.members, self.names, strict=True)
        return Areas(*zip(*(row for row in rows if row[0] in chosen), strict=True))


def choose_areas(
    by: "TableSource | None",
    zones: Sequence[str],
    book: Mapping[str, ZoneName],
    options: ReadOptions | None = None,
    in_zone: Sequence[object] = (),
    total: bool = False,
) -> Areas:
    """`by` is `borough`, a table of `zone` and `area`, or `zone` (or None) for each on its own.

    `in_zone` picks some of the areas, and `total` makes them one.
    """
    areas = _divide(by, zones, book, options)
    areas = areas.select(in_zone) if in_zone else areas
    return Areas((CITY,), (np.concatenate(areas.members),), (CITY,)) if total else areas


def _divide(
    by: "TableSource | None",
    zones: Sequence[str],
    book: Mapping[str, ZoneName],
    options: ReadOptions | None,
) -> Areas:
    names = {zone: named.name for zone, named in book.items()}
    word = by.casefold() if isinstance(by, str) else None
    if by is None or word == "zone":
        places = np.arange(len(zones))[:, None]
        return Areas(tuple(zones), tuple(places), tuple(names.get(zone, zone) for zone in zones))
    if word != "borough":
        if isinstance(by, str) and not locate(by).exists():
            raise CabcastError(
                f"{option('by')} is borough, or a file of zone and area. There is no {by}."
            )
        return _group(zones, _read_areas(by, ZoneLookup(zones, names), options))
    boroughs = {zone: book[zone].borough for zone in zones if zone in book and book[zone].borough}
    if not boroughs:
        raise CabcastError(
            "The store knows no boroughs. Ingest a table of zone, name and borough, or give "
            f"{option('by')} a file of zone and area."
        )
    return _group(zones, boroughs)


def _read_areas(
    source: TableSource, lookup: ZoneLookup, options: ReadOptions | None
) -> dict[str, str]:
    table = read_table(source, options)
    zones = [lookup.find(name_zone(text)) for text in table.text(table.require_role(_MEMBER))]
    written = list(map(name_zone, table.text(table.require_role(_AREA))))
    spellings = {area.casefold(): area for area in reversed(written)}
    areas: dict[str, str] = {}
    for zone, area in zip(zones, (spellings[area.casefold()] for area in written), strict=True):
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
    _mention(unknown, f"These zones of {table.name} have had no demand")
    return areas


def _group(zones: Sequence[str], areas: Mapping[str, str]) -> Areas:
    _mention((zone for zone in zones if zone not in areas), f"These zones count as {OTHER!r}")
    of_zones = np.array([areas.get(zone, OTHER) for zone in zones], object)
    ids = sort_zones(of_zones)
    return Areas(ids, tuple(np.flatnonzero(of_zones == area) for area in ids), ids)


def _mention(zones: Iterable[str], what: str) -> None:
    if listed := list(zones):
        log.info("%s: %s", what, list_columns(listed))
