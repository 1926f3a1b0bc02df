"""The types of zones: who belongs to each, and the shape of its week."""

from dataclasses import dataclass

import numpy as np

from cabcast.reporting.briefing import Briefing
from cabcast.reporting.page import MUTED, PALETTE

_WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
_HOURS = [f"{hour:02}:00" for hour in range(24)]
_EXAMPLES = 3


@dataclass(frozen=True)
class TypeCard:
    description: str
    peak: str
    colour: str
    zones: int
    examples: list[int]
    figure: dict[str, object]


def describe_types(briefing: Briefing) -> list[TypeCard]:
    """Nothing, unless there are types to tell apart."""
    found = briefing.zone_types
    if found is None or len(found.descriptions) < 2:
        return []
    sizes = np.bincount(found.types[~found.is_quiet], minlength=len(found.profiles))
    average = np.average(found.profiles, axis=0, weights=sizes)
    cards = []
    for number, description in enumerate(found.descriptions):
        members = briefing.busiest_first[found.types[briefing.busiest_first] == number]
        colour = PALETTE[number % len(PALETTE)]
        shares = found.profiles[number]
        peak = _name_steps(shares)[shares.argmax()]
        figure = _draw_profile(shares, average, colour)
        examples = list(members[:_EXAMPLES])
        cards.append(TypeCard(description, peak, colour, len(members), examples, figure))
    return cards


def _name_steps(shares: np.ndarray) -> list[str]:
    hours = [f"{day} {hour}" for day in _WEEKDAYS for hour in _HOURS]
    return hours if len(shares) == len(hours) else _WEEKDAYS


def _draw_profile(shares: np.ndarray, average: np.ndarray, colour: str) -> dict[str, object]:
    steps = len(shares) // 7
    style = {"fill": "tozeroy", "line": {"color": colour, "width": 1.5}, "fillcolor": colour + "30"}
    trace = {
        "x": (np.arange(len(shares)) + 0.5) / steps,
        "y": shares.round(5),
        "customdata": _name_steps(shares),
        "hovertemplate": "%{customdata}: %{y:.1%} of the week<extra></extra>",
        **(style if steps == 24 else {"type": "bar", "marker": {"color": colour}}),
    }
    others = {
        "x": trace["x"],
        "y": average.round(5),
        "mode": "lines",
        "line": {"color": MUTED, "width": 1, "dash": "1px,2px"},
        "hoverinfo": "skip",
    }
    layout = {
        "showlegend": False,
        "margin": {"l": 0, "r": 0, "t": 2, "b": 18},
        "hovermode": "x",
        "xaxis": {
            "range": [0, 7],
            "tickvals": np.arange(7) + 0.5,
            "ticktext": _WEEKDAYS,
            "fixedrange": True,
        },
        "yaxis": {"rangemode": "tozero", "visible": False, "fixedrange": True},
    }
    hours = _HOURS if steps == 24 else ["All day"]
    table = [["Share of the week", *_WEEKDAYS]] + [
        [hour, *(f"{share:.1%}" for share in by_day)]
        for hour, by_day in zip(hours, shares.reshape(7, steps).T, strict=True)
    ]
    return {"data": [trace, others], "layout": layout, "table": table}
