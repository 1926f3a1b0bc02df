"""Zone shapes as SVG paths, small enough to put in a page."""

import textwrap
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import shapely

if TYPE_CHECKING:
    from cabcast.reporting.briefing import Briefing

# The busy zones' longer side in SVG units. Whole units are then finer than a screen's pixels.
_SIDE = 1500
_MARGIN_SHARE = 0.03
TOLERANCE = 1.2
_BUSY_SHARE = 0.98
_MIN_FRAMED = 20
# The size of a label's letters in SVG units, on a page with no script.
_LETTER = 34


@dataclass(frozen=True)
class Label:
    x: int
    y: int
    lines: list[str]
    room: float  # the largest letters that fit in the zone

    @property
    def fits(self) -> bool:
        return self.room >= _LETTER


def draw_outlines(briefing: "Briefing") -> dict[str, Any] | None:
    """The report's map, if any of its zones has a shape. Paths and labels are keyed by place.

    A view is an SVG viewBox. The map opens on the busy zones, if their view is much closer.
    """
    shapes = briefing.zone_book.load_shapes()
    if shapes is None or set(shapes.zones).isdisjoint(briefing.history.zones):
        return None
    places = pd.Index(briefing.history.zones).get_indexer(pd.Index(shapes.zones))
    served = np.flatnonzero(places >= 0)
    busy = served[_find_busy(briefing.weekly_pickups[places[served]])]
    flat = project(shapes.polygons, shapely.total_bounds(shapes.polygons[busy]))
    flat = shapely.simplify(flat, TOLERANCE)
    paths = list(map(write_path, flat))
    whole, close = frame(flat[served]), frame(flat[busy])
    is_closer = close[2:].max() < 0.8 * whole[2:].max()
    # A zone that lies within another must be drawn after it.
    largest_first = served[np.argsort(-shapely.area(flat[served]))]
    return {
        "whole_view": " ".join(map(str, whole)),
        "busy_view": " ".join(map(str, close if is_closer else whole)),
        "paths": {places[shape]: paths[shape] for shape in largest_first},
        "labels": {places[n]: fit_label(flat[n], briefing.zone_names[places[n]]) for n in served},
        "backdrop": "".join(paths[shape] for shape in np.flatnonzero(places < 0)),
    }


def _find_busy(pickups: np.ndarray) -> np.ndarray:
    """The zones that have nearly all the pickups."""
    order = np.argsort(-pickups)
    count = np.searchsorted(pickups[order].cumsum(), _BUSY_SHARE * pickups.sum()) + 1
    return order[: max(count, _MIN_FRAMED)]


def project(polygons: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """An equirectangular projection, which is accurate enough within a city."""
    west, south, east, north = bounds
    stretch = np.array([np.cos(np.radians((south + north) / 2)), -1])
    scale = _SIDE / np.abs((east - west, north - south) * stretch).max()
    return shapely.transform(polygons, lambda xy: (xy - (west, north)) * stretch * scale)


def frame(polygons: np.ndarray) -> np.ndarray:
    corner, opposite = shapely.total_bounds(polygons).reshape(2, 2)
    margin = _MARGIN_SHARE * (opposite - corner).max()
    return np.r_[corner - margin, opposite - corner + 2 * margin].round().astype(int)


def fit_label(polygon: shapely.Geometry, name: str) -> Label:
    """The name, wrapped to about a square at the zone's widest spot."""
    radius = shapely.maximum_inscribed_circle(polygon, tolerance=polygon.length / 200)
    lines = textwrap.wrap(name, round((6 * len(name)) ** 0.5) + 1, break_long_words=False) or [""]
    # A letter is half as wide as it is high.
    room = 2.5 * radius.length / max(max(map(len, lines)) / 2, 1.5 * len(lines))
    x, y = radius.coords[0]
    return Label(round(x), round(y), lines, round(room, 1))


def write_path(polygon: shapely.Geometry) -> str:
    pieces = []
    for ring in shapely.get_rings(shapely.get_parts(polygon)):
        points = shapely.get_coordinates(ring)[:-1].round().astype(int)
        steps = " ".join(map(str, np.diff(points, axis=0).ravel().tolist()))
        pieces.append(f"M{points[0, 0]} {points[0, 1]}l{steps}z".replace(" -", "-"))
    return "".join(pieces)
