"""H3's hexagons, which are the zones of a fleet that has coordinates and no shapes."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import repeat

import numpy as np

from cabcast.sources.zones.names import write_geojson

OUTSIDE = -1

_HEXADECIMAL, _DECIMAL = re.compile("8[0-9a-fA-F]{14}"), re.compile(r"[56]\d{17}")


def locate_cells(lon: np.ndarray, lat: np.ndarray, resolution: int) -> tuple[np.ndarray, list[str]]:
    """Each point's place among the cells, and their ids. A receiver with no fix writes 0, 0."""
    from h3.api import basic_int as h3

    is_real = (np.abs(lon) <= 180) & (np.abs(lat) <= 90) & ((lon != 0) | (lat != 0))
    found = map(h3.latlng_to_cell, lat[is_real].tolist(), lon[is_real].tolist(), repeat(resolution))
    places = np.full(len(lon), OUTSIDE)
    cells, places[is_real] = np.unique(np.fromiter(found, np.int64), return_inverse=True)
    return places, [f"{cell:x}" for cell in cells.tolist()]


def find_cells(zones: Iterable[str]) -> dict[str, int]:
    """The zones that are H3 ids, as text or as integers, with each one's index."""
    bases = ((_HEXADECIMAL, 16), (_DECIMAL, 10))
    found = {
        zone: int(zone, base) for zone in zones for form, base in bases if form.fullmatch(zone)
    }
    if not found:
        return {}
    from h3.api import basic_int as h3

    return {zone: cell for zone, cell in found.items() if h3.is_valid_cell(cell)}


def find_cell_resolution(zones: Sequence[str]) -> int | None:
    """None unless most of the zones are cells as `locate_cells` names them, all of one size."""
    cells = find_cells(filter(_HEXADECIMAL.fullmatch, zones))
    resolutions = {int(zone[1], 16) for zone in cells}  # an id's second digit
    return resolutions.pop() if len(resolutions) == 1 and 2 * len(cells) > len(zones) else None


def describe_cells(resolution: int) -> str:
    import h3

    area = float(f"{h3.average_hexagon_area(resolution):.2g}")
    return f"H3 cells of resolution {resolution} (about {area:,g} km² each)"


def name_cell(cell: int) -> str:
    """The latitude and longitude of its centre, which any map can find."""
    from h3.api import basic_int as h3

    return "{:.4f}, {:.4f}".format(*h3.cell_to_latlng(cell))


def draw_cells(cells: dict[str, int]) -> bytes:
    """As `ZoneShapes.to_bytes`. Their neighbours are drawn too, since a cab may stand in one."""
    from h3.api import basic_int as h3

    around = sorted({near for cell in cells.values() for near in h3.grid_disk(cell, 1)})
    zones = {cell: f"{cell:x}" for cell in around} | {cell: zone for zone, cell in cells.items()}
    geometries = {}
    for cell, zone in zones.items():
        ring = [(lon, lat) for lat, lon in h3.cell_to_boundary(cell)]
        geometries[zone] = json.dumps({"type": "Polygon", "coordinates": [[*ring, ring[0]]]})
    return write_geojson(geometries, {})
