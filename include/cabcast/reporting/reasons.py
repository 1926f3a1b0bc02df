"""Why a day should differ from its usual, in a planner's words."""

from dataclasses import dataclass

import numpy as np

from cabcast.forecasting import explanation
from cabcast.forecasting.explanation import BOOKINGS, ORDINARY, RECENT, SEASON, WEATHER
from cabcast.reporting.briefing import Briefing
from cabcast.reporting.weather import say_precipitation, say_temperature

_MOST_REASONS = 3
# A reason is named if it makes this share of the day's difference, and this share of its usual.
_SHARE_OF_DIFFERENCE, _SHARE_OF_USUAL = 0.2, 0.01


@dataclass(frozen=True)
class Reason:
    kind: str
    name: str
    pickups: float


def find_reasons(briefing: Briefing, place: int | None = None) -> list[list[Reason]]:
    """For each day, the largest first. Of the zone at that `place`, or else of the city."""
    zones = slice(None) if place is None else slice(place, place + 1)
    usual = briefing.usual[zones].sum(axis=0)
    difference = briefing.means[zones].sum(axis=0) - usual
    causes = [
        (part.kind, part.name, part.pickups[:, 0, zones].sum(axis=1))
        for part in briefing.explanation.parts
        if part.kind not in ORDINARY
    ]
    causes.append((SEASON, SEASON, briefing.explanation.season_change[:, zones].sum(axis=1)))
    causes.append((RECENT, RECENT, difference - sum(pickups for *_, pickups in causes)))
    least = np.maximum(_SHARE_OF_DIFFERENCE * abs(difference), _SHARE_OF_USUAL * usual).clip(1)
    reasons: list[list[Reason]] = [[] for _ in briefing.days]
    for kind, name, pickups in causes:
        for day in np.flatnonzero(abs(pickups) >= least).tolist():
            said = _say(briefing, day, kind, name, pickups[day])
            reasons[day].append(Reason(kind, said, round(pickups[day])))
    return [sorted(day, key=lambda r: -abs(r.pickups))[:_MOST_REASONS] for day in reasons]


def _say(briefing: Briefing, day: int, kind: str, name: str, pickups: float) -> str:
    if kind == WEATHER:
        weather = briefing.conditions.weather[day]
        return say_precipitation(weather) or f"Weather, {say_temperature(weather)}".strip(", ")
    if kind == explanation.HOLIDAY:
        return str(briefing.conditions.holiday[day]) or f"Around {name}"
    return {
        BOOKINGS: "More booked than usual" if pickups > 0 else "Fewer booked than usual",
        RECENT: "Busier lately" if pickups > 0 else "Quieter lately",
        SEASON: "Time of year",
    }.get(kind, name)
