"""A forecast or its explanation as a Plotly figure: a panel for each of the busiest series."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.colors import qualitative
from plotly.subplots import make_subplots

from cabcast.forecasting.explanation import LEVEL
from cabcast.reporting.charts import Trace, draw_band, draw_line
from cabcast.reporting.page import INK, PALETTE, escape_label

MAX_PANELS = 12
_PANEL_PIXELS, _GAP_PIXELS, _MARGIN_PIXELS = 150, 75, 150
_MAX_TITLE_LENGTH = 44
_MAX_MARKERS = 31
_BANDS = {"95": 0.12, "80": 0.2}  # and their opacity
# The columns that give a series several lines, and what a line is then called.
_LINES = {"horizon": "Horizon {}", "lead": "Lead {}", "shift": "Shift {}"}


def draw_forecast(table: pd.DataFrame, time: str) -> go.Figure:
    """`table` has `forecast` and the column `time`, and perhaps series, bands and actuals."""
    title = "Forecast against what happened" if _has_actuals(table) else "Forecast"
    if "lo80" in table and "lo95" in table:
        title += ", with 80% and 95% bands"
    return _draw_panels(table, time, "mean" if "mean" in table else "forecast", _draw_panel, title)


def draw_parts(table: pd.DataFrame, time: str) -> go.Figure:
    """`table` is an explanation. The level is a line, with the other parts as bars on it."""
    parts = [part for part in table["part"].unique() if part != LEVEL]
    colours = dict(zip(parts, cycle(qualitative.Safe), strict=False))
    draw = partial(_draw_bars, colours=colours)
    figure = _draw_panels(table, time, "pickups", draw, "What each cause adds to the level")
    return figure.update_layout(barmode="overlay").update_yaxes(rangemode="nonnegative")


def _draw_panels(
    table: pd.DataFrame,
    time: str,
    size: str,
    draw: Callable[[pd.DataFrame], Iterator[Trace]],
    title: str,
) -> go.Figure:
    table = table.assign(time=pd.to_datetime(table[time]))
    key = next((name for name in ("unique_id", "zone", "name") if name in table), None)
    series, _ = pd.factorize(table[key] if key else np.zeros(len(table)), use_na_sentinel=False)
    sizes = pd.Series(np.bincount(series, table[size].fillna(0)))
    panels = [table[series == each] for each in sizes.nlargest(MAX_PANELS).index]
    columns = 1 if len(panels) <= 3 else 2
    rows = -(-len(panels) // columns)
    height = max(rows * (_PANEL_PIXELS + _GAP_PIXELS) - _GAP_PIXELS, 2 * _PANEL_PIXELS)
    figure = make_subplots(
        rows,
        columns,
        subplot_titles=[_title_panel(panel, key) for panel in panels] if key else None,
        vertical_spacing=_GAP_PIXELS / height,
        horizontal_spacing=0.08,
    )
    named = set()
    for place, panel in enumerate(panels):
        for trace in draw(panel):
            is_new = "name" in trace and trace["name"] not in named
            named.add(trace.get("name"))
            row, column = divmod(place, columns)
            trace = {"type": "scatter", **trace, "showlegend": is_new}
            figure.add_trace(trace, row + 1, column + 1)

    if len(sizes) > len(panels):
        title += f"<br><sup>The {len(panels)} busiest of {len(sizes):,} series</sup>"
    figure.update_annotations(font_size=13)
    figure.update_xaxes(matches="x", showgrid=False)
    if table["time"].nunique() <= 4:  # Plotly would put hours between so few days.
        figure.update_xaxes(tickvals=table["time"].unique())
    figure.update_yaxes(rangemode="tozero")
    return figure.update_layout(
        template="plotly_white",
        font_color=INK,
        title={"text": title, "x": 0.01},
        height=height + _MARGIN_PIXELS,
        margin={"t": 100, "b": 50, "l": 50, "r": 20},
        hovermode="x unified",
    )


def _title_panel(panel: pd.DataFrame, key: str) -> str:
    """By its name, if it has one."""
    title = str(panel["name" if "name" in panel else key].iloc[0])
    if key == "zone":
        title = "All zones" if title == "all" else f"Zone {title}" if title.isdigit() else title
    return _escape(
        title if len(title) <= _MAX_TITLE_LENGTH else f"{title[: _MAX_TITLE_LENGTH - 1]}…"
    )


def _draw_panel(panel: pd.DataFrame) -> Iterator[Trace]:
    """All shifts are shown, but only the first horizon or lead: the legend turns on the rest."""
    keys = [name for name in _LINES if name in panel]
    lines = list(panel.groupby(keys, sort=False)) if keys else [((), panel)]
    shifts = list(panel["shift"].unique()) if "shift" in panel else []
    for place, (values, rows) in enumerate(lines):
        parts = (_LINES[key].format(value) for key, value in zip(keys, values, strict=True))
        name, colour = _escape(", ".join(parts)) or "Forecast", PALETTE[place % len(PALETTE)]
        is_shown = place < max(len(shifts), 1)
        rows = rows.sort_values("time")
        shared = {"legendgroup": name, "visible": is_shown or "legendonly"}
        yield from (trace | shared for trace in _draw_forecast_line(rows, name, colour))
        if is_shown and _has_actuals(rows):
            yield _draw_actuals(rows, colour if shifts else INK)


def _draw_bars(panel: pd.DataFrame, colours: dict[str, str]) -> Iterator[Trace]:
    """A day's shifts are added up."""
    parts = panel.groupby(["time", "part"])["pickups"].sum().unstack(fill_value=0)
    level = parts[LEVEL] if LEVEL in parts else 0 * parts.iloc[:, 0]
    top, bottom, hover = level, level, "%{customdata:+,.1f}"
    for part in filter(parts.columns.__contains__, colours):
        pickups = parts[part]
        base = top.where(pickups > 0, bottom)
        bar = {"type": "bar", "x": parts.index, "y": pickups, "base": base}
        name = {"name": _escape(part), "legendgroup": part, "marker": {"color": colours[part]}}
        yield bar | name | {"customdata": pickups, "hovertemplate": hover}
        top, bottom = top + pickups.clip(lower=0), bottom + pickups.clip(upper=0)
    for label, values, mode in ((LEVEL, level, "lines"), ("mean", parts.sum(axis=1), "markers")):
        line = draw_line(parts.index, values, INK, name=label, legendgroup=label, mode=mode)
        yield line | {"hovertemplate": "%{y:,.1f}"}


