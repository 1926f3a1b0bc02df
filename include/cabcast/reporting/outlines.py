"""Zone shapes as SVG paths, small enough to put in a page."""

from dataclasses import dataclass

import numpy as np
import shapely

from cabcast.sources.zones_shapes import ZoneShapes

# The longer side in SVG units. Whole units are then finer than a screen's pixels.
_SIDE = 2000
_MARGIN = 40
_TOLERANCE = 1.5


@dataclass(frozen=True)
class Outlines:
    view_box: str
    paths: dict[int, str]  # by place among the zones asked for
    backdrop: str  # all other zones


def draw_outlines(shapes: ZoneShapes, zones: tuple[str, ...]) -> Outlines | None:
    """The map that frames `zones`, or None if none of them has a shape."""
    places = {zone: place for place, zone in enumerate(zones)}
    is_served = np.array([zone in places for zone in shapes.zones])
    if not is_served.any():
        return None
    west, south, east, north = shapely.total_bounds(shapes.polygons[is_served])
    # Within a city, shrinking longitude by the cosine of latitude is projection enough.
    stretch = np.array([np.cos(np.radians((south + north) / 2)), -1])
    extent = np.abs((east - west, north - south) * stretch)
    scale = _SIDE / extent.max()
    flat = shapely.transform(shapes.polygons, lambda xy: (xy - (west, north)) * stretch * scale)
    paths = list(map(_write_path, shapely.simplify(flat, _TOLERANCE)))
    width, height = (extent * scale + 2 * _MARGIN).round()
    by_zone = list(zip(shapes.zones, paths, shapely.area(flat), strict=True))
    by_zone.sort(key=lambda entry: -entry[2])  # so that a zone within another lies on top
    return Outlines(
        view_box=f"{-_MARGIN} {-_MARGIN} {width:.0f} {height:.0f}",
        paths={places[zone]: path for zone, path, _ in by_zone if zone in places},
        backdrop="".join(path for zone, path, _ in by_zone if zone not in places),
    )


def _write_path(polygon: shapely.Geometry) -> str:
    pieces = []
    for ring in shapely.get_rings(shapely.get_parts(polygon)):
        points = shapely.get_coordinates(ring)[:-1].round().astype(int)
        steps = " ".join(map(str, np.diff(points, axis=0).ravel().tolist()))
        pieces.append(f"M{points[0, 0]} {points[0, 1]}l{steps}z".replace(" -", "-"))
    return "".join(pieces)
