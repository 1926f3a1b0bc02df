"""The report's coming week: the whole city, each zone, its hours, and what stands out."""

import datetime as dt
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from cabcast.core.history import Event
from cabcast.forecasting.explanation import BOOKINGS, HOLIDAY, ORDINARY, RECENT, SEASON, WEATHER
from cabcast.reporting.briefing import HEAT_MAP_ZONES, Briefing
from cabcast.reporting.page import escape_label
from cabcast.reporting.usual import MIN_PICKUPS, compare_with_usual
from cabcast.reporting.wording import (
    round_for_chart,
    say_count,
    say_day,
    say_precipitation,
    say_roughly,
    say_temperature,
)

_BANDS = ("forecast", "lo80", "hi80", "lo95", "hi95")
_RECENT_DAYS = 28
_MAX_DEPARTURES, _MAX_DEPARTURES_A_DAY = 8, 3
_MAX_REASONS = 3
# A reason is named if it makes this share of the day's difference, and this share of its usual.
_SHARE_OF_DIFFERENCE, _SHARE_OF_USUAL = 0.2, 0.01


class Reason(NamedTuple):
    kind: str
    name: str
    pickups: int


def describe_city(briefing: Briefing) -> dict[str, Any]:
    """The headline, a card for each day, and the chart."""
    city, usual, conditions = briefing.citywide, briefing.usual.sum(axis=0), briefing.conditions
    reasons, events = find_reasons(briefing), briefing.history.events
    cards = city.to_dict("records")
    for day, card in enumerate(cards):
        card["change"] = compare_with_usual(card["forecast"], usual[day])
        card["temperature"] = say_temperature(conditions.weather[day])
        card["precipitation"] = say_precipitation(conditions.weather[day])
        card["occasions"] = list_occasions(card["date"].date(), conditions.holiday[day], events)
        card["reasons"] = reasons[day]
    first, last = (briefing.days[[0, -1]] - briefing.last_known_day).astype(int).tolist()
    recent_days, recent = _take_recent(briefing)
    return {
        "headline": _write_headline(city["forecast"].sum(), usual.sum()),
        "lead": f"{first} to {say_count(last, 'day')}",
        "cards": cards,
        "weekdays": [f"{day:%a}" for day in city["date"]],
        "days_without_weather": int(np.isnan(conditions.weather).all(axis=1).sum()),
        "chart": {
            "recentDays": list(map(say_day, recent_days)),
            "days": list(map(say_day, briefing.days)),
            "gap": first - 1,
            "city": {
                "recent": round_for_chart(add_up_zones(recent)),
                "usual": round_for_chart(usual),
                **{band: round_for_chart(city[band].to_numpy()) for band in _BANDS},
            },
        },
    }


def describe_zones(briefing: Briefing) -> dict[str, object]:
    """Each entry has a row for each of the history's zones."""
    zones, names = briefing.history.zones, briefing.zone_book.names
    bands = {band: briefing.pivot(briefing.by_zone, band) for band in _BANDS}
    return {
        "ids": zones,
        "names": briefing.zone_names,
        "boroughs": [names[zone].borough if zone in names else "" for zone in zones],
        "busiestFirst": briefing.busiest_first,
        "recent": round_for_chart(_take_recent(briefing)[1]),
        "days": _set_against_usual(bands["forecast"], briefing.usual)
        | {band: round_for_chart(values) for band, values in bands.items()},
        "week": _set_against_usual(briefing.weekly_pickups, briefing.usual.sum(axis=1)),
        "reasons": [find_reasons(briefing, place) for place in range(len(zones))],
    }


