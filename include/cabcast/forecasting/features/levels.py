"""Demand on the log scale, its running summaries, and the averages that skip unknown days.

Row t of each summary depends on days up to t alone.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from cabcast.core.blocks import join_blocks, split_blocks
from cabcast.core.running import along_weekdays, average_trailing, carry_forward

LOG_OFFSET = 5.0  # pickups added before the log, to damp the counting noise of quiet zones
USUAL_WEEKS = 6
QUARTER_WEEKS = 13

# A count is an outlier if it exceeds this many times the other days' counts, plus these pickups.
_SPIKE_RATIO, _SPIKE_PICKUPS = 3, 10
_REACH_DAYS = 28


@dataclass(frozen=True)
class Levels:
    """Days × zones, with the city last. All but `average` are in log pickups."""

    actual: np.ndarray  # NaN where the zone is unknown, closed or yet to open
    usual: np.ndarray  # the trimmed mean of the last six ordinary days of this weekday
    average: np.ndarray  # the mean pickups of the last thirteen days of this weekday
    level: np.ndarray  # `usual` over the last seven days
    departure: np.ndarray  # how far the last seven days stood above `usual`
    record: np.ndarray  # the highest `actual` so far


def to_log(pickups: np.ndarray) -> np.ndarray:
    return np.log(pickups + np.float32(LOG_OFFSET))


def to_pickups(logs: np.ndarray) -> np.ndarray:
    return np.maximum(np.exp(logs, dtype=float) - LOG_OFFSET, 0)


def rescale(logs: np.ndarray, change: np.ndarray) -> np.ndarray:
    """Log pickups after the pickups, but not their offset, are multiplied by exp(change)."""
    pickups = to_pickups(logs.clip(max=50))
    gain = pickups * np.expm1(change) / (pickups + LOG_OFFSET)
    return logs + np.log1p(gain).astype(logs.dtype)


def average_known(values: np.ndarray) -> np.ndarray:
    """The mean down the first axis, skipping NaN. It is 0 where nothing is known."""
    return np.nansum(values, axis=0) / np.maximum(np.isfinite(values).sum(axis=0), 1)


def add_up_known(hourly: np.ndarray) -> np.ndarray:
    """The sum of the zones, as days × 24. It is NaN where no zone is known."""
    return np.array([np.where(np.isnan(day).all(1), np.nan, np.nansum(day, 1)) for day in hourly])


def find_counting_variance(logs: np.ndarray) -> np.ndarray:
    """The variance of log pickups around these values, if the pickups are Poisson."""
    pickups = to_pickups(logs.clip(max=50))
    return pickups / (pickups + LOG_OFFSET) ** 2


def summarise_demand(pickups: np.ndarray, is_holiday: np.ndarray) -> Levels:
    """`pickups` is NaN wherever a zone is unknown or not open."""

    def summarise(zones: slice) -> dict[str, np.ndarray]:
        actual = to_log(pickups[:, zones])
        ordinary = np.where(is_holiday[:, None], np.nan, actual)
        usual = _fill_weekdays(follow_weekdays(ordinary, USUAL_WEEKS, trim=0.25))
        return {
            "actual": actual,
            "usual": usual,
            "average": _fill_weekdays(follow_weekdays(pickups[:, zones], QUARTER_WEEKS, trim=0)),
            "level": average_trailing(usual, 7),
            "departure": np.nan_to_num(carry_forward(average_trailing(ordinary - usual, 7))),
            "record": np.fmax.accumulate(actual),
        }

    return Levels(**join_blocks(summarise, pickups.shape[1], len(pickups)))


def add_up_city(daily: np.ndarray, is_open: np.ndarray) -> np.ndarray:
    """The city's pickups as a chained index: it moves with demand, not with the set of zones.

    A zone that is unknown or closed counts as it last was on that weekday, so the city shows no
    dip. One that opens later than the city is linked in on each weekday, so it shows no jump.
    Its first day is left out, since that may be a part of one, or a quiet zone's stroke of luck.
    """
    accumulate, is_city_open = partial(np.cumsum, axis=0), is_open.any(axis=1)
    is_late = ~is_open[is_city_open.argmax()]
    totals, joining = np.zeros((2, len(daily), 1))
    for zones in split_blocks(daily.shape[1], len(daily)):
        counts = is_open[:, zones] & (is_open[:, zones].cumsum(axis=0) > is_late[zones])
        pickups = np.where(counts, daily[:, zones], np.nan)
        joins = is_late[zones] & (along_weekdays(accumulate, counts) == 1)
        totals[:, 0] += np.nansum(along_weekdays(carry_forward, pickups), axis=1, dtype=float)
        joining[:, 0] += np.nansum(pickups * joins, axis=1, dtype=float)
    jumps = along_weekdays(accumulate, to_log(totals) - to_log(totals - joining))
    index = (totals + LOG_OFFSET) * np.exp(-jumps) - LOG_OFFSET
    return np.where(is_city_open, index[:, 0], np.nan).astype(np.float32)


def follow_weekdays(values: np.ndarray, weeks: int, trim: float) -> np.ndarray:
    """The trimmed mean of the last `weeks` known values on each row's weekday, however old."""
    days, zones = values.shape
    padded = np.pad(values, ((0, -days % 7), (0, 0)), constant_values=np.nan)
    by_week = padded.reshape(-1, 7 * zones)
    weights = _weigh_ranks(weeks, trim)
    latest = np.full((7 * zones, weeks), np.finfo(np.float32).max)  # empty places sort last
    seen = np.zeros(7 * zones, int)
    means = np.empty_like(by_week)
    for week, row in enumerate(by_week):
        known = np.flatnonzero(~np.isnan(row))
        latest[known, seen[known] % weeks] = row[known]
        seen[known] += 1
        ranked = np.sort(latest) if trim else latest
        means[week] = np.einsum("ij,ij->i", ranked, weights.take(np.minimum(seen, weeks), axis=0))
    return means.reshape(-1, zones)[:days]


