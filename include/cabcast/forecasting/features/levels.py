"""Running summaries of demand, as days × zones. Row t of each depends on days up to t alone.

All but `average` are in log pickups, where a difference is a ratio. The city is the last column.
"""

from dataclasses import dataclass

import numpy as np

from cabcast.core.blocks import join_blocks, split_blocks
from cabcast.core.running import along_weekdays, average_trailing, carry_forward

LOG_OFFSET = 5.0  # pickups added before the log, so that chance in a quiet zone is no large ratio
USUAL_WEEKS = 6
QUARTER_WEEKS = 13

# A day comes near a count if so many times its own, and a few pickups more, reach it.
_RATIO, _PICKUPS = 3, 10
_REACH_DAYS = 28


@dataclass(frozen=True)
class Levels:
    actual: np.ndarray  # NaN where the zone is unknown, closed or yet to open
    usual: np.ndarray  # the middle of the last six ordinary days of this weekday
    average: np.ndarray  # the mean pickups of the last thirteen days of this weekday
    level: np.ndarray  # `usual` over the last seven days
    departure: np.ndarray  # how far the last seven days stood above `usual`
    record: np.ndarray  # the highest `actual` so far


def to_log(pickups: np.ndarray) -> np.ndarray:
    return np.log(pickups + np.float32(LOG_OFFSET))


def to_pickups(logs: np.ndarray) -> np.ndarray:
    return np.maximum(np.exp(logs, dtype=float) - LOG_OFFSET, 0)


def find_counting_variance(logs: np.ndarray) -> np.ndarray:
    """Of log pickups around these, if the pickups are Poisson."""
    pickups = to_pickups(logs.clip(max=50))
    return pickups / (pickups + LOG_OFFSET) ** 2


def summarise_demand(pickups: np.ndarray, is_holiday: np.ndarray) -> Levels:
    """`pickups` is NaN wherever a zone is unknown or not open."""

    def summarise(zones: slice) -> dict[str, np.ndarray]:
        return vars(_summarise(pickups[:, zones], is_holiday))

    return Levels(**join_blocks(summarise, pickups.shape[1], len(pickups)))


def _summarise(pickups: np.ndarray, is_holiday: np.ndarray) -> Levels:
    actual = to_log(pickups)
    ordinary = np.where(is_holiday[:, None], np.nan, actual)
    usual = _fill_weekdays(follow_weekdays(ordinary, USUAL_WEEKS, trim=0.25))
    level = average_trailing(usual, 7)
    return Levels(
        actual=actual,
        usual=usual,
        average=_fill_weekdays(follow_weekdays(pickups, QUARTER_WEEKS, trim=0)),
        level=level,
        departure=np.nan_to_num(carry_forward(average_trailing(ordinary - usual, 7))),
        record=np.fmax.accumulate(actual),
    )


def add_up_city(daily: np.ndarray, is_open: np.ndarray) -> np.ndarray:
    """The city's pickups as a chained index: it moves with demand, not with the set of zones.

    A zone that is unknown or closed counts as it last was on that weekday, so the city shows no
    dip. One that opens later than the city is linked in on each weekday, so it shows no jump.
    Its first day is left out, since that may be a part of one, or a quiet zone's stroke of luck.
    """
    is_city_open = is_open.any(axis=1)
    is_late = ~is_open[is_city_open.argmax()]
    totals, joining = np.zeros((2, len(daily), 1))
    for zones in split_blocks(daily.shape[1], len(daily)):
        counts = is_open[:, zones] & (is_open[:, zones].cumsum(axis=0) > is_late[zones])
        pickups = np.where(counts, daily[:, zones], np.nan)
        joins = is_late[zones] & (along_weekdays(_add_down, counts) == 1)
        totals[:, 0] += np.nansum(along_weekdays(carry_forward, pickups), axis=1, dtype=float)
        joining[:, 0] += np.nansum(pickups * joins, axis=1, dtype=float)
    jumps = along_weekdays(_add_down, to_log(totals) - to_log(totals - joining))
    index = (totals + LOG_OFFSET) * np.exp(-jumps) - LOG_OFFSET
    return np.where(is_city_open, index[:, 0], np.nan).astype(np.float32)


def _add_down(values: np.ndarray) -> np.ndarray:
    return values.cumsum(axis=0)


def follow_weekdays(values: np.ndarray, weeks: int, trim: float) -> np.ndarray:
    """The trimmed mean of the last `weeks` known values on each row's weekday, however old."""
    days, zones = values.shape
    by_week = np.pad(values, ((0, -days % 7), (0, 0)), constant_values=np.nan).reshape(
        -1, 7 * zones
    )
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


def find_wild_days(hourly: np.ndarray, first_origin: int) -> np.ndarray:
    """Of days × steps × zones, as days × 1 × zones. Fewer than two days around come near a wild
    count; of under twenty days, none.

    Those may be later days only up to the first origin, so that no forecast sees past its own.
    """
    cells = np.array(np.nonzero(hourly > _PICKUPS))
    peers, seen = np.zeros((2, cells.shape[1]), np.int8)
    lags = range(-_REACH_DAYS, _REACH_DAYS + 1)
    # The same weekdays go first, which leaves few cells to look at.
    for lag in sorted(filter(None, lags), key=lambda lag: (lag % 7 > 0, abs(lag))):
        days, steps, zones = cells
        is_visible = (days + lag >= 0) & (days + lag <= np.maximum(days, first_origin))
        other = np.where(is_visible, hourly[(days + lag) * is_visible, steps, zones], np.nan)
        peers += _RATIO * other + _PICKUPS >= hourly[days, steps, zones]
        seen += np.isfinite(other)
        cells, seen, peers = cells[:, peers < 2], seen[peers < 2], peers[peers < 2]
    days, _, zones = cells[:, peers < np.minimum(seen // 10, 2)]
    is_wild = np.zeros((len(hourly), 1, hourly.shape[2]), bool)
    is_wild[days, 0, zones] = True
    return is_wild
