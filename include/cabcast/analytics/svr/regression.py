"""Tang's support vector regression, of a row's departure from the mean week."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import TimeSeriesSplit
from sklearn.svm import SVR

from cabcast.analytics.series.series import Series, count_run, round_off
from cabcast.core.clock import DAY_SECONDS, find_weekday
from cabcast.core.progress import track

LAGS = 12
# The tube in which errors cost nothing, as a share of the mean change from row to row.
TUBE = 0.25
# A lag counts as at most this many mean departures: one wild row could stall the solver.
LARGEST_LAG = 25
ROWS_AT_ONCE = 1000


@dataclass(frozen=True)
class SvrParameters:
    kernel: str
    c: float
    gamma: float = 1.0

    def __str__(self) -> str:
        gamma = "" if self.kernel == "linear" else f", gamma 2^{np.log2(self.gamma):g}"
        return f"{self.kernel} kernel, C 2^{np.log2(self.c):g}{gamma}"


def list_lags(rows: np.ndarray) -> np.ndarray:
    """The numbers of the rows before each of `rows`, earliest first."""
    return rows[:, None] + np.arange(-LAGS, 0)


def find_forecastable(series: Series, step: int) -> np.ndarray:
    """The rows of a tidy series whose lags all lie in their own run."""
    return np.flatnonzero(count_run(series, step) >= LAGS)


@dataclass(frozen=True)
class Regression:
    """A fitted SVR as plain arrays, so that it can be saved without a pickle."""

    setting: SvrParameters
    step: int
    profile: np.ndarray
    scale: float
    lowest: float
    vectors: np.ndarray
    weights: np.ndarray
    intercept: float

    def predict(self, seconds: np.ndarray, departures: np.ndarray) -> np.ndarray:
        """The values at these times, each from the departures of the `LAGS` rows before it."""
        usual = look_up(self.profile, seconds)
        inputs = _build_inputs(self.profile, seconds, usual, departures / self.scale)
        return round_off(np.maximum(usual + self.scale * self.regress(inputs), self.lowest))

    def predict_rows(self, series: Series, rows: np.ndarray) -> np.ndarray:
        departures = series.values - look_up(self.profile, series.seconds)
        return self.predict(series.seconds[rows], departures[list_lags(rows)])

    def regress(self, inputs: np.ndarray) -> np.ndarray:
        sums = np.full(len(inputs), self.intercept)
        for start in range(0, len(inputs) if len(self.vectors) else 0, ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            sums[rows] += self._apply_kernel(inputs[rows]) @ self.weights
        return sums

    def _apply_kernel(self, inputs: np.ndarray) -> np.ndarray:
        kernel, gamma = self.setting.kernel, self.setting.gamma
        return pairwise_kernels(
            inputs, self.vectors, kernel, filter_params=True, gamma=gamma, coef0=0.0
        )


@dataclass(frozen=True)
class TrainingRows:
    """What a regression learns from, worked out once for all the settings tried."""

    step: int
    profile: np.ndarray
    scale: float
    lowest: float
    inputs: np.ndarray
    targets: np.ndarray

    @classmethod
    def gather(cls, series: Series, step: int, most: int) -> Self:
        series = _tame(series)
        profile, usual = fit_profile(series, step)
        rows = find_forecastable(series, step)[-most:]
        departures = series.values - usual
        # The floor keeps rounding errors from being learnt, where the profile is exact.
        scale = max(abs(departures).mean(), 1e-9 * abs(usual).mean()) or 1.0
        scaled = departures / scale
        inputs = _build_inputs(profile, series.seconds[rows], usual[rows], scaled[list_lags(rows)])
        lowest = 0.0 if series.values.min() >= 0 else -np.inf
        return cls(step, profile, scale, lowest, inputs, scaled[rows])

    def fit(self, setting: SvrParameters) -> Regression:
        tube = TUBE * abs(self.targets - self.inputs[:, LAGS - 1]).mean()
        machine = SVR(kernel=setting.kernel, C=setting.c, gamma=setting.gamma, epsilon=tube)
        machine.fit(self.inputs, self.targets)
        return Regression(
            setting=setting,
            step=self.step,
            profile=self.profile,
            scale=self.scale,
            lowest=self.lowest,
            vectors=machine.support_vectors_,
            weights=machine.dual_coef_[0],
            intercept=machine.intercept_[0],
        )


def _tame(series: Series) -> Series:
    """Pulls in a wild value, such as a logger's error code, which would spoil its slot's mean."""
    low, high = np.quantile(series.values, [0.01, 0.99])
    if low == high:
        return series
    return replace(series, values=series.values.clip(2 * low - high, 2 * high - low))


def _build_inputs(
    profile: np.ndarray, seconds: np.ndarray, usual: np.ndarray, lags: np.ndarray
) -> np.ndarray:
    angle = 2 * np.pi * (seconds % DAY_SECONDS) / DAY_SECONDS
    height = (usual - profile.mean()) / max(profile.std(), 1e-6 * abs(profile.mean()), 1e-300)
    lags = lags.clip(-LARGEST_LAG, LARGEST_LAG)
    return np.column_stack([lags, 2 * np.sin(angle), 2 * np.cos(angle), height])


def extend_by_index(values: np.ndarray, steps: int) -> np.ndarray:
    """Tang's own variant, with its settings: a regression on the row's number. It needs no lags."""
    numbers = np.arange(len(values) + steps)[:, None]
    centre, scale = values.mean(), values.std() or 1.0
    machine = SVR(C=2**6.5, gamma=2**-4, epsilon=0.01)
    machine.fit(numbers[: len(values)], (values - centre) / scale)
    return centre + scale * machine.predict(numbers[len(values) :])


MOST_SLOTS = 288
SMOOTHED_FROM_SLOTS = 96
WEEKDAYS = np.arange(7)
# Which weekdays share a profile: all of them; workdays and weekends; none.
GROUPINGS = (0 * WEEKDAYS, WEEKDAYS // 5, WEEKDAYS)


def fit_profile(series: Series, step: int) -> tuple[np.ndarray, np.ndarray]:
    """The usual value by weekday and slot, and each row's usual value as the other days have it.

    The second is what to train on: it errs as much as the first will on days to come.
    """
    slots = int(np.clip(DAY_SECONDS // step, 1, MOST_SLOTS))
    weekday, slot = _locate(series.seconds, slots)
    _, firsts, day = np.unique(series.seconds // DAY_SECONDS, True, True)
    totals = np.zeros((len(firsts), slots, 2))  # sums and counts
    np.add.at(totals, (day, slot), np.column_stack([series.values, np.ones(len(series))]))
    if slots >= SMOOTHED_FROM_SLOTS:
        totals = 2 * totals + np.roll(totals, 1, axis=1) + np.roll(totals, -1, axis=1)

    weeks = [np.full((7, slots), series.values.mean())]
    left_out = [np.full(len(series), series.values.mean())]
    for groups in GROUPINGS:
        shared = np.tensordot(groups[:, None] == groups[weekday[firsts]], totals, 1)
        weeks.append(_average(shared, weeks[-1]))
        left_out.append(_average(shared[weekday, slot] - totals[day, slot], left_out[-1]))

    means = np.column_stack(left_out[1:])
    blend = LinearRegression(positive=True).fit(means, series.values)
    return np.stack(weeks[1:], axis=-1) @ blend.coef_ + blend.intercept_, blend.predict(means)


def look_up(profile: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    return profile[_locate(seconds, profile.shape[1])]


def _locate(seconds: np.ndarray, slots: int) -> tuple[np.ndarray, np.ndarray]:
    days, rest = np.divmod(seconds, DAY_SECONDS)
    return find_weekday(days), rest * slots // DAY_SECONDS


def _average(totals: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    sums, counts = totals[..., 0], totals[..., 1]
    return np.where(counts > 0, sums / np.maximum(counts, 1), otherwise)


FOLDS = 3
# A fit takes time by the square of its rows, so a fold trains on the latest ones.
FOLD_TRAINING_ROWS = 2000
FOLD_TEST_ROWS = 1000
# In a long series one fold, trained on fewer rows, is enough to tell which settings stand a chance.
LONG_SERIES_ROWS = 4000
SHORTLIST_TRAINING_ROWS = 1000
SHORTLIST = 6

GRID = (
    *(
        SvrParameters("rbf", 2.0**c, 2.0**gamma)
        for c in (-4, -2, 0, 2, 4)
        for gamma in (-10, -8, -6, -4)
    ),
    *(SvrParameters("linear", 2.0**c) for c in (-8, -6, -4)),
    *(SvrParameters("poly", 2.0**c, 2.0**gamma) for c in (-4, -2) for gamma in (-8, -6)),
    *(SvrParameters("sigmoid", 2.0**c, 2.0**gamma) for c in (-2, 0) for gamma in (-10, -8)),
)


@dataclass(frozen=True)
class Choice:
    """A setting, and its forecasts of the folds' rows."""

    setting: SvrParameters
    rows: np.ndarray
    forecasts: np.ndarray