def _weigh_ranks(places: int, trim: float) -> np.ndarray:
    """Row n weighs n sorted values so as to leave out the share `trim` at each end."""
    weights = np.full((places + 1, places), np.nan, np.float32)
    for count in range(1, places + 1):
        shares = np.diff(np.clip(np.arange(places + 1), trim * count, (1 - trim) * count))
        weights[count] = shares / shares.sum()
    return weights


def _fill_weekdays(usual: np.ndarray) -> np.ndarray:
    """A weekday that a new zone has yet to see is taken to be like its other days."""
    return np.where(np.isnan(usual), average_trailing(usual, 7), usual)


def find_spike_days(hourly: np.ndarray, first_origin: int) -> np.ndarray:
    """Which days have a spike, as days × 1 × zones. `hourly` is days × steps × zones.

    A spike is a count that fewer than two of the surrounding days come near at that step. With 10
    to 19 known days around it no day may come near, and with fewer nothing is a spike. Later days
    count only up to `first_origin`, so that no forecast sees past its own.
    """
    cells = np.array(np.nonzero(hourly > _SPIKE_PICKUPS))
    peers, seen = np.zeros((2, cells.shape[1]), np.int8)
    lags = range(-_REACH_DAYS, _REACH_DAYS + 1)
    # The same weekdays go first, which leaves few cells to look at.
    for lag in sorted(filter(None, lags), key=lambda lag: (lag % 7 > 0, abs(lag))):
        days, steps, zones = cells
        is_visible = (days + lag >= 0) & (days + lag <= np.maximum(days, first_origin))
        other = np.where(is_visible, hourly[(days + lag) * is_visible, steps, zones], np.nan)
        peers += _SPIKE_RATIO * other + _SPIKE_PICKUPS >= hourly[days, steps, zones]
        seen += np.isfinite(other)
        cells, seen, peers = cells[:, peers < 2], seen[peers < 2], peers[peers < 2]
    days, _, zones = cells[:, peers < np.minimum(seen // 10, 2)]
    has_spike = np.zeros((len(hourly), 1, hourly.shape[2]), bool)
    has_spike[days, 0, zones] = True
    return has_spike
