"""The network's named inputs. Demand enters as log ratios, so one network suits every zone.

Its baseline is the Gaussian process's forecast. The paper's network has no process: its baseline is
the weekday's usual demand, plus half of the departure from the usual at that time last year.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, TypeVar

import numpy as np

from cabcast.core.conditions import WEATHER_FIELDS
from cabcast.forecasting.features.calendar import FAR, Calendar, find_latest_weekday
from cabcast.forecasting.features.levels import to_log
from cabcast.forecasting.features.timeline import Rows, Timeline, read_cells
from cabcast.forecasting.gaussian_process.posterior import Posterior

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
# More of the city's inputs, or the day of the year, would let the network memorise single days.
_CITY_INPUTS = ("news_day", "news_week", "usual")
_PLAIN_CITY_INPUTS = ("day_0", "week", "last_year")
_INNOVATION_DAYS = 14
# About half of the network's correction holds on later days, and more of it at long leads.
_SHRINKAGE_BY_LEAD = (91, 365), (0.5, 1.0)
_UNSETTLED = 0.6  # a week this far from the usual, in log pickups, halves the trust

Columns = dict[str, np.ndarray]
Table = TypeVar("Table")

_YEAR_OF_WEEKS = 364
_LAST_YEAR_WEIGHT = 0.5
_ERROR_WEEKS = 4
_HOLIDAY_DAYS = 7
_DOUBLING_DAYS = 120  # of an error's variance, with the lead


@dataclass(frozen=True)
class Inputs(Generic[Table]):
    """Named columns as they are gathered, or arrays with a last axis for them once scaled."""

    of_zone: Table  # each groups × zones; NaN where the history cannot say
    of_day: Table  # each with one value for a group
    zones: np.ndarray  # groups × zones: rows of the embedding
    baseline: np.ndarray  # groups × zones, in log pickups; NaN until the zone opens
    log_std: np.ndarray  # groups × zones: the log of the baseline's likely error
    trust: np.ndarray  # groups × zones: how much of the network's output to apply
    shrinkage: np.ndarray  # groups × 1: how much of its correction holds on later days


def gather_inputs(
    timeline: Timeline,
    posterior: Posterior | None,
    rows: Rows,
    longest_lead: int,
    holidays: tuple[str, ...] = (),
) -> Inputs[Columns]:
    """With no posterior, those of the paper's network, which tells `holidays` apart by name."""
    rows = replace(rows, zones=np.c_[rows.zones, np.full(len(rows), timeline.city)])
    of_day = _describe_day(timeline, rows, longest_lead)
    if posterior:
        baseline, log_std = posterior.forecast(rows), np.log(posterior.find_error(rows))
        demand = _describe_innovations(posterior, rows) | _describe_usual(timeline, rows, baseline)
        # For weeks after a break, the inputs are unlike those that the network has learnt from.
        departure = read_cells(timeline.levels.departure, rows.origins, rows.zones)
        trust = 1 / (1 + (departure / _UNSETTLED) ** 8)
        shrinkage = np.interp(rows.leads, *_SHRINKAGE_BY_LEAD).astype(np.float32)
    else:
        baseline, log_std, demand = _describe_past(timeline, rows)
        trust, shrinkage = np.ones_like(baseline), np.ones(len(rows), np.float32)
        of_day |= _describe_calendar(timeline, rows, holidays)
    of_city = {
        f"city_{n}": demand[n][:, -1] for n in (_CITY_INPUTS if posterior else _PLAIN_CITY_INPUTS)
    }
    of_zone = {name: values[:, :-1] for name, values in (demand | {"log_std": log_std}).items()}
    zones, baseline, log_std, trust = (a[:, :-1] for a in (rows.zones, baseline, log_std, trust))
    return Inputs(of_zone, of_city | of_day, zones, baseline, log_std, trust, shrinkage[:, None])


def _describe_innovations(posterior: Posterior, rows: Rows) -> Columns:
    """The baseline's latest misses, and how far they have moved its forecast of the day."""
    factor, read = posterior.factor, partial(read_cells, posterior.innovations, zones=rows.zones)
    latest = factor.locate(rows.origins) - np.arange(_INNOVATION_DAYS)[:, None]
    misses = np.array([read(np.maximum(days, 0)) for days in latest])
    updates = misses * factor.cholesky[factor.locate(rows.days), np.maximum(latest, 0)][..., None]
    freshness = rows.leads[:, None].astype(np.float32) ** -0.5
    return {
        "news_day": updates[0],
        "news_week": updates[1:7].sum(axis=0),
        "news_week_before": updates[7:].sum(axis=0),
        "miss_day": freshness * misses[0],
        "miss_day_before": freshness * misses[1],
        "miss_week": misses[:7].mean(axis=0),
        "miss_weekday": read(factor.locate(find_latest_weekday(rows.days, rows.origins))),
        "miss_size": np.log(np.abs(misses).mean(axis=0) + 0.01),
    }


def _describe_usual(timeline: Timeline, rows: Rows, expected: np.ndarray) -> Columns:
    """The usual demand, which no outlier moves, to set against the baseline."""
    levels, origins = timeline.levels, rows.origins
    read = partial(read_cells, zones=rows.zones)
    latest = find_latest_weekday(rows.days, origins)
    usual, level = read(levels.usual, latest), read(levels.level, origins)
    columns = {
        "size": expected,
        "quietness": np.exp(-np.maximum(expected, 1) / 2),
        "usual": usual - expected,
        "weekday_share": usual - level,
    }
    # A holiday is much like a Sunday, and its eve like a Friday.
    weekday = timeline.calendar.weekday[rows.days]
    for other in (4, 5, 6):
        day = find_latest_weekday(rows.days + other - weekday, origins)
        columns[f"{WEEKDAYS[other]}_gap"] = read(levels.usual, day) - usual
    return columns


def _describe_day(timeline: Timeline, rows: Rows, longest_lead: int) -> Columns:
    """A lead past the longest in training is given to the network as that one."""
    calendar, leads = timeline.calendar, np.minimum(rows.leads, longest_lead)
    weekday, offset = calendar.weekday[rows.days], calendar.offset[rows.days]
    weather = zip(WEATHER_FIELDS, timeline.weather[rows.days].T, strict=True)
    return {
        "lead_log": np.log(leads),
        "lead_inverse": 1 / leads,
        **{name: weekday == number for number, name in enumerate(WEEKDAYS)},
        **{f"holiday_{distance:+}": offset == distance for distance in (-1, 0, 1)},
        "holiday_near": offset != FAR,
        "holiday_at_origin": (np.abs(calendar.offset[rows.origins]) <= 1) / rows.leads,
        **{f"weather_{field.split('_')[0]}": departures for field, departures in weather},
    }


def _describe_past(timeline: Timeline, rows: Rows) -> tuple[np.ndarray, np.ndarray, Columns]:
    """The paper's network's baseline, the log of its likely error, and its inputs of demand."""
    levels, origins = timeline.levels, rows.origins
    read = partial(read_cells, zones=rows.zones)

    def compare(days: np.ndarray, leads: np.ndarray | int) -> np.ndarray:
        """Each day up to the origin, less its usual level as known `leads` days before it."""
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
    season = np.nan_to_num(demand["last_year"] + demand["last_year_week"]).clip(-1, 1) / 2
    baseline = usual + _LAST_YEAR_WEIGHT * season
    return baseline, log_std, demand | _describe_usual(timeline, rows, usual)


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
