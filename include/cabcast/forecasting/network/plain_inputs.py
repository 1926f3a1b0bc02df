"""The inputs of the paper's network, which has no Gaussian process beneath it.

It starts from the usual demand of the day's weekday, and sees each earlier day against its own.
"""

from functools import partial

import numpy as np

from cabcast.forecasting.features.calendar import (
    FAR,
    Calendar,
    find_latest_weekday,
    find_year_angle,
)
from cabcast.forecasting.features.levels import to_log
from cabcast.forecasting.features.timeline import Rows, Timeline, read_cells
from cabcast.forecasting.network.inputs import Columns, Inputs, describe_day, describe_demand

_YEAR_OF_WEEKS = 364
_ERROR_WEEKS = 4
_DOUBLING_DAYS = 120  # of an error's variance, with the lead


def gather_plain_inputs(timeline: Timeline, rows: Rows, longest_lead: int) -> Inputs:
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
    error = np.nan_to_num(_average(np.abs(recent)), nan=0.2) + 0.01
    log_std = np.log(error * np.sqrt(1 + rows.leads[:, None] / _DOUBLING_DAYS), dtype=np.float32)
    of_zone = demand | describe_demand(timeline, rows, usual) | {"log_std": log_std}
    return Inputs(
        baseline=usual[:, :-1],
        log_std=log_std[:, :-1],
        trust=np.ones_like(usual[:, :-1]),
        of_zone={name: values[:, :-1] for name, values in of_zone.items()},
        of_day={
            **{f"city_{name}": values[:, -1] for name, values in demand.items()},
            **describe_day(timeline, rows, longest_lead),
            **_describe_calendar(timeline, rows),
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


def _describe_calendar(timeline: Timeline, rows: Rows) -> Columns:
    """A holiday is told by its month, which needs no list of names to be stored."""
    dates, offset = timeline.calendar.dates[rows.days], timeline.calendar.offset[rows.days]
    months, angle = dates.astype("datetime64[M]").astype(int) % 12, find_year_angle(dates)
    nearness = np.where(offset == FAR, 0, 1 / (1 + np.abs(offset)))
    before, at_origin = timeline.weather[rows.days - 1].T, timeline.weather[rows.origins].T
    return {
        **{f"holiday_{distance:+}": offset == distance for distance in (-3, -2, 2, 3)},
        **{f"holiday_in_{month}": nearness * (months == month) for month in range(12)},
        "season_sine": np.sin(angle),
        "season_cosine": np.cos(angle),
        **{f"weather_before_{n}": values for n, values in enumerate(before)},
        **{f"weather_at_origin_{n}": values / rows.leads for n, values in enumerate(at_origin)},
    }
