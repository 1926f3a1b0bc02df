"""The week zone by zone: the map, each zone's chart, the hours, and what stands out."""

from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd

from cabcast.reporting.briefing import BANDS, Briefing
from cabcast.reporting.page import escape_label
from cabcast.reporting.reasons import Reason, find_reasons
from cabcast.reporting.usual import HANDFUL, Difference, compare_with_usual
from cabcast.reporting.week import take_recent
from cabcast.reporting.wording import round_for_chart
from cabcast.sources.zones.names import ZoneName

_HEAT_MAP_ZONES = 20
_DEPARTURES = 8
_DEPARTURES_A_DAY = 3


@dataclass(frozen=True)
class Departure:
    place: int
    day: np.datetime64
    forecast: float
    usual: float
    change: Difference
    reasons: list[Reason]


def describe_zones(briefing: Briefing) -> dict[str, object]:
    """Each entry has a row for each of the history's zones."""
    nameless = ZoneName("")
    bands = {band: briefing.spread(briefing.by_zone, band) for band in BANDS}
    places, usual = range(len(briefing.history.zones)), briefing.usual
    return {
        "ids": briefing.history.zones,
        "names": briefing.zone_names,
        "boroughs": [briefing.names.get(zone, nameless).borough for zone in briefing.history.zones],
        "busiestFirst": briefing.busiest_first,
        "recent": round_for_chart(take_recent(briefing)[1].T),
        "days": _set_against_usual(bands["forecast"], usual)
        | {band: round_for_chart(values) for band, values in bands.items()},
        "week": _set_against_usual(briefing.weekly_pickups, usual.sum(axis=1)),
        "reasons": [[list(map(astuple, day)) for day in find_reasons(briefing, n)] for n in places],
    }


def choose_heat_map_zones(by_zone: pd.DataFrame) -> list[str]:
    return list(map(str, by_zone.groupby("zone")["mean"].sum().nlargest(_HEAT_MAP_ZONES).index))


def describe_hours(briefing: Briefing) -> dict[str, object] | None:
    """The busiest zones' mean pickups, as days × zones × 24 hours."""
    if briefing.by_hour is None:
        return None
    order = briefing.busiest_first
    places = order[np.isin(order, briefing.find_places(briefing.by_hour))]
    times = np.unique(briefing.by_hour["time"].to_numpy("datetime64[h]"))
    # An hour that a clock change skips stays blank.
    hours = np.full((len(places), 24 * len(briefing.days)), np.nan)
    steps = (times - briefing.days[0]).astype(int)
    hours[:, steps] = briefing.spread(briefing.by_hour, "mean", "time")[places]
    names = [briefing.zone_names[place] for place in places]
    return {
        "places": places,
        "labels": [escape_label(_shorten(name, 34)) for name in names],
        "shortLabels": [escape_label(_shorten(name, 17)) for name in names],
        "pickups": hours.reshape(len(places), -1, 24).swapaxes(0, 1),  # the page rounds them, once
    }


def find_departures(briefing: Briefing) -> list[Departure]:
    """The zones that differ most from their usual, each once, and not all on one day.

    Counted in standard deviations, the largest zones do not fill the list.
    """
    forecast, usual = briefing.spread(briefing.by_zone, "forecast"), briefing.usual
    change = compare_with_usual(forecast, usual)
    deviations = change.deviations * (change.direction != 0) * (abs(forecast - usual) >= HANDFUL)
    departures: list[Departure] = []
    while deviations.any() and len(departures) < _DEPARTURES:
        place, day = cell = divmod(int(deviations.argmax()), len(briefing.days))
        own, reasons = (
            compare_with_usual(forecast[cell], usual[cell]),
            find_reasons(briefing, place),
        )
        date = briefing.days[day]
        departures.append(Departure(place, date, forecast[cell], usual[cell], own, reasons[day]))
        deviations[place] = 0
        deviations[:, day] *= sum(each.day == date for each in departures) < _DEPARTURES_A_DAY
    return departures


def _set_against_usual(forecast: np.ndarray, usual: np.ndarray) -> dict[str, object]:
    change = compare_with_usual(forecast, usual)
    return {
        "forecast": round_for_chart(forecast),
        "usual": round_for_chart(usual),
        "percent": round_for_chart(change.percent.round()),
        "direction": change.direction,
    }


def _shorten(name: str, length: int) -> str:
    """Cut from the middle, since North and South come last."""
    kept = length // 3
    return name if len(name) <= length else f"{name[: length - kept - 1].rstrip()}…{name[-kept:]}"
