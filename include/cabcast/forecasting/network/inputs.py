"""The network's named inputs. Demand enters as log ratios, so one network suits every zone."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from cabcast.core.conditions import WEATHER_FIELDS
from cabcast.forecasting.features.calendar import FAR, find_latest_weekday
from cabcast.forecasting.features.timeline import Rows, Timeline, read_cells
from cabcast.forecasting.gaussian_process.posterior import Posterior

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_ALSO_OF_CITY = ("news_day", "news_week", "usual")
_INNOVATION_DAYS = 14
# A few hundred days are all the evidence there is, however many rows are drawn from them, and about
# half of what a network finds beyond the process holds on later days. Far ahead, more of it does.
_SHRINKAGE_BY_LEAD = (91, 365), (0.5, 1.0)
_UNSETTLED = 0.6  # a week this far from the usual, in log pickups, halves the trust

Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Inputs:
    baseline: np.ndarray  # groups × zones, in log pickups; NaN until the zone opens
    log_std: np.ndarray  # groups × zones: the log of the baseline's likely error
    trust: np.ndarray  # groups × zones: how much of the network's output to apply
    shrinkage: np.ndarray  # groups × 1: how much of its correction holds on later days
    of_zone: Columns  # each groups × zones; NaN where the history cannot say
    of_day: Columns  # each with one value for a group


def gather_inputs(
    timeline: Timeline, posterior: Posterior, rows: Rows, longest_lead: int
) -> Inputs:
    rows = rows.with_zone(timeline.city)
    expected, log_std = posterior.forecast(rows), np.log(posterior.find_error(rows))
    demand = _describe_innovations(posterior, rows) | describe_demand(timeline, rows, expected)
    # The network has learnt from settled times. For weeks after a break, its inputs are not those.
    departure = read_cells(timeline.levels.departure, rows.origins, rows.zones)
    return Inputs(
        baseline=expected[:, :-1],
        log_std=log_std[:, :-1],
        trust=1 / (1 + (departure[:, :-1] / _UNSETTLED) ** 8),
        shrinkage=np.interp(rows.leads, *_SHRINKAGE_BY_LEAD).astype(np.float32)[:, None],
        of_zone={name: values[:, :-1] for name, values in (demand | {"log_std": log_std}).items()},
        of_day={
            **{f"city_{name}": demand[name][:, -1] for name in _ALSO_OF_CITY},
            **describe_day(timeline, rows, longest_lead),
        },
    )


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


def describe_demand(timeline: Timeline, rows: Rows, expected: np.ndarray) -> Columns:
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


def describe_day(timeline: Timeline, rows: Rows, longest_lead: int) -> Columns:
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
