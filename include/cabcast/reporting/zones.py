"""The week zone by zone: the map, each zone's chart, the hours, and what stands out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cabcast.reporting.briefing import BANDS, Briefing
from cabcast.reporting.page import escape_label
from cabcast.reporting.usual import HANDFUL, Difference, compare_with_usual
from cabcast.reporting.week import say_precipitation, say_temperature, take_recent
from cabcast.reporting.wording import round_for_chart
from cabcast.sources.zones.names import ZoneName

_HEAT_MAP_ZONES = 20
_DEPARTURES = 8
_DEPARTURES_A_DAY = 3
# A cause is named if it makes at least this share of the difference.
_CAUSE_SHARE = 0.2


@dataclass(frozen=True)
class Cause:
    kind: str
    name: str
    pickups: float


@dataclass(frozen=True)
class Departure:
    place: int
    day: np.datetime64
    forecast: float
    usual: float
    change: Difference
    causes: list[Cause]


def describe_zones(briefing: Briefing) -> dict[str, object]:
    """Each entry has a row for each of the history's zones."""
    nameless = ZoneName("")
    bands = {band: briefing.spread(briefing.by_zone, band) for band in BANDS}
    usual = briefing.spread(briefing.causes, "usual")
    return {
        "ids": briefing.history.zones,
        "names": briefing.zone_names,
        "boroughs": [briefing.names.get(zone, nameless).borough for zone in briefing.history.zones],
        "busiestFirst": briefing.busiest_first,
        "recent": round_for_chart(take_recent(briefing)[1].T),
        "days": _set_against_usual(bands["forecast"], usual)
        | {band: round_for_chart(values) for band, values in bands.items()},
        "week": _set_against_usual(briefing.weekly_pickups, briefing.usual_means.sum(axis=1)),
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
        "pickups": round_for_chart(hours.reshape(len(places), -1, 24).swapaxes(0, 1)),
    }


def find_departures(briefing: Briefing) -> list[Departure]:
    """The zones that differ most from their usual, each once, and not all on one day.

    Counted in standard deviations, the largest zones do not fill the list.
    """
    rows = briefing.causes
    change = compare_with_usual(rows["forecast"], rows["usual"])
    rows = rows.assign(place=briefing.find_places(rows), deviations=change.deviations)
    rows = rows[(change.direction != 0) & ((rows["forecast"] - rows["usual"]).abs() >= HANDFUL)]
    departures: list[Departure] = []
    while len(rows) and len(departures) < _DEPARTURES:
        row = rows.iloc[int(rows["deviations"].argmax())]
        departures.append(_explain_departure(briefing, row))
        is_day_full = sum(d.day == departures[-1].day for d in departures) == _DEPARTURES_A_DAY
        rows = rows[
            (rows["place"] != row["place"]) & ~(is_day_full & (rows["date"] == row["date"]))
        ]
    return departures


def _explain_departure(briefing: Briefing, row: pd.Series) -> Departure:
    day = np.datetime64(row["date"], "D")
    place = np.searchsorted(briefing.days, day)
    weather, holiday = briefing.conditions.weather[place], briefing.conditions.holiday[place]
    names = {
        "holiday": str(holiday) or f"Around {row['holiday_name']}",
        "weather": say_precipitation(weather) or f"Weather, {say_temperature(weather)}".strip(", "),
        "event": row["event_name"] or "Event",
        "covariate": ", ".join(each.name for each in briefing.history.covariates),
        "bookings": "Bookings on hand",
        "other": "Season and trend",
    }
    least = _CAUSE_SHARE * abs(row["forecast"] - row["usual"])
    causes = [
        Cause(kind, name, row[kind]) for kind, name in names.items() if abs(row[kind]) >= least
    ]
    causes.sort(key=lambda cause: -abs(cause.pickups))
    change = compare_with_usual(row["forecast"], row["usual"])
    return Departure(row["place"], day, row["forecast"], row["usual"], change, causes)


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
