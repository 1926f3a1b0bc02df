"""Which days today is like.

The day after a feast runs like a Sunday, and its eve like a Friday night. A ridge regression over
all zones explains the last hours' departures by how each weekday, and yesterday, differ from the
profile. The same mixture of them is then a second opinion on the hours to come.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cabcast.forecasting.features.levels import to_log
from cabcast.forecasting.intraday.timeline import LOOK_BACK_DAYS, StepTimeline

_WINDOW_HOURS = 4
_PRIOR_PICKUPS = 100  # the ridge: with fewer in the window, the day is mostly like its profile
_SATURATING_PICKUPS = 50  # in a step; a larger count's log is hardly less noisy
_LAGS = np.array([1, 2, 3, 4, 5, 6, 7, 1])  # in days: of seven weekdays' averages, and the pickups


class Likeness:
    def __init__(self, timeline: StepTimeline) -> None:
        pickups, (profile, average) = timeline.demand.pickups, timeline.same_day
        per_day, (self._length, zone_count) = timeline.demand.steps_per_day, pickups.shape
        self._logs = to_log(np.array([average.T, pickups.T])).ravel()
        self._offsets = pickups.size * (np.arange(len(_LAGS)) == 7) - _LAGS * per_day

        products = np.zeros((self._length + 1, len(_LAGS) + 2, len(_LAGS) + 2))
        for first in range((LOOK_BACK_DAYS - 1) * per_day, self._length - per_day, per_day):
            steps = slice(first, first + per_day)
            logs = to_log(profile[steps])
            days = self._compare(first + self._length * np.arange(zone_count), logs.T)
            departures = to_log(pickups[steps]) - logs
            weights = profile[steps] / (1 + profile[steps] / _SATURATING_PICKUPS)
            # The column of ones is for the city's level.
            rows = np.dstack([days.transpose(2, 0, 1), np.ones_like(logs), departures])
            rows *= np.sqrt(weights)[..., None]
            rows[np.isnan(departures)] = 0
            products[1:][steps] = rows.swapaxes(1, 2) @ rows
        self._products, self._window = products.cumsum(axis=0), _WINDOW_HOURS * per_day // 24

    def predict(
        self, origins: np.ndarray, firsts: np.ndarray, zones: np.ndarray, logs: np.ndarray
    ) -> np.ndarray:
        """The departures from the profile's `logs`, which are origins × zones × steps.

        Each origin's steps run on from one of `firsts`.
        """
        sums = self._products[origins] - self._products[origins - self._window]
        ridge = _PRIOR_PICKUPS * np.eye(len(_LAGS) + 1)
        mixture = np.linalg.solve(sums[:, :-1, :-1] + ridge, sums[:, :-1, -1:]).astype(np.float32)
        days = self._compare(firsts[:, None] + self._length * zones, logs)
        return np.einsum("od,ozds->ozs", mixture[:, :-1, 0], days) + mixture[:, -1:]

    def _compare(self, starts: np.ndarray, logs: np.ndarray) -> np.ndarray:
        """Each of those days less the profile, with an axis of days before that of the steps."""
        days = sliding_window_view(self._logs, logs.shape[-1])[starts[..., None] + self._offsets]
        days -= logs[..., None, :]
        days[np.isnan(days)] = 0
        return days
