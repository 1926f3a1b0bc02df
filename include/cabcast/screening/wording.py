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
_WEATHER_DAYS = {None: "", "day_before": " the day before", "at_origin": " on the last known day"}
_ORDINALS = {"1": "last", "2": "second-last", "3": "third-last"}

# Each describes demand, in the zone or with the prefix `city_` in the whole city.
_DEMAND = {
    "size": "usual demand",
    "restlessness": "day-to-day swings in demand",
    "weekday_share": "demand on this weekday against the whole week",
    "quarter_weekday": "demand on this weekday over the last quarter",
    "quarter_level": "demand over the last quarter",
    "year_level": "demand over the last year",
    "average": "average demand on this weekday",
    "last_week": "demand in the last known week",
    "week_before": "demand in the week before last",
    "day_before_weekday": "demand on the weekday before this one",
    "other_years_drift": "change of demand into this season in other years",
    "other_years_weekday_drift": "change of this weekday's demand into this season in other years",
    "other_years_weekday": "demand on the matching weekday in other years",
    "other_years_date": "demand on this date in other years",
    "other_years_holiday": "demand around this holiday in other years",
    "other_years_holiday_level": "level of demand around this holiday in other years",
    "other_years_week": "demand in this week of other years",
    "other_years_last_week": "demand in the last known week, in other years",
    "other_years_last_day": "demand on the last known day, in other years",
    "other_years_known": "demand being known for other years",
}
_OTHERS = {
    "lead": "days ahead",
    "lead_log": "days ahead (logarithm)",
    "lead_inverse": "days ahead (inverse)",
    "holiday_+0": "a holiday",
    "holiday_near": "a holiday within days",
    "holiday_at_origin": "a holiday on the last known day",
}


def describe_input(name: str) -> str:
    """An input that has no wording keeps its name."""
    if name in _OTHERS:
        return _OTHERS[name]
    if demand := _describe_demand(name.removeprefix("city_")):
        return f"{'city' if name.startswith('city_') else 'zone'}: {demand}"
    if found := re.fullmatch(r"weather_([a-z]+)_extreme", name):
        return f"weather: {_EXTREMES[found[1]]}"
    if found := re.fullmatch(r"weather_([a-z]+)(?:_(day_before|at_origin))?", name):
        return WEATHER[found[1]] + _WEATHER_DAYS[found[2]]
    if found := re.fullmatch(r"holiday_([-+])(\d+)", name):
        days = "the day" if found[2] == "1" else f"{found[2]} days"
        return f"{days} {'before' if found[1] == '-' else 'after'} a holiday"
    if name.startswith("holiday_"):
        return f"holiday: {name.removeprefix('holiday_')}"
    if found := re.fullmatch(r"season_(origin_)?(sin|cos)_(\d)", name):
        day = " on the last known day" if found[1] else ""
        return f"time of year{day} ({found[2]}, wave {found[3]})"
    return name.title() if re.fullmatch(r"[a-z]+day", name) else name


def _describe_demand(name: str) -> str | None:
    if found := re.fullmatch(r"(day|weekday)_([123])_back", name):
        day = "known day" if found[1] == "day" else "same weekday"
        return f"demand on the {_ORDINALS[found[2]]} {day}"
    if found := re.fullmatch(r"([a-z]+day)_gap", name):
        return f"demand on {found[1].title()}s against this weekday"
    return _DEMAND.get(name)
