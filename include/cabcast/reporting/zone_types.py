"""The types of zones: who belongs to each, and the shape of its week."""

from dataclasses import dataclass

import numpy as np

from cabcast.reporting.briefing import Briefing
from cabcast.reporting.page import PALETTE

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_EXAMPLES = 3


@dataclass(frozen=True)
class TypeCard:
    description: str
    colour: str
    zones: int
    examples: list[int]
    figure: dict[str, object]


def describe_types(briefing: Briefing) -> list[TypeCard]:
    """Nothing, unless there are types to tell apart."""
    found = briefing.zone_types
    if found is None or len(found.descriptions) < 2:
        return []
    cards = []
    for number, description in enumerate(found.descriptions):
        members = briefing.busiest_first[found.types[briefing.busiest_first] == number]
        colour = PALETTE[number % len(PALETTE)]
        figure = _draw_profile(found.profiles[number], colour)
        cards.append(TypeCard(description, colour, len(members), list(members[:_EXAMPLES]), figure))
    return cards


def _draw_profile(shares: np.ndarray, colour: str) -> dict[str, object]:
    steps = len(shares) // 7
    hours = [f" {hour:02}:00" for hour in range(24)] if steps == 24 else [""]
    style = {"fill": "tozeroy", "line": {"color": colour, "width": 1.5}, "fillcolor": colour + "30"}
    trace = {
        "x": (np.arange(len(shares)) + 0.5) / steps,
        "y": shares.round(5),
        "customdata": [day + hour for day in _WEEKDAYS for hour in hours],
        "hovertemplate": "%{customdata}: %{y:.1%} of the week<extra></extra>",
        **(style if steps == 24 else {"type": "bar", "marker": {"color": colour}}),
    }
    layout = {
        "margin": {"l": 0, "r": 0, "t": 2, "b": 18},
        "hovermode": "x",
        "xaxis": {
            "range": [0, 7],
            "tickvals": np.arange(7) + 0.5,
            "ticktext": _WEEKDAYS,
            "fixedrange": True,
        },
        "yaxis": {"range": [0, 1.05 * shares.max()], "visible": False, "fixedrange": True},
    }
    return {"data": [trace], "layout": layout}
