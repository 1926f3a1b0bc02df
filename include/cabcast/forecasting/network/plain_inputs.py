"""The inputs of the paper's network, which has no Gaussian process beneath it.

It starts from the usual demand of the day's weekday, moved part of the way that demand went from
its usual a year before. It sees each earlier day against what was usual then.
"""

from functools import partial

import numpy as np

from cabcast.forecasting.features.calendar import (
    FAR,
    Calendar,
    find_latest_weekday,
)
from cabcast.forecasting.features.levels import to_log
from cabcast.forecasting.features.timeline import Rows, Timeline, read_cells
from cabcast.forecasting.network.inputs import Columns, Inputs, describe_day, describe_demand

_YEAR_OF_WEEKS = 364
_LAST_YEAR_WEIGHT = 0.5
_ERROR_WEEKS = 4
_HOLIDAY_DAYS = 7
# More of the city's inputs, or the day of the year, let the network learn single days by heart.
_ALSO_OF_CITY = ("day_0", "week", "last_year")
_DOUBLING_DAYS = 120  # of an error's variance, with the lead


def gather_plain_inputs(
    timeline: Timeline, rows: Rows, longest_lead: int, holidays: tuple[str, ...]
) -> Inputs:
    """`holidays` are the names of those that training saw."""
    rows = rows.with_zone(timeline.city)
    levels, origins = timeline.levels, rows.origins
    read = partial(read_cells, zones=rows.zones)

    def compare(days: np.ndarray, leads: np.ndarray | int) -> np.ndarray:
        """Days that the origin has seen, against what was usual so long before them."""
        actual = read(levels.actual, np.where(days <= origins, days, -1))
        return actual - read(levels.usual, find_latest_weekday(days, days - leads))

    latest = find_latest_weekday(rows.days, origins)
    usual = read(levels.usual, np.where(latest < 0, origins, latest))
    recent = np.array([compare(origins - back, 1) for back in range(7 * _ERROR_WEEKS)])
    freshness = rows.leads[:, None].astype(np.float32) ** -0.5
    last_year = _match_last_year(timeline.calendar, rows.days)
    around = np.array([compare(rows.days - _YEAR_OF_WEEKS + n, rows.leads) for n in range(-7, 8)])
    demand = {
        **{f"day_{back}": freshness * recent[back] for back in range(7)},
        "week": _average(recent[:7]),
        "week_before": _average(recent[7:14]),
        **{f"weekday_{n}": read(levels.actual, latest - 7 * n) - usual for n in range(3)},
        "quarter": to_log(read(levels.average, latest)) - usual,
        "last_year": compare(last_year, rows.leads),
        "last_year_weekday": around[7],
        "last_year_weekdays": _average(around[::7]),
        "last_year_week": _average(around[4:11]),
        "last_year_weeks": _average(around),
        "last_year_origin": _average(
            np.array([compare(origins - _YEAR_OF_WEEKS - back, 1) for back in range(7)])
        ),
    }
    is_near = timeline.calendar.offset[rows.days, None] != FAR
    growth = read(levels.level, origins) - read(levels.level, origins - _YEAR_OF_WEEKS)
    demand |= {
        "last_year_holiday": demand["last_year"] * is_near,
        "last_year_weekday_holiday": demand["last_year_weekday"] * is_near,
        "week_fresh": demand["week"] * freshness,
        "last_year_origin_fresh": demand["last_year_origin"] * freshness,
        "growth": np.log(rows.leads[:, None]) * growth,
    }
    error = np.nan_to_num(_average(np.abs(recent)), nan=0.2) + 0.01
    log_std = np.log(error * np.sqrt(1 + rows.leads[:, None] / _DOUBLING_DAYS), dtype=np.float32)
    of_zone = demand | describe_demand(timeline, rows, usual) | {"log_std": log_std}
    season = np.nan_to_num(demand["last_year"] + demand["last_year_week"]).clip(-1, 1) / 2
    return Inputs(
        baseline=(usual + _LAST_YEAR_WEIGHT * season)[:, :-1],
        log_std=log_std[:, :-1],
        trust=np.ones_like(usual[:, :-1]),
        shrinkage=np.ones((len(rows), 1), np.float32),
        of_zone={name: values[:, :-1] for name, values in of_zone.items()},
        of_day={
            **{f"city_{name}": demand[name][:, -1] for name in _ALSO_OF_CITY},
            **describe_day(timeline, rows, longest_lead),
            **_describe_calendar(timeline, rows, holidays),
        },
    )


def _average(stacked: np.ndarray) -> np.ndarray:
    counts = np.isfinite(stacked).sum(axis=0, dtype=np.float32)
    return np.nansum(stacked, axis=0) / np.where(counts, counts, np.nan)


def _match_last_year(calendar: Calendar, days: np.ndarray) -> np.ndarray:
    """The same weekday a year before or, near a holiday, as far from that holiday's date then."""
    matches = days - _YEAR_OF_WEEKS
    for name in calendar.occurrences:
        is_near = (calendar.holiday[days] == name) & (np.abs(calendar.offset[days]) <= 2)
        offsets = calendar.offset[days[is_near]]
        year_ago = matches[is_near] - offsets
        matches[is_near] = year_ago - calendar.count_days_since(name, year_ago) + offsets
    return matches


def _describe_calendar(timeline: Timeline, rows: Rows, holidays: tuple[str, ...]) -> Columns:
    calendar = timeline.calendar
    offset = calendar.offset[rows.days]
    before, at_origin = timeline.weather[rows.days - 1].T, timeline.weather[rows.origins].T
    columns = {
        **{f"holiday_{distance:+}": offset == distance for distance in (-3, -2, 2, 3)},
        "has_last_year": rows.origins > _YEAR_OF_WEEKS,
        **{f"weather_before_{n}": values for n, values in enumerate(before)},
        **{f"weather_at_origin_{n}": values / rows.leads for n, values in enumerate(at_origin)},
    }
    for name in holidays:
        since = np.full(len(rows), FAR)
        if name in calendar.occurrences:
            since = calendar.count_days_since(name, rows.days)
        nearness = np.maximum(1 - np.abs(since) / _HOLIDAY_DAYS, 0)
        columns[f"holiday_on_{name}"] = since == 0
        columns[f"holiday_before_{name}"] = nearness * (since < 0)
        columns[f"holiday_after_{name}"] = nearness * (since > 0)
    return columns
