"""What each named event does to demand, learnt from its earlier dates.

An event is too rare for the network to learn. Its effect is taken out of the history that the
model sees, and put back on the days when it comes again.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from cabcast.core.history import History
from cabcast.forecasting.features.levels import average_trailing, to_log, to_pickups

Effects = dict[str, np.ndarray]  # for each name, the change in log pickups in each zone

_WEEKS_AROUND = 3
_NOISE_DAYS = 56


def learn_effects(history: History) -> Effects:
    """An event's days against the same weekdays in the weeks around them."""
    places = dict(locate_events(history, len(history.days)))
    if not places:
        return {}
    ordinary = history.daily.copy()
    for days, zones in places.values():
        ordinary[days, zones] = np.nan
    logs = to_log(ordinary)
    usual = _average_weeks_around(logs)
    excess = to_log(history.daily) - usual
    excess[(history.daily == 0) & (to_pickups(usual) < 1e-6)] = np.nan  # closed, or not yet begun
    misses = average_trailing(np.abs(logs - usual), _NOISE_DAYS)
    variances = (1.5 * np.nan_to_num(misses, nan=0.2) + 0.005) ** 2
    effects = {}
    for name, (days, zones) in places.items():
        known = np.isfinite(excess[days, zones])
        if known.any():
            cells = days[known], zones[known]
            effects[name] = _estimate(excess[cells], variances[cells], cells[1], len(history.zones))
            excess[cells] -= effects[name][cells[1]]  # so two events on one day share it
    return effects


def spread_effects(history: History, effects: Effects, length: int) -> np.ndarray:
    """The events' effects as days × zones, for `length` days from the history's first."""
    total = np.zeros((length, len(history.zones)), np.float32)
    for name, (days, zones) in locate_events(history, length):
        if name in effects:
            total[days, zones] += effects[name][zones]
    return total


def remove_effects(daily: np.ndarray, effects: np.ndarray) -> np.ndarray:
    is_changed = (effects != 0) & ((daily > 0) | (effects < 0))
    return np.where(is_changed, to_pickups(to_log(daily) - effects), daily)


def locate_events(
    history: History, length: int
) -> Iterator[tuple[str, tuple[np.ndarray, np.ndarray]]]:
    """Each name with its day numbers and zone numbers. Case and stray spaces make no new name."""
    width, first = len(history.zones), history.days[0].item()
    columns = {zone: column for column, zone in enumerate(history.zones)}
    cells: dict[str, list[np.ndarray]] = defaultdict(list)
    spellings: dict[str, str] = {}
    for event in history.events:
        name = spellings.setdefault(" ".join(event.name.casefold().split()), event.name)
        start, end = max((event.start - first).days, 0), min((event.end - first).days + 1, length)
        if event.exclude or start >= end or (event.zone is not None and event.zone not in columns):
            continue
        zones = np.arange(width) if event.zone is None else columns[event.zone]
        cells[name].append((np.arange(start, end)[:, None] * width + zones).ravel())
    for name in sorted(cells):
        yield name, np.divmod(np.unique(np.concatenate(cells[name])), width)


def _average_weeks_around(logs: np.ndarray) -> np.ndarray:
    """The mean of the other known same weekdays nearby; NaN deep inside a long event."""
    reach = 7 * _WEEKS_AROUND
    padded = np.pad(logs, ((reach, reach), (0, 0)), constant_values=np.nan)
    sums, counts = np.zeros((2, *logs.shape))
    for first in {*range(0, 2 * reach + 1, 7)} - {reach}:
        other = padded[first : first + len(logs)]
        sums += np.nan_to_num(other)
        counts += np.isfinite(other)
    return sums / np.where(counts, counts, np.nan)


def _estimate(
    excess: np.ndarray, variances: np.ndarray, zones: np.ndarray, width: int
) -> np.ndarray:
    """A zone departs from the event's overall effect only as far as its own days prove."""
    precisions = np.bincount(zones, 1 / variances, width)
    sums = np.bincount(zones, excess / variances, width)
    seen = precisions > 0
    # Zones err together on a day, so many of them are worth little more than one.
    overall = _discount_noise(sums.sum() / precisions.sum(), 1 / precisions.max())
    effects = np.full(width, overall)
    effects[seen] += _discount_noise(sums[seen] / precisions[seen] - overall, 1 / precisions[seen])
    return effects


def _discount_noise(estimate: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Nothing of an estimate within its noise, and nearly all of one far outside it."""
    return estimate * (1 - variance / np.maximum(estimate**2, variance))
