"""The forecaster's inputs, in a planner's words."""

import re

WEATHER = {
    "tmax": "daytime temperature",
    "tmin": "night temperature",
    "rain": "rain",
    "snow": "snow",
    "wind": "wind",
}
_EXTREMES = {
    "tmax": "the warmest days for the season",
    "tmin": "the warmest nights for the season",
    "rain": "the wettest days",
    "snow": "the snowiest days",
    "wind": "the windiest days",
}

# Each describes demand, in the zone or with the prefix `city_` in the whole city.
_DEMAND = {
    "weekday_share": "demand on this weekday against the whole week",
    "miss_day": "surprise on the last known day",
    "miss_day_before": "surprise on the second-last known day",
    "miss_week": "surprise in the last known week",
    "miss_weekday": "surprise on the last same weekday",
    "miss_size": "day-to-day swings in demand",
    "news_day": "change of forecast from the last known day",
    "news_week": "change of forecast from the last known week",
    "news_week_before": "change of forecast from the week before last",
}
_OTHERS = {
    "lead_log": "days ahead (logarithm)",
    "lead_inverse": "days ahead (inverse)",
    "holiday_-1": "the day before a holiday",
    "holiday_+0": "a holiday",
    "holiday_+1": "the day after a holiday",
    "holiday_near": "a holiday within days",
    "holiday_at_origin": "a holiday on the last known day",
}


def describe_input(name: str) -> str:
    """An input that has no wording keeps its name."""
    if name.startswith("covariate_"):
        return name.removeprefix("covariate_")
    if name in _OTHERS:
        return _OTHERS[name]
    if demand := _describe_demand(name.removeprefix("city_")):
        return f"{'city' if name.startswith('city_') else 'zone'}: {demand}"
    if found := re.fullmatch(r"weather_([a-z]+)_extreme", name):
        return f"weather: {_EXTREMES[found[1]]}"
    if name.startswith("weather_"):
        return WEATHER[name.removeprefix("weather_")]
    if name.startswith("holiday_"):
        return f"holiday: {name.removeprefix('holiday_')}"
    return name.title() if re.fullmatch(r"[a-z]+day", name) else name


def _describe_demand(name: str) -> str | None:
    if found := re.fullmatch(r"([a-z]+day)_gap", name):
        return f"demand on {found[1].title()}s against this weekday"
    return _DEMAND.get(name)