def _draw_forecast_line(rows: pd.DataFrame, name: str, colour: str) -> Iterator[Trace]:
    hover = "%{y:,.2~f}"
    edges: list[str] = []
    for level, opacity in _BANDS.items():
        if f"lo{level}" in rows and f"hi{level}" in rows:
            yield draw_band(rows, f"lo{level}", f"hi{level}", colour, opacity)
            low, high = (f"%{{customdata[{len(edges) + side}]:,.2~f}}" for side in (0, 1))
            hover += f"<br>{level}%: {low} to {high}"
            edges += [f"lo{level}", f"hi{level}"]
    mode = "lines+markers" if len(rows) <= _MAX_MARKERS else "lines"
    line = draw_line(rows["time"], rows["forecast"], colour, 1.5, name=name, mode=mode)
    yield line | {"cliponaxis": False, "customdata": rows[edges], "hovertemplate": hover}


def _draw_actuals(rows: pd.DataFrame, colour: str) -> Trace:
    return {
        "name": "Actual",
        "legendgroup": "Actual",
        "x": rows["time"],
        "y": rows["actual"],
        "mode": "markers",
        "marker": {"color": colour, "size": 5 if len(rows) <= _MAX_MARKERS else 3},
    }


def _has_actuals(rows: pd.DataFrame) -> bool:
    return "actual" in rows and bool(rows["actual"].notna().any())


def _escape(text: str) -> str:
    """A notebook has MathJax, which would typeset what stands between dollar signs."""
    return escape_label(text).replace("$", "&#36;")
