"""Tang's support vector regression, of a row's departure from the mean week."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import TimeSeriesSplit
from sklearn.svm import SVR
from sklearn.utils import gen_batches

from cabcast.analytics.series.series import Series, count_run, round_off
from cabcast.core.clock import DAY_SECONDS, find_weekday
from cabcast.core.progress import track

LAGS = 12
EPSILON = 0.25  # as a share of the mean change from row to row
LARGEST_LAG = 25  # in mean departures. Larger lags are clipped, since they can stall the solver.
ROWS_AT_ONCE = 1000

MOST_SLOTS = 288  # in a day of the mean week
SMOOTHED_FROM_SLOTS = 96
WEEKDAYS = np.arange(7)
# Which weekdays share a profile: all of them; workdays and weekends; none.
GROUPINGS = (0 * WEEKDAYS, WEEKDAYS // 5, WEEKDAYS)

FOLDS = 3
# Fitting takes quadratic time, so a fold trains on its latest rows only.
FOLD_TRAINING_ROWS, FOLD_TEST_ROWS = 2000, 1000
# In a long series, one fold with fewer training rows first picks a shortlist of the settings.
LONG_SERIES_ROWS, SHORTLIST_TRAINING_ROWS, SHORTLIST = 4000, 1000, 6


@dataclass(frozen=True)
class SvrParameters:
    kernel: str
    c: float
    gamma: float = 1.0

    def __str__(self) -> str:
        gamma = "" if self.kernel == "linear" else f", gamma 2^{np.log2(self.gamma):g}"
        return f"{self.kernel} kernel, C 2^{np.log2(self.c):g}{gamma}"


GRID = [
    *(SvrParameters("rbf", 2.0**c, 2.0**g) for c in (-4, -2, 0, 2, 4) for g in (-10, -8, -6, -4)),
    *(SvrParameters("linear", 2.0**c) for c in (-8, -6, -4)),
    *(SvrParameters("poly", 2.0**c, 2.0**g) for c in (-4, -2) for g in (-8, -6)),
    *(SvrParameters("sigmoid", 2.0**c, 2.0**g) for c in (-2, 0) for g in (-10, -8)),
]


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
        sums, kernel = np.full(len(inputs), self.intercept), self.setting.kernel
        options = {"gamma": self.setting.gamma, "coef0": 0.0, "filter_params": True}
        for rows in gen_batches(len(inputs), ROWS_AT_ONCE) if len(self.vectors) else ():
            similarities = pairwise_kernels(inputs[rows], self.vectors, kernel, **options)
            sums[rows] += similarities @ self.weights
        return sums


def fit_regressions(
    series: Series, step: int, settings: Sequence[SvrParameters], most_rows: int
) -> Iterator[Regression]:
    """One for each setting, on the latest rows."""
    low, high = np.quantile(series.values, [0.01, 0.99])
    if low < high:  # An outlier, such as a logger's error code, would spoil its slot's mean.
        series = replace(series, values=series.values.clip(2 * low - high, 2 * high - low))
    profile, usual = fit_profile(series, step)
    rows, departures = find_forecastable(series, step)[-most_rows:], series.values - usual
    # The floor keeps rounding errors from being learnt, where the profile is exact.
    scale = max(abs(departures).mean(), 1e-9 * abs(usual).mean()) or 1.0
    lags, targets = departures[list_lags(rows)] / scale, departures[rows] / scale
    inputs = _build_inputs(profile, series.seconds[rows], usual[rows], lags)
    epsilon = EPSILON * abs(targets - inputs[:, LAGS - 1]).mean()
    lowest = 0.0 if series.values.min() >= 0 else -np.inf

    def fit(setting: SvrParameters) -> Regression:
        svr = SVR(kernel=setting.kernel, C=setting.c, gamma=setting.gamma, epsilon=epsilon)
        svr.fit(inputs, targets)
        vectors, weights, intercept = svr.support_vectors_, svr.dual_coef_[0], svr.intercept_[0]
        return Regression(setting, step, profile, scale, lowest, vectors, weights, intercept)

    with ThreadPoolExecutor(os.cpu_count()) as pool:  # libsvm releases the GIL.
        yield from pool.map(fit, settings)


def choose_setting(series: Series, step: int) -> tuple[SvrParameters, np.ndarray, np.ndarray]:
    """The setting with the least absolute error on the folds, their rows, and its forecasts."""

    def rank(
        settings: list[SvrParameters], tests: list[np.ndarray], most_rows: int
    ) -> list[tuple[SvrParameters, np.ndarray]]:
        by_fold = []
        for rows in tests:
            fits = fit_regressions(series[: rows[0]], step, settings, most_rows)
            tracked = track(fits, "Trying settings", len(settings))
            by_fold.append([regression.predict_rows(series, rows) for regression in tracked])
        forecasts = np.hstack(by_fold)
        errors = abs(forecasts - series.values[np.concatenate(tests)]).mean(axis=1)
        return [(settings[n], forecasts[n]) for n in errors.argsort(kind="stable")]

    forecastable = find_forecastable(series, step)
    tests, settings = split_rows(forecastable), GRID
    if len(forecastable) >= LONG_SERIES_ROWS:
        ranked = rank(GRID, tests[-1:], SHORTLIST_TRAINING_ROWS)
        settings = [setting for setting, _ in ranked[:SHORTLIST]]
    setting, forecasts = rank(settings, tests, FOLD_TRAINING_ROWS)[0]
    return setting, np.concatenate(tests), forecasts


def split_rows(rows: np.ndarray) -> list[np.ndarray]:
    """The rows that each fold forecasts. It learns, profile included, from those before them."""
    test_size = min(len(rows) // (2 * FOLDS), FOLD_TEST_ROWS)
    return [rows[test] for _, test in TimeSeriesSplit(FOLDS, test_size=test_size).split(rows)]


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


def fit_profile(series: Series, step: int) -> tuple[np.ndarray, np.ndarray]:
    """The usual value by weekday and slot, and each row's usual value with its own day left out.

    The regression trains on the second, whose errors are as large as those on new days.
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
