"""Zone names, from a table or from the properties of zone shapes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_ZONES
from cabcast.core.wording import option
from cabcast.sources.zones.codes import name_zone
from cabcast.tables import ReadOptions, TableSource, read_table, roles
from cabcast.tables.role_finder import RoleFinder
from cabcast.tables.text import find_column, is_blank, list_columns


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
    known = roles.ZONE_ID, roles.ZONE_NAME, roles.BOROUGH
    wanted = [column for column in table.columns if any(role.match([column]) for role in known)]
    wanted += filter(None, [find_column(table.columns, "objectid")])
    finder = RoleFinder(table.columns, table.options, table.name)
    wanted += filter(None, map(finder.get_named, ("zone", "name", "borough")))
    if not wanted:
        raise roles.ZONE_ID.explain_absence(table.columns, table.name)
    columns = {column: table.text(column).tolist() for column in wanted}
    _, names = identify_zones(table.name, columns, table.options)
    if not names:
        raise roles.ZONE_NAME.explain_absence(table.columns, table.name)
    return names


def identify_zones(
    source: str, columns: Mapping[str, Sequence[str]], options: ReadOptions
) -> tuple[list[str], dict[str, ZoneName]]:
    """Each row's zone id ("" if it has none), and the name of each zone that has one."""
    finder = RoleFinder([name for name, cells in columns.items() if any(cells)], options, source)
    ids = finder.get_named("zone") or _find_ids(finder, columns)
    zones = list(map(name_zone, columns[ids]))
    if len(set(zones)) > MAX_ZONES:
        raise CabcastError(
            f"{source} has {len(set(zones)):,} zones, and the limit is {MAX_ZONES:,}. "
            "Check that it is a file of zones, or use larger ones."
        )

    def read(column: str | None) -> list[str]:
        cells = columns[column] if column else [""] * len(zones)
        return ["" if is_blank(cell) else cell for cell in cells]

    boroughs = read(finder.find(roles.BOROUGH))
    finder.take(ids)
    names = read(finder.find(roles.ZONE_NAME))
    rows = zip(zones, names, boroughs, strict=True)
    return zones, {zone: ZoneName(name, borough) for zone, name, borough in rows if zone and name}


def _find_ids(finder: RoleFinder, columns: Mapping[str, Sequence[str]]) -> str:
    filled, source = finder.columns, finder.table
    ids = finder.find(roles.ZONE_ID) or finder.find(roles.ZONE_NAME)
    ids = ids or (filled[0] if len(filled) == 1 else None)
    if ids is None:
        raise CabcastError(
            f"{source} does not show which of its fields is the zone's id. Name it with "
            f"{option('zone')}. It has: {list_columns(filled) or 'none'}."
        )
    # TLC's shapes repeat the LocationIDs 56 and 103 for the zones 57, 104 and 105. Their OBJECTID
    # is the id that trips use.
    objects = find_column(filled, "objectid")
    if objects and ids == find_column(filled, "location_id"):
        agreeing = sum(a == b for a, b in zip(columns[ids], columns[objects], strict=True))
        if len(set(columns[ids])) < len(columns[ids]) < agreeing / 0.98:
            return objects
    return ids
