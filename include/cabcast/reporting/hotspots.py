"""The page of hotspots. The pickups themselves draw the streets, so it needs no map tiles."""

from pathlib import PurePath
from typing import Any

import numpy as np

from cabcast.analytics.clustering.hotspots import EARTH_RADIUS_KM, RADIUS_SHARE, Hotspots, Pickups
from cabcast.reporting.charts import Trace, draw_line
from cabcast.reporting.page import AMBER, BLUE, INK, MUTED, render_page
from cabcast.reporting.wording import HOURS

_KM_PER_DEGREE = np.radians(EARTH_RADIUS_KM)
_MAX_CELLS_ACROSS = 500
# The map opens on the spots that hold this share of the pickups.
_SHARE_IN_VIEW = 0.99


def render_hotspots(spots: Hotspots) -> str:
    return render_page(
        "hotspots.html",
        source=PurePath(spots.pickups.source).name,
        spots=list(spots.table.itertuples()),
        total=int(spots.table["pickups"].sum()),
        radius_share=RADIUS_SHARE,
        hour_heights=spots.by_hour / np.maximum(spots.by_hour.max(axis=1, keepdims=True), 1),
        map=_draw_map(spots),
    )


def _draw_map(spots: Hotspots) -> dict[str, Any]:
    lat, lon, pickups, radius_km = (
        spots.table[name].to_numpy() for name in ("lat", "lon", "pickups", "radius_km")
    )
    stretch = 1 / np.cos(np.radians(np.clip(lat[0], -85, 85)))
    radius = radius_km / _KM_PER_DEGREE
    seen = np.cumsum(pickups) - pickups < _SHARE_IN_VIEW * pickups.sum()
    margin = radius[seen] + 1 / _KM_PER_DEGREE
    lat_range = [(lat[seen] - margin).min(), (lat[seen] + margin).max()]
    lon_range = [(lon[seen] - margin * stretch).min(), (lon[seen] + margin * stretch).max()]

    turn = np.r_[np.linspace(0, 2 * np.pi, 49), np.nan]  # NaN breaks the line between circles
    x = (lon[:, None] + stretch * np.outer(radius, np.cos(turn))).ravel().round(5)
    y = (lat[:, None] + np.outer(radius, np.sin(turn))).ravel().round(5)
    circles = draw_line(x, y, AMBER, 1.5, hoverinfo="skip")
    pins = {  # the busiest last, and so on top
        "x": lon[::-1],
        "y": lat[::-1],
        "mode": "markers+text",
        "text": list(range(len(lat), 0, -1)),
        "textfont": {"color": "#fff", "size": 10},
        "marker": {"color": INK, "size": 18, "line": {"color": "#fff", "width": 1}},
        "customdata": spots.table[["pickups", "radius_km", "busiest_hours"]][::-1],
        "hovertemplate": "<b>Hotspot %{text}</b><br>%{customdata[0]:,} pickups<br>"
        "radius %{customdata[1]} km<br>%{customdata[2]}<extra></extra>",
    }
    by_hour = [[number, *hours] for number, hours in enumerate(spots.by_hour.tolist(), 1)]
    axis = {"showgrid": False, "showline": False, "ticksuffix": "°"}
    return {
        "data": [_draw_density(spots.pickups, lon_range, lat_range), circles, pins],
        "layout": {
            "showlegend": False,
            "modebar": {"bgcolor": "#fff", "color": MUTED, "activecolor": INK},
            "xaxis": axis | {"range": lon_range},
            "yaxis": axis | {"range": lat_range, "scaleanchor": "x", "scaleratio": stretch},
        },
        "config": {
            "displayModeBar": True,
            "modeBarButtons": [["zoomIn2d", "zoomOut2d", "pan2d", "autoScale2d"]],
            "displaylogo": False,
        },
        "table": [["Pickups at spot", *HOURS], *by_hour] if spots.by_hour.any() else None,
    }


def _draw_density(pickups: Pickups, lon_range: list[float], lat_range: list[float]) -> Trace:
    cells = int(np.clip(np.sqrt(len(pickups.lat)), 100, _MAX_CELLS_ACROSS))
    area = [ends + np.ptp(ends) * np.array([-0.25, 0.25]) for ends in (lat_range, lon_range)]
    counts, lat, lon = np.histogram2d(pickups.lat, pickups.lon, cells, area)
    return {
        "type": "heatmap",
        "x": lon,
        "y": lat,
        "z": np.ceil(np.log2(counts + 1)).astype(int),
        "colorscale": [[0, "#fff"], [0.08, "#dbe6f5"], [1, BLUE]],
        "showscale": False,
        "hoverinfo": "skip",
    }
