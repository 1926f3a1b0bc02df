"""What the network reads at an origin. All of it comes from earlier steps and the profile.

A departure is the log ratio of some steps' pickups to their profile. The counts are added up
first, so that a busy step weighs more than a quiet one, and an unknown step not at all.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cabcast.core.blocks import join_blocks, split_blocks
from cabcast.core.clock import HOUR_SECONDS, find_weekday
from cabcast.forecasting.features.levels import to_log
from cabcast.forecasting.intraday.profile import LOOK_BACK_DAYS, StepTimeline

_LIKENESS_HOURS = 4
_PRIOR_PICKUPS = 100  # the ridge: with fewer in the window, the day is mostly like its profile
_SATURATING_PICKUPS = 50  # in a step; past it, counting is no longer the main noise
_LAGS = np.array([1, 2, 3, 4, 5, 6, 7, 1])  # in days: of seven weekdays' averages, and the pickups

LEAST_PICKUPS = 0.01  # added to a step's profile, so that it has a log
SIMILAR_ZONES = 8
_LATEST_STEPS = 3  # each of these has a departure of its own
_WINDOW_HOURS = np.array([4, 2, 8, 24, 7 * 24])
# The share of the zone's and the city's four-hour departures that the baseline carries forward, so
# that a network with little to learn from still follows the day.
_CARRIED = 0.3
_HARMONICS = np.array([1, 2, 3, 4, 24])  # of the time of day
CLOCK_INPUTS = slice(_LATEST_STEPS + len(_WINDOW_HOURS), None)  # of the shared ones
_SCALE = 4  # brings a departure near to a spread of one
_LARGEST_INPUT = 8.0


class Likeness:
    """Which days today is like: the day after a feast runs like a Sunday, for example.

    A ridge regression over all zones explains the last hours' departures by how each weekday, and
    yesterday, differ from the profile. The same mixture then predicts the coming departures.
    """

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
        self._products, self._window = products.cumsum(axis=0), _LIKENESS_HOURS * per_day // 24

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


@dataclass(frozen=True)
class StepBatch:
    own: np.ndarray  # origins × zones × inputs
    shared: np.ndarray  # origins × inputs
    zones: np.ndarray  # origins × zones
    baseline: np.ndarray  # origins × zones × leads: the mean that the network corrects


class InputTables:
    """Running sums and departures, laid out zone by zone so that a row's inputs lie together."""

    def __init__(self, timeline: StepTimeline, similar: np.ndarray) -> None:
        self._timeline, self._per_day = timeline, timeline.demand.steps_per_day
        pairs = _pair_with_profile(timeline)
        self._length, self._likeness = pairs.shape[1], Likeness(timeline)
        self._city_sums = _accumulate(pairs.sum(axis=0, keepdims=True))[0]
        hours = _WINDOW_HOURS * HOUR_SECONDS // timeline.demand.step_seconds
        latest = np.arange(_LATEST_STEPS)
        self._starts, self._ends = np.r_[hours, latest + 1], np.r_[0 * hours, latest]

        def tabulate(zones: slice) -> dict[str, np.ndarray]:
            by_day = pairs[zones].reshape(len(pairs[zones]), -1, self._per_day, 2)
            lately = by_day.cumsum(axis=1)
            lately[:, LOOK_BACK_DAYS:] -= lately[:, :-LOOK_BACK_DAYS].copy()
            profiles = np.nan_to_num([timeline.same_day[..., zones], timeline.next_day[..., zones]])
            return {
                "own_sums": _accumulate(pairs[zones]),
                "similar_sums": _accumulate(pairs[similar[zones]].sum(axis=1)),
                "same_step": np.stack([_depart(by_day), _depart(lately)], axis=-1),
                "profiles": profiles.transpose(3, 0, 2, 1),
            }

        tables = join_blocks(tabulate, len(pairs), pairs[0].size * SIMILAR_ZONES, axis=0)
        flat = (table.reshape(-1, 2) for table in tables.values())
        self._own_sums, self._similar_sums, self._same_step, self._profiles = flat

    def gather(self, origins: np.ndarray, zones: np.ndarray) -> StepBatch:
        """`zones` is origins × zones."""
        of_zone = self._read_windows(self._own_sums, origins, zones)
        of_city = self._read_windows(self._city_sums, origins, 0 * zones[:, :1])
        steps = origins[:, None, None] + np.arange(-_LATEST_STEPS, self._timeline.leads)
        is_tomorrow = steps // self._per_day > origins[:, None, None] // self._per_day
        starts, ahead = zones[..., None] * self._length, slice(_LATEST_STEPS, None)
        profiles = self._profiles.take(2 * starts + (steps + is_tomorrow * self._length), axis=0)
        profile, logs = profiles[..., 0], to_log(profiles[..., 0])
        same_step = self._same_step.take(starts + (steps[..., ahead] - self._per_day), axis=0)
        own = [
            of_zone,
            self._read_windows(self._similar_sums, origins, zones),
            same_step.reshape(*zones.shape, -1),
            _SCALE * np.diff(logs),
            2 * _SCALE * self._likeness.predict(origins, origins - _LATEST_STEPS, zones, logs),
            _SCALE * (to_log(profiles[..., 1]) - logs),
            np.log(profile.mean(axis=2, keepdims=True) + LEAST_PICKUPS) / 3,
            logs[..., _LATEST_STEPS, None] - 3,
        ]
        carried = np.exp(_CARRIED / _SCALE * (of_zone[..., :1] + of_city[..., :1]))
        shared = _join([of_city[:, 0], *self._describe_times(origins)])
        return StepBatch(_join(own), shared, zones, (profile[..., ahead] + LEAST_PICKUPS) * carried)

    def _read_windows(self, sums: np.ndarray, origins: np.ndarray, zones: np.ndarray) -> np.ndarray:
        now = (zones * (self._length + 1) + origins[:, None])[..., None]
        within = sums.take(now - self._ends, axis=0) - sums.take(now - self._starts, axis=0)
        return _depart(within.astype(np.float32))

    def _describe_times(self, origins: np.ndarray) -> list[np.ndarray]:
        days, steps = np.divmod(origins, self._per_day)
        angles = (2 * np.pi / self._per_day) * steps[:, None] * _HARMONICS
        weekdays = find_weekday(np.datetime64(self._timeline.demand.first_day) + days)
        holidays = self._timeline.is_holiday[days[:, None] + np.arange(2)]
        return [np.sin(angles), np.cos(angles), weekdays[:, None] == np.arange(7), holidays]


