"""The parts of Plotly figures that the pages and `cabcast.plot` share."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from cabcast.reporting.wording import HOURS, WEEKDAYS

Trace = dict[str, Any]


def draw_line(x: Any, y: Any, colour: str, width: float = 1, **attributes: object) -> Trace:
    return {"x": x, "y": y, "mode": "lines", "line": {"color": colour, "width": width}} | attributes


def draw_band(rows: pd.DataFrame, low: str, high: str, colour: str, opacity: float) -> Trace:
    """One filled outline for each run of rows, since a fill between two lines would bridge gaps."""
    lows, highs = rows[low].to_numpy(float), rows[high].to_numpy(float)
    known = np.flatnonzero(~np.isnan(highs))
    runs = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
    # Out along the low edge and back along the high one. NaN separates the outlines.
    order = np.concatenate([np.r_[run, run[::-1], run[:1]] for run in runs])[:-1]
    edges = np.concatenate([np.r_[lows[run], highs[run[::-1]], np.nan] for run in runs])[:-1]
    tint = f"rgba{(*bytes.fromhex(colour[1:]), opacity)}"
    width = 24 if len(rows) == 1 else 0  # A single time has no area to fill.
    style = {"fill": "toself", "fillcolor": tint, "hoverinfo": "skip"}
    return draw_line(rows["time"].iloc[order], edges, tint, width, **style)


def tabulate_week(title: str, values: np.ndarray, say: Callable[[float], str]) -> list[list[str]]:
    """A week's 7 days or 168 hours as the table under a chart, with a column for each day."""
    rows = values.reshape(7, -1).T
    labels = HOURS if len(rows) == 24 else ["All day"]
    body = [[label, *map(say, row)] for label, row in zip(labels, rows, strict=True)]
    return [[title, *WEEKDAYS], *body]