def split_rows(rows: np.ndarray) -> list[np.ndarray]:
    """The rows that each fold forecasts. It learns, profile included, from those before them."""
    test_size = min(len(rows) // (2 * FOLDS), FOLD_TEST_ROWS)
    return [rows[test] for _, test in TimeSeriesSplit(FOLDS, test_size=test_size).split(rows)]


def choose_setting(series: Series, step: int) -> Choice:
    forecastable = find_forecastable(series, step)
    tests, settings = split_rows(forecastable), GRID
    if len(forecastable) >= LONG_SERIES_ROWS:
        trials = _try_settings(series, step, GRID, tests[-1:], SHORTLIST_TRAINING_ROWS)
        settings = tuple(trial.setting for trial in trials[:SHORTLIST])
    return _try_settings(series, step, settings, tests, FOLD_TRAINING_ROWS)[0]


def _try_settings(
    series: Series,
    step: int,
    settings: tuple[SvrParameters, ...],
    tests: list[np.ndarray],
    training_rows: int,
) -> list[Choice]:
    """The one with the least absolute error comes first."""
    folds = [(TrainingRows.gather(series[: rows[0]], step, training_rows), rows) for rows in tests]

    def try_setting(setting: SvrParameters) -> Choice:
        forecasts = [examples.fit(setting).predict_rows(series, rows) for examples, rows in folds]
        return Choice(setting, np.concatenate(tests), np.concatenate(forecasts))

    with ThreadPoolExecutor(os.cpu_count()) as pool:  # libsvm releases the GIL.
        trials = list(track(pool.map(try_setting, settings), "Trying settings", len(settings)))
    return sorted(trials, key=lambda each: abs(each.forecasts - series.values[each.rows]).mean())
