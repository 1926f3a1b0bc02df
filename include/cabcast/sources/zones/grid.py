"""Finds the polygon under each of millions of points.

Most points fall in a cell of a fine grid that no boundary crosses, and are answered by one
look-up. Only the rest need a point-in-polygon test.
"""

import threading

import numpy as np
import shapely

OUTSIDE = -1
_CROSSED = -2
_CELLS = 2048  # along each side


class PolygonGrid:
    """Where polygons overlap, as an airport's does with its district's, the smallest wins."""

    def __init__(self, polygons: np.ndarray) -> None:
        self._polygons = polygons
        self._bounds = shapely.bounds(polygons)
        self._smallest_first = np.argsort(shapely.area(polygons), kind="stable")
        # GEOS builds a polygon's index on first use, and not safely across threads.
        self._locks = [threading.Lock() for _ in polygons]
        lowest, highest = self._bounds[:, :2].min(axis=0), self._bounds[:, 2:].max(axis=0)
        # A rim of empty cells takes every point beyond the polygons.
        self._step = (highest - lowest) / (_CELLS - 5)
        self._origin = lowest - 2.5 * self._step
        self._answers = self._label_cells(self._find_crossed_cells())

    def locate(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        places = self._answers[self._find_cells(y, axis=1) * _CELLS + self._find_cells(x, axis=0)]
        unsure = np.flatnonzero(places == _CROSSED)
        places[unsure] = self._test_points(x[unsure], y[unsure])
        return places

    def _find_cells(self, coordinates: np.ndarray, axis: int) -> np.ndarray:
        with np.errstate(over="ignore"):
            cells = (coordinates - self._origin[axis]) / self._step[axis]
        # Unlike clip, fmax also sends NaN to the rim.
        return np.fmin(np.fmax(cells, 0, out=cells), _CELLS - 1, out=cells).astype(np.int32)

    def _find_crossed_cells(self) -> np.ndarray:
        in_cells = shapely.transform(self._polygons, lambda xy: (xy - self._origin) / self._step)
        # A piece shorter than a cell stays within the four cells that its ends span.
        pieces = shapely.segmentize(shapely.boundary(in_cells), 0.9)
        columns, rows = shapely.get_coordinates(pieces).astype(np.int32).T
        crossed = np.zeros((_CELLS, _CELLS), bool)
        crossed[rows, columns] = True
        crossed[rows[1:], columns[:-1]] = True
        crossed[rows[:-1], columns[1:]] = True
        return crossed.ravel()

    def _label_cells(self, crossed: np.ndarray) -> np.ndarray:
        """One test answers for a whole run of cells between two boundaries."""
        starts = np.flatnonzero(np.r_[True, crossed[1:] != crossed[:-1]])
        rows, columns = np.divmod(starts, _CELLS)
        x, y = (self._origin + (np.c_[columns, rows] + 0.5) * self._step).T
        clear = ~crossed[starts]
        answers = np.full(len(starts), _CROSSED, np.int32)
        answers[clear] = self._test_points(x[clear], y[clear])
        return np.repeat(answers, np.diff(starts, append=len(crossed)))

    def _test_points(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        order = np.argsort(x)
        x, y = x[order], y[order]
        firsts = np.searchsorted(x, self._bounds[:, 0])
        ends = np.searchsorted(x, self._bounds[:, 2], side="right")
        found = np.full(len(x), OUTSIDE, np.int32)
        for place in self._smallest_first:
            strip = slice(firsts[place], ends[place])
            _, south, _, north = self._bounds[place]
            in_box = (found[strip] == OUTSIDE) & (y[strip] >= south) & (y[strip] <= north)
            near = strip.start + np.flatnonzero(in_box)
            if len(near):
                with self._locks[place]:
                    shapely.prepare(self._polygons[place])
                    inside = shapely.intersects_xy(self._polygons[place], x[near], y[near])
                found[near[inside]] = place
        places = np.empty_like(found)
        places[order] = found
        return places
