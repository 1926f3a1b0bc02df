"""The report's weekly patterns: the types of zone, and where and when work was lost."""

import calendar
from typing import Any

import numpy as np
import pandas as pd

from cabcast.planning.lost_work import WEEK_HOURS, LostWork
from cabcast.reporting.briefing import Briefing
from cabcast.reporting.charts import draw_line, tabulate_week
from cabcast.reporting.page import MUTED, PALETTE
from cabcast.reporting.wording import HOURS, WEEKDAYS, say_number

_MAX_EXAMPLES, _MAX_SHORTAGES, _MAX_LOSING_ZONES = 3, 6, 12


def describe_types(briefing: Briefing) -> list[dict[str, Any]]:
    """A card for each type of zone, if there are at least two."""
    found = briefing.zone_types
    if found is None or len(found.descriptions) < 2:
        return []
    sizes = np.bincount(found.types[~found.is_quiet], minlength=len(found.profiles))
    average = np.average(found.profiles, axis=0, weights=sizes)
    hours = [f"{day} {hour}" for day in WEEKDAYS for hour in HOURS]
    steps = hours if len(average) == WEEK_HOURS else WEEKDAYS
    cards = []
    for number, shares in enumerate(found.profiles):
        members = briefing.busiest_first[found.types[briefing.busiest_first] == number]
        colour = PALETTE[number % len(PALETTE)]
        card = {
            "description": found.descriptions[number],
            "peak": steps[shares.argmax()],
            "colour": colour,
            "zones": len(members),
            "examples": members[:_MAX_EXAMPLES],
            "figure": _plot_profile(steps, shares, average, colour),
        }
        cards.append(card)
    return cards


def _plot_profile(
    steps: list[str], shares: np.ndarray, average: np.ndarray, colour: str
) -> dict[str, object]:
    days = (np.arange(len(steps)) + 0.5) / (len(steps) // 7)
    area = {"fill": "tozeroy", "line": {"color": colour, "width": 1.5}, "fillcolor": colour + "30"}
    own = {
        "x": days,
        "y": shares.round(5),
        "customdata": steps,
        "hovertemplate": "%{customdata}: %{y:.1%} of the week<extra></extra>",
        **({"type": "bar", "marker": {"color": colour}} if steps == WEEKDAYS else area),
    }
    dotted = draw_line(days, average.round(5), MUTED, hoverinfo="skip")
    dotted["line"]["dash"] = "1px,2px"
    ticks = {"tickvals": np.arange(7) + 0.5, "ticktext": WEEKDAYS}
    layout = {
        "showlegend": False,
        "margin": {"l": 0, "r": 0, "t": 2, "b": 18},
        "hovermode": "x",
        "xaxis": {"range": [0, 7], **ticks, "fixedrange": True},
        "yaxis": {"rangemode": "tozero", "visible": False, "fixedrange": True},
    }
    table = tabulate_week("Share of the week", shares, "{:.1%}".format)
    return {"data": [own, dotted], "layout": layout, "table": table}


def describe_lost_work(work: LostWork) -> dict[str, Any]:
    """Each row has `LostWork`'s sums, with `share_pct`, `fares` and `wait`."""
    cells, lost = work.cells, work.lost

    def list_rows(sums: pd.DataFrame) -> list[dict[Any, Any]]:
        return sums.assign(
            share_pct=100 * sums[lost] / (sums["served"] + sums[lost]).replace(0, np.nan),
            fares=sums[f"{lost}_fares"],
            wait=sums["wait_minutes"] / sums["waits"].replace(0, np.nan),
        ).to_dict("records")

    by_zone = cells.groupby("zone", as_index=False).sum()
    by_weekday = cells.groupby(cells["hour"].rename("weekday") // 24).sum().reset_index()
    by_weekday["name"] = [calendar.day_name[day] for day in by_weekday["weekday"]]
    shortages = work.find_shortages().head(_MAX_SHORTAGES)
    shortages["when"] = list(map(_say_hours, shortages["hour"], shortages["hours"]))
    return {
        "days": work.days,
        "lost": lost,
        "total": list_rows(cells.sum().to_frame().T)[0],
        "shortages": list_rows(shortages),
        "zones": list_rows(by_zone.nlargest(_MAX_LOSING_ZONES, [lost, "wait_minutes"])),
        "weekdays": list_rows(by_weekday),
        "chart": _plot_losses(np.bincount(cells["hour"], cells[lost], WEEK_HOURS), lost),
    }


def _say_hours(start: int, length: int) -> str:
    if length > WEEK_HOURS - 24:
        return "All week"
    end = (start + length - 1) % WEEK_HOURS
    last_day = f"{calendar.day_name[end // 24]} " * (length > 24)
    return f"{calendar.day_name[start // 24]} {start % 24:02}:00 to {last_day}{end % 24 + 1:02}:00"


def _plot_losses(counts: np.ndarray, lost: str) -> dict[str, object]:
    cells = {"z": counts.reshape(7, 24), "x": HOURS, "y": WEEKDAYS, "xgap": 1, "ygap": 1}
    heat_map = {
        "type": "heatmap",
        **cells,
        "zmin": 0,
        "colorscale": [[0, "#fdf3e7"], [0.3, "#f0ab4f"], [1, "#8a2a12"]],
        "colorbar": {"thickness": 10, "outlinewidth": 0},
        "hovertemplate": f"%{{y}} %{{x}}: <b>%{{z:,}}</b> {lost}<extra></extra>",
    }
    axis = {"fixedrange": True, "ticks": "", "showline": False, "showgrid": False}
    layout = {
        "xaxis": axis | {"type": "category", "tickvals": HOURS[::6], "tickangle": 0},
        "yaxis": axis | {"autorange": "reversed"},
    }
    table = tabulate_week("Hour", counts, say_number)
    return {"data": [heat_map], "layout": layout, "table": table}
