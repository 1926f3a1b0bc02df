"""The network's named inputs. Demand enters relative to the usual level of the day asked about."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from cabcast.conditions import WEATHER_FIELDS
from cabcast.model.calendar import FAR, HOLIDAY_REACH, find_year_angle
from cabcast.model.levels import to_log
from cabcast.model.other_years import compare_other_years
from cabcast.model.timeline import Rows, Timeline, find_latest_weekday, read_cells

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Inputs:
    usual: np.ndarray  # groups × zones, in log pickups; NaN for a zone with no past
    of_zone: Columns  # each groups × zones; NaN where the history cannot say
    of_day: Columns  # each one value for a group


def gather_inputs(
    timeline: Timeline,
    rows: Rows,
    holidays: Sequence[str],
    longest_lead: int,
    hindsight: bool = False,
) -> Inputs:
    """With `hindsight`, which is for training, later years stand in for missing earlier ones."""
    with_city = np.column_stack([rows.zones, np.full(len(rows), timeline.city)])
    usual, demand = _describe_demand(timeline, Rows(rows.origins, rows.days, with_city), hindsight)
    leads = np.minimum(rows.leads, longest_lead)
    return Inputs(
        usual=usual[:, :-1],
        of_zone={name: values[:, :-1] for name, values in demand.items()},
        of_day={
            **{f"city_{name}": demand[name][:, -1] for name in demand if name not in _OF_ZONE_ONLY},
            "lead": leads,
            "lead_log": np.log(leads),
            "lead_inverse": 1 / leads,
            **_describe_date(timeline, rows),
            **_describe_holiday(timeline, rows, holidays),
            **_describe_weather(timeline, rows),
        },
    )


# The city's values of these would only tell the network which week of its training this is.
_OF_ZONE_ONLY = {
    "size",
    "restlessness",
    "year_level",
    "average",
    "weekday_share",
    "friday_gap",
    "saturday_gap",
    "sunday_gap",
}


def _describe_demand(timeline: Timeline, rows: Rows, hindsight: bool) -> tuple[np.ndarray, Columns]:
    levels, origins = timeline.levels, rows.origins
    read = partial(read_cells, zones=rows.zones)
    latest = find_latest_weekday(rows.days, origins)
    level = read(levels.level, origins)
    usual = read(levels.usual, latest)
    usual = np.where(np.isnan(usual), level, usual)
    quarter_level = read(levels.quarter_level, origins)
    # The last few days say much about tomorrow and little about next month.
    fresh = (rows.leads[:, None] ** -FRESH).astype(np.float32)
    columns = {
        "size": usual,
        "restlessness": np.log(read(levels.restlessness, origins) + 0.02),
        "weekday_share": usual - level,
        "quarter_weekday": read(levels.quarter, latest) - quarter_level - (usual - level),
        "quarter_level": quarter_level - level,
        "year_level": read(levels.year_level, origins) - level,
        "average": to_log(read(levels.average, latest)) - usual,
        "last_week": read(levels.week_surprise, origins),
        "week_before": read(levels.week_surprise, origins - 7),
    }
    for back in range(3):
        columns[f"day_{back + 1}_back"] = fresh * read(levels.surprise, origins - back)
        columns[f"weekday_{back + 1}_back"] = read(levels.actual, latest - 7 * back) - usual
    columns["day_before_weekday"] = read(
        levels.surprise, find_latest_weekday(rows.days - 1, origins)
    )
    # A holiday is much like a Sunday, and its eve like a Friday.
    weekday = timeline.calendar.weekday[rows.days]
    for other in (4, 5, 6):
        day = find_latest_weekday(rows.days + other - weekday, origins)
        columns[f"{WEEKDAYS[other]}_gap"] = read(levels.usual, day) - usual
    return usual, columns | compare_other_years(timeline, rows, usual - level, hindsight)


FRESH = 0.5


def _describe_date(timeline: Timeline, rows: Rows) -> Columns:
    weekday = timeline.calendar.weekday[rows.days]
    columns = {name: weekday == number for number, name in enumerate(WEEKDAYS)}
    angle = find_year_angle(timeline.calendar.dates[rows.days])
    then = find_year_angle(timeline.calendar.dates[rows.origins])
    for wave in (1, 2):
        columns[f"season_sin_{wave}"] = np.sin(wave * angle)
        columns[f"season_cos_{wave}"] = np.cos(wave * angle)
        columns[f"season_origin_sin_{wave}"] = np.sin(wave * then)
        columns[f"season_origin_cos_{wave}"] = np.cos(wave * then)
    return columns


def _describe_holiday(timeline: Timeline, rows: Rows, holidays: Sequence[str]) -> Columns:
    calendar = timeline.calendar
    offset, nearest = calendar.offset[rows.days], calendar.holiday[rows.days]
    columns = {
        f"holiday_{distance:+}": offset == distance
        for distance in range(-HOLIDAY_REACH, HOLIDAY_REACH + 1)
    }
    columns["holiday_near"] = offset != FAR
    columns["holiday_at_origin"] = (np.abs(calendar.offset[rows.origins]) <= 1) / rows.leads
    closeness = 1 / (1 + np.abs(offset))
    return columns | {f"holiday_{name}": (nearest == name) * closeness for name in holidays}


def _describe_weather(timeline: Timeline, rows: Rows) -> Columns:
    columns = {}
    for field, departures in zip(WEATHER_FIELDS, timeline.weather.T, strict=True):
        name = f"weather_{field.split('_')[0]}"
        columns[name] = departures[rows.days]
        columns[f"{name}_day_before"] = departures[rows.days - 1]
        columns[f"{name}_at_origin"] = departures[rows.origins] / rows.leads
    return columns
