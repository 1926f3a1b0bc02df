"""Moves of idle cabs, as arrows on the map and as a list."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import shapely

from cabcast.planning.dispatch import MovePlan
from cabcast.reporting import wording
from cabcast.reporting.outlines import TOLERANCE, Label, fit_label, frame, project, write_path
from cabcast.reporting.page import render_page
from cabcast.sources.zones.shapes import ZoneShapes
from cabcast.store.side_tables import ZoneBook

_ENDS = ["from_zone", "to_zone"]
_MAX_DRAWN = 60
_MIN_FRAMED = 12
# In SVG units, of which the map has 1,500.
_WIDTHS = (5, 20)
_HEAD = 2.4  # of an arrow's width
_GAP = 16
_BEND = 0.12  # keeps arrows between the same zones, or along one line, apart


@dataclass(frozen=True)
class Arrow:
    shaft: str
    head: str
    width: float
    title: str


@dataclass(frozen=True)
class MoveMap:
    view: str
    outlines: list[tuple[str, str]]  # a path, and whether the zone gives, takes or rests
    labels: list[Label]
    arrows: list[Arrow]


@dataclass(frozen=True)
class MovesView:
    cabs: int
    moves: list[dict[Any, Any]]  # from_name, to_name, cabs, minutes, and perhaps a list of cab_id
    map: MoveMap | None


def describe_moves(table: pd.DataFrame, book: ZoneBook) -> MovesView:
    """`table` is as `moves` gives it. The view has a row for each pair of zones, largest first."""
    how: dict[str, Any] = {"cabs": "sum", "minutes": "first", "cab_id": list}
    grouped = table.astype(dict.fromkeys(_ENDS, str)).groupby(_ENDS, sort=False)
    pairs = grouped.agg({name: how[name] for name in how if name in table}).reset_index()
    zones = [*book.names, *pairs["from_zone"], *pairs["to_zone"]]
    names = wording.find_display_names(zones, book.names)
    pairs["from_name"], pairs["to_name"] = (pairs[end].map(names) for end in _ENDS)
    pairs = pairs.sort_values("cabs", ascending=False, kind="stable")
    drawn = _draw(pairs, shapes) if (shapes := book.load_shapes()) else None
    return MovesView(int(pairs["cabs"].sum()), pairs.to_dict("records"), drawn)


def render_moves(plan: MovePlan, book: ZoneBook, service: str, is_simulated: bool) -> str:
    context = {"service": service, "is_simulated": is_simulated, "words": wording}
    return render_page("moves.html", plan=plan, moves=describe_moves(plan.table, book), **context)


def _draw(table: pd.DataFrame, shapes: ZoneShapes) -> MoveMap | None:
    zones = pd.Index(shapes.zones)
    ends = np.column_stack([zones.get_indexer(pd.Index(table[end], dtype=str)) for end in _ENDS])
    drawn = np.flatnonzero((ends >= 0).all(axis=1))[:_MAX_DRAWN]
    if not len(drawn):
        return None
    table, ends = table.iloc[drawn], ends[drawn]
    involved = shapely.union_all(shapely.envelope(shapes.polygons[ends]))
    distances = shapely.distance(shapely.centroid(shapes.polygons), involved)
    framed = np.union1d(ends, np.argsort(distances)[:_MIN_FRAMED])
    flat = project(shapes.polygons, shapely.total_bounds(shapes.polygons[framed]))
    view = frame(flat[framed])

    roles = np.full(len(zones), "rests")
    roles[ends[:, 0]], roles[ends[:, 1]] = "gives", "takes"
    in_view = shapely.box(*view[:2], *view[:2] + view[2:])
    near = np.flatnonzero(shapely.dwithin(shapely.envelope(flat), in_view, view[2:].max()))
    names = dict(zip(ends.ravel(), table[["from_name", "to_name"]].to_numpy().ravel(), strict=True))
    # An arrow ends at a zone's widest spot, and its name goes below that.
    radii = shapely.maximum_inscribed_circle(flat[ends.ravel()], tolerance=_GAP / 2)
    points = shapely.get_coordinates(radii)[::2] @ (1, 1j)
    widths = np.interp(np.sqrt(table["cabs"]), (1, np.sqrt(max(table["cabs"].max(), 6))), _WIDTHS)
    titles = (f"{m.from_name} to {m.to_name}: {m.cabs}" for m in table.itertuples())
    return MoveMap(
        view=" ".join(map(str, view)),
        outlines=[(write_path(flat[zone].simplify(TOLERANCE)), roles[zone]) for zone in near],
        labels=[fit_label(flat[zone], name) for zone, name in names.items()],
        arrows=list(map(_draw_arrow, points[::2], points[1::2], widths, titles)),
    )


def _draw_arrow(start: complex, end: complex, width: float, title: str) -> Arrow:
    """Points are complex numbers, so that `1j` turns a direction by a right angle."""
    bend = (start + end) / 2 + 1j * _BEND * (end - start)
    heading = (end - bend) / max(abs(end - bend), 1e-9)
    size = _HEAD * width + 12
    tip = end - heading * min(_GAP, abs(end - start) / 8)
    base = tip - heading * size

    def spell(*points: complex) -> str:
        return " ".join(f"{point.real:.0f} {point.imag:.0f}" for point in points)

    corners = spell(tip, base + 0.45j * size * heading, base - 0.45j * size * heading)
    return Arrow(f"M{spell(start)}Q{spell(bend, base)}", f"M{corners}z", round(width, 1), title)
