"""The report's section on lost work: the worst shortages, then by zone, weekday and hour."""

import calendar
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cabcast.planning.lost_work import WEEK_HOURS, LostWork
from cabcast.reporting.wording import say_number

_SHORTAGES, _ZONES = 6, 12


@dataclass(frozen=True)
class LostWorkView:
    """Each row is a dict of `LostWork`'s sums, with `share_pct`, `fares` and `wait`."""

    days: int
    lost: str
    total: dict[str, Any]
    shortages: list[dict[str, Any]]
    zones: list[dict[str, Any]]
    weekdays: list[dict[str, Any]]
    chart: dict[str, object]


def describe_lost_work(work: LostWork) -> LostWorkView:
    cells, lost = work.cells, work.lost

    def list_rows(sums: pd.DataFrame) -> list[dict[Any, Any]]:
        return sums.assign(
            share_pct=100 * sums[lost] / (sums["served"] + sums[lost]).replace(0, np.nan),
            fares=sums[f"{lost}_fares"],
            wait=sums["wait_minutes"] / sums["waits"].replace(0, np.nan),
        ).to_dict("records")

    by_zone = cells.groupby("zone", as_index=False).sum().nlargest(_ZONES, [lost, "wait_minutes"])
    by_weekday = cells.groupby(cells["hour"].rename("weekday") // 24).sum().reset_index()
    shortages = list_rows(work.find_shortages().head(_SHORTAGES))
    return LostWorkView(
        days=work.days,
        lost=lost,
        total=list_rows(cells.sum().to_frame().T)[0],
        shortages=[
            row | {"when": _say_hours(int(row["hour"]), int(row["hours"]))} for row in shortages
        ],
        zones=list_rows(by_zone),
        weekdays=[
            row | {"name": calendar.day_name[row["weekday"]]} for row in list_rows(by_weekday)
        ],
        chart=_plot_week(np.bincount(cells["hour"], cells[lost], WEEK_HOURS).reshape(7, 24), lost),
    )


def _say_hours(start: int, length: int) -> str:
    if length > WEEK_HOURS - 24:
        return "All week"
    end = (start + length - 1) % WEEK_HOURS
    last_day = f"{calendar.day_name[end // 24]} " * (length > 24)
    return f"{calendar.day_name[start // 24]} {start % 24:02}:00 to {last_day}{end % 24 + 1:02}:00"


def _plot_week(counts: np.ndarray, lost: str) -> dict[str, object]:
    days, hours = list(calendar.day_abbr), [f"{hour:02}:00" for hour in range(24)]
    heat_map = {
        **{"type": "heatmap", "z": counts, "x": hours, "y": days, "xgap": 1, "ygap": 1},
        "zmin": 0,
        "colorscale": [[0, "#fdf3e7"], [0.3, "#f0ab4f"], [1, "#8a2a12"]],
        "colorbar": {"thickness": 10, "outlinewidth": 0},
        "hovertemplate": f"%{{y}} %{{x}}: <b>%{{z:,}}</b> {lost}<extra></extra>",
    }
    axis = {"fixedrange": True, "ticks": "", "showline": False, "showgrid": False}
    return {
        "data": [heat_map],
        "layout": {
            "xaxis": axis | {"type": "category", "tickvals": hours[::6], "tickangle": 0},
            "yaxis": axis | {"autorange": "reversed"},
        },
        "table": [
            ["Hour", *days],
            *([h, *map(say_number, n)] for h, n in zip(hours, counts.T, strict=True)),
        ],
    }
