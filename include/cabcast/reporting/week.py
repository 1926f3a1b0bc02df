"""The coming week in the whole city: the headline, a card for each day, and the chart."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from cabcast.core.history import Event
from cabcast.reporting.briefing import BANDS, Briefing
from cabcast.reporting.reasons import Reason, find_reasons
from cabcast.reporting.usual import Difference, compare_with_usual
from cabcast.reporting.weather import say_precipitation, say_temperature
from cabcast.reporting.wording import round_for_chart, say_count, say_day, say_roughly

RECENT_DAYS = 28


@dataclass(frozen=True)
class DayCard:
    day: np.datetime64
    forecast: float
    lo80: float
    hi80: float
    booked: int | None
    change: Difference
    temperature: str
    precipitation: str
    occasions: list[str]
    reasons: list[Reason]

    @property
    def weekday(self) -> str:
        return f"{self.day.item():%a}"


@dataclass(frozen=True)
class Week:
    headline: str
    lead: str
    cards: list[DayCard]
    days_without_weather: int
    chart: dict[str, object]


def describe_week(briefing: Briefing) -> Week:
    city = briefing.citywide
    usual = briefing.usual.sum(axis=0)
    conditions, reasons = briefing.conditions, find_reasons(briefing)
    cards = [
        DayCard(
            day=day,
            forecast=city["forecast"].iloc[place],
            lo80=city["lo80"].iloc[place],
            hi80=city["hi80"].iloc[place],
            booked=city["booked"].iloc[place] if "booked" in city else None,
            change=compare_with_usual(city["forecast"].iloc[place], usual[place]),
            temperature=say_temperature(conditions.weather[place]),
            precipitation=say_precipitation(conditions.weather[place]),
            occasions=list_occasions(
                day.item(), conditions.holiday[place], briefing.history.events
            ),
            reasons=reasons[place],
        )
        for place, day in enumerate(briefing.days)
    ]
    recent_days, recent = take_recent(briefing)
    return Week(
        headline=_write_headline(city["forecast"].sum(), usual.sum()),
        lead=_say_lead(briefing),
        cards=cards,
        days_without_weather=int(np.isnan(conditions.weather).all(axis=1).sum()),
        chart={
            "recentDays": list(map(say_day, recent_days)),
            "days": list(map(say_day, briefing.days)),
            "gap": int((briefing.days[0] - briefing.last_known_day).astype(int)) - 1,
            "city": {
                "recent": round_for_chart(add_up_zones(recent.T)),
                "usual": round_for_chart(usual),
                **{band: round_for_chart(city[band].to_numpy()) for band in BANDS},
            },
        },
    )


def take_recent(briefing: Briefing) -> tuple[np.ndarray, np.ndarray]:
    """The last known days, and their pickups by zone."""
    history = briefing.history.until(briefing.last_known_day)
    return history.days[-RECENT_DAYS:], history.daily[-RECENT_DAYS:]


def add_up_zones(pickups: np.ndarray) -> np.ndarray:
    """Each day's total over the zones that are known, and NaN if none is."""
    return np.where(np.isnan(pickups).all(axis=0), np.nan, np.nansum(pickups, axis=0))


def list_occasions(day: dt.date, holiday: str, events: Iterable[Event]) -> list[str]:
    current = [event.name for event in events if event.start <= day <= event.end]
    names = [name for name in dict.fromkeys([str(holiday), *current]) if name]
    return names if len(names) <= 3 else [*names[:2], f"{len(names) - 2} more events"]


def _write_headline(forecast: float, usual: float) -> str:
    percent, _, direction = compare_with_usual(forecast, usual)
    if not direction:
        comparison = "much like a usual week"
    elif np.isnan(percent):
        comparison = f"against a usual {say_roughly(usual)}"
    else:
        comparison = f"{abs(percent):.0f}% {'more' if direction > 0 else 'fewer'} than usual"
    return f"About {say_roughly(forecast)} pickups, {comparison}"


def _say_lead(briefing: Briefing) -> str:
    first, last = (briefing.days[[0, -1]] - briefing.last_known_day).astype(int).tolist()
    return f"{first} to {say_count(last, 'day')}"
