"""Zone names, from a table or from the properties of zone shapes."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_ZONES
from cabcast.core.wording import option
from cabcast.sources.zones.codes import name_zone
from cabcast.tables import ReadOptions, Table, TableSource, read_table, roles
from cabcast.tables.text import find_column, list_columns


@dataclass(frozen=True)
class ZoneName:
    name: str
    borough: str = ""


def is_zone_names(columns: Sequence[str]) -> bool:
    ids = roles.ZONE_ID.match(columns)
    names = roles.ZONE_NAME.match([column for column in columns if column not in ids])
    is_dated = roles.EVENT_START.match(columns) or roles.CLOCK.match(columns)
    return bool(ids and names and not is_dated)


def read_zone_names(source: TableSource, options: ReadOptions | None = None) -> dict[str, ZoneName]:
    table = read_table(source, options)
    _, names = identify_zones(table)
    if not names:
        raise roles.ZONE_NAME.explain_absence(table.columns, table.name)
    return names


def identify_zones(table: Table) -> tuple[list[str], dict[str, ZoneName]]:
    """Each row's zone id ("" if it has none), and the name of each zone that has one."""
    every_row = np.ones(len(table), bool)
    table.reserve(*(name for name in table.columns if not len(table.find_filled(name, every_row))))
    ids = _find_ids(table)
    zones = list(map(name_zone, table.text(ids)))
    if len(set(zones)) > MAX_ZONES:
        raise CabcastError(
            f"{table.name} has {len(set(zones)):,} zones, and the limit is {MAX_ZONES:,}. "
            "Check that it is a file of zones, or use larger ones."
        )
    table.reserve(ids)
    names, boroughs = table.read_optional(roles.ZONE_NAME), table.read_optional(roles.BOROUGH)
    rows = zip(zones, names, boroughs, strict=True)
    return zones, {zone: ZoneName(name, borough) for zone, name, borough in rows if zone and name}


def _find_ids(table: Table) -> str:
    ids = table.find(roles.ZONE_ID) or table.find(roles.ZONE_NAME)
    if not ids and len(table.free) != 1:
        raise CabcastError(
            f"{table.name} does not show which of its fields is the zone's id. Name it with "
            f"{option('zone')}. It has: {list_columns(table.columns) or 'none'}."
        )
    # TLC's shapes repeat the LocationIDs 56 and 103 for the zones 57, 104 and 105. Their OBJECTID
    # is the id that trips use.
    objects = find_column(table.free, "objectid")
    if objects and ids and ids == find_column(table.free, "location_id"):
        written = table.text(ids)
        if len(set(written)) < len(written) and (written == table.text(objects)).mean() > 0.98:
            return objects
    return ids or table.free[0]


def write_geojson(geometries: Mapping[str, str], names: Mapping[str, ZoneName]) -> bytes:
    """Zones as the store keeps them, which any GIS reads. Each geometry is JSON already."""
    features = []
    for zone, geometry in geometries.items():
        named = names.get(zone, ZoneName(""))
        properties = json.dumps({"zone_id": zone, "name": named.name, "borough": named.borough})
        features.append(f'{{"type":"Feature","properties":{properties},"geometry":{geometry}}}')
    return f'{{"type":"FeatureCollection","features":[{",".join(features)}]}}'.encode()