def _pair_with_profile(timeline: StepTimeline) -> np.ndarray:
    """Pickups and their profile as zones × steps × 2, both zero where either is unknown."""
    pairs = np.stack([timeline.demand.pickups.T, timeline.same_day[0].T], axis=-1)
    return np.ascontiguousarray(np.where(np.isnan(pairs[..., :1] + pairs[..., 1:]), 0, pairs))


def find_similar_zones(timeline: StepTimeline) -> np.ndarray:
    """For each zone, the others whose hourly departures correlate most with its own."""
    pairs = _pair_with_profile(timeline)
    per_hour = timeline.demand.steps_per_day // 24
    hours = pairs.reshape(len(pairs), -1, per_hour, 2).sum(axis=2)
    # Square roots give counting noise one size, and clipping keeps one wild night from deciding.
    errors = np.clip(np.sqrt(hours[..., 0] + 1) - np.sqrt(hours[..., 1] + 1), -3, 3)
    errors -= errors.mean(axis=1, keepdims=True)
    errors /= np.linalg.norm(errors, axis=1, keepdims=True) + 1e-9
    similar = np.empty((len(pairs), min(SIMILAR_ZONES, max(len(pairs) - 1, 1))), int)
    for zones in split_blocks(len(errors), len(errors)):
        correlations = errors[zones] @ errors.T
        np.fill_diagonal(correlations[:, zones], -np.inf)
        similar[zones] = np.argsort(-correlations, kind="stable")[:, : similar.shape[1]]
    return similar


def _accumulate(pairs: np.ndarray) -> np.ndarray:
    """Each zone's sums before each step, and after the last."""
    return np.pad(pairs.cumsum(axis=1, dtype=float), ((0, 0), (1, 0), (0, 0)))


def _depart(pairs: np.ndarray) -> np.ndarray:
    return _SCALE * (to_log(pairs[..., 0]) - to_log(pairs[..., 1]))


def _join(inputs: list[np.ndarray]) -> np.ndarray:
    joined = np.concatenate(inputs, axis=-1, dtype=np.float32)
    return joined.clip(-_LARGEST_INPUT, _LARGEST_INPUT, out=joined)