def describe_hours(briefing: Briefing) -> dict[str, object] | None:
    """The busiest zones' mean pickups, as days × zones × 24 hours."""
    if briefing.by_hour is None:
        return None
    places = briefing.busiest_first[:HEAT_MAP_ZONES]
    times = np.unique(briefing.by_hour["time"].to_numpy("datetime64[h]"))
    # An hour that a clock change skips stays blank.
    hours = np.full((len(places), 24 * len(briefing.days)), np.nan)
    steps = (times - briefing.days[0]).astype(int)
    hours[:, steps] = briefing.pivot(briefing.by_hour, "mean", "time")[places]
    names = [briefing.zone_names[place] for place in places]
    return {
        "places": places,
        "labels": [escape_label(_shorten(name, 34)) for name in names],
        "shortLabels": [escape_label(_shorten(name, 17)) for name in names],
        "pickups": hours.reshape(len(places), -1, 24).swapaxes(0, 1),  # unrounded: the page rounds
    }


def find_departures(briefing: Briefing) -> list[dict[str, Any]]:
    """The zones that differ most from their usual, each once, and not all on one day.

    They are ranked in standard deviations, so that the largest zones do not fill the list.
    """
    forecast, usual = briefing.pivot(briefing.by_zone, "forecast"), briefing.usual
    change = compare_with_usual(forecast, usual)
    scores = change.deviations * (change.direction != 0) * (abs(forecast - usual) >= MIN_PICKUPS)
    cells: list[tuple[int, int]] = []
    while scores.any() and len(cells) < _MAX_DEPARTURES:
        place, day = divmod(int(scores.argmax()), len(briefing.days))
        cells.append((place, day))
        scores[place] = 0
        scores[:, day] *= sum(other == day for _, other in cells) < _MAX_DEPARTURES_A_DAY
    return [
        {
            "place": place,
            "day": briefing.days[day],
            "forecast": forecast[place, day],
            "usual": usual[place, day],
            "change": compare_with_usual(forecast[place, day], usual[place, day]),
            "reasons": find_reasons(briefing, place)[day],
        }
        for place, day in cells
    ]


def find_reasons(briefing: Briefing, place: int | None = None) -> list[list[Reason]]:
    """Why each day differs from its usual, largest first: in one zone, or else in the city."""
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
            label = _name_reason(briefing, day, kind, name, pickups[day])
            reasons[day].append(Reason(kind, label, round(pickups[day])))
    return [sorted(day, key=lambda r: -abs(r.pickups))[:_MAX_REASONS] for day in reasons]


def add_up_zones(pickups: np.ndarray) -> np.ndarray:
    """Each day's total over the zones that are known, and NaN if none is."""
    return np.where(np.isnan(pickups).all(axis=0), np.nan, np.nansum(pickups, axis=0))


def list_occasions(day: dt.date, holiday: str, events: Iterable[Event]) -> list[str]:
    current = [event.name for event in events if event.start <= day <= event.end]
    names = [name for name in dict.fromkeys([str(holiday), *current]) if name]
    return names if len(names) <= 3 else [*names[:2], f"{len(names) - 2} more events"]


def _name_reason(briefing: Briefing, day: int, kind: str, name: str, pickups: float) -> str:
    if kind == WEATHER:
        weather = briefing.conditions.weather[day]
        return say_precipitation(weather) or f"Weather, {say_temperature(weather)}".strip(", ")
    if kind == HOLIDAY:
        return str(briefing.conditions.holiday[day]) or f"Around {name}"
    return {
        BOOKINGS: "More booked than usual" if pickups > 0 else "Fewer booked than usual",
        RECENT: "Busier lately" if pickups > 0 else "Quieter lately",
        SEASON: "Time of year",
    }.get(kind, name)


def _write_headline(forecast: float, usual: float) -> str:
    percent, _, direction = compare_with_usual(forecast, usual)
    if not direction:
        comparison = "much like a usual week"
    elif np.isnan(percent):
        comparison = f"against a usual {say_roughly(usual)}"
    else:
        comparison = f"{abs(percent):.0f}% {'more' if direction > 0 else 'fewer'} than usual"
    return f"About {say_roughly(forecast)} pickups, {comparison}"


def _take_recent(briefing: Briefing) -> tuple[np.ndarray, np.ndarray]:
    """The last known days, and the pickups as zones × days."""
    history = briefing.history.until(briefing.last_known_day)
    return history.days[-_RECENT_DAYS:], history.daily[-_RECENT_DAYS:].T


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
