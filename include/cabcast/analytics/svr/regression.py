"""Tang's support vector regression, of a row's departure from the mean week."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVR

from cabcast.analytics.series.scaling import round_off
from cabcast.analytics.series.series import Series, count_run
from cabcast.analytics.svr.profile import fit_profile, look_up
from cabcast.core.clock import DAY_SECONDS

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
