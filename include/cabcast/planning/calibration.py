"""Bands and quantiles for sums over zones and hours, calibrated on the sums' own past errors.

So they hold however the errors of the zones and hours are correlated.
"""

from dataclasses import dataclass

import numpy as np

_OFFSET = 3 / 8  # Anscombe's transform: the root of a count plus this has a constant variance
_MIN_EXPECTED = 2  # the errors of smaller forecasts are not learnt from
_MAX_ERROR = 4  # in mean errors, so that one freak day does not widen all bands
_PRIOR_SCALE, _PRIOR_DAYS, _PRIOR_TAIL_ERRORS = 1.15, 20, 5
_MEAN_NORMAL_ERROR = 0.8
_LOGISTIC_SCALE = _MEAN_NORMAL_ERROR / np.log(4)  # gives that mean error too


@dataclass(frozen=True)
class Expected:
    """Counts as days × shifts × areas, and their standard deviations before calibration."""

    mean: np.ndarray
    deviation: np.ndarray


@dataclass(frozen=True)
class Calibration:
    scales: np.ndarray  # shifts × areas: of the deviations
    errors: np.ndarray  # all of them, in scaled deviations

    def find_half_width(self, expected: Expected, share: float) -> np.ndarray:
        """Of the band that holds this share."""
        spread = _find_quantile(np.r_[self.errors, -self.errors], (1 + share) / 2)
        return spread * self.scales * expected.deviation

    def find_quantile(self, expected: Expected, probability: float) -> np.ndarray:
        root = np.sqrt(expected.mean + _OFFSET)
        error = _find_quantile(self.errors, probability) * self.scales * expected.deviation
        return np.maximum(np.maximum(root + error / (2 * root), 0) ** 2 - _OFFSET, 0)


def calibrate(expected: Expected, actual: np.ndarray) -> Calibration:
    """The scale of a shift and area with few known days is shrunk towards the overall one."""
    root = np.sqrt(expected.mean + _OFFSET)
    is_used = np.isfinite(actual) & (expected.mean >= _MIN_EXPECTED)
    deviation = np.where(is_used, expected.deviation, np.nan)
    errors = 2 * root * (np.sqrt(actual + _OFFSET) - root) / deviation
    sizes, days = np.abs(np.nan_to_num(errors)), is_used.sum(axis=0)
    largest = _MAX_ERROR * sizes.sum(axis=0) / np.maximum(days, 1)
    sizes = np.minimum(sizes, largest).sum(axis=0) / _MEAN_NORMAL_ERROR
    overall = (sizes.sum() + _PRIOR_DAYS * _PRIOR_SCALE) / (days.sum() + _PRIOR_DAYS)
    scales = (sizes + _PRIOR_DAYS * overall) / (days + _PRIOR_DAYS)
    return Calibration(scales, (errors / scales)[is_used])


def _find_quantile(errors: np.ndarray, probability: float) -> float:
    """The empirical quantile, shrunk towards the logistic one where few errors lie beyond it."""
    prior = _LOGISTIC_SCALE * np.log(probability / (1 - probability))
    beyond = len(errors) * min(probability, 1 - probability)
    found = np.quantile(errors, probability) if beyond else 0
    return float((beyond * found + _PRIOR_TAIL_ERRORS * prior) / (beyond + _PRIOR_TAIL_ERRORS))
