"""Fits the kernels' hyperparameters to one service's demand, by the log marginal likelihood.

The gradient is equation 5.9 of Rasmussen and Williams (2006).
"""

import numpy as np
from scipy.linalg.lapack import strtri

from cabcast.core.running import carry_forward
from cabcast.forecasting.features.timeline import CityTimeline
from cabcast.forecasting.gaussian_process.factor import factorise
from cabcast.forecasting.gaussian_process.kernels import (
    INITIAL_HYPERPARAMETERS,
    Hyperparameters,
    build_kernels,
)
from cabcast.forecasting.gaussian_process.posterior import condition

_LATEST_DAYS = 800
_ZONE_DRAWS = 128
_STEPS = 7
_PRIOR_STRENGTH = 0.7  # in degrees of freedom; it holds back a kernel that the data barely shows
_PRIOR_DAYS = 30  # with so many, the fit counts as much as the initial values


def fit_hyperparameters(
    timeline: CityTimeline, actual: np.ndarray, follows_city: bool = True
) -> Hyperparameters:
    """A few steps toward maximum likelihood. `actual` is log pickups, as days × zones."""
    days = timeline.open_days[timeline.open_days < len(actual)]
    days = days[np.isfinite(actual[days]).any(axis=1)][-_LATEST_DAYS:]
    if len(days) <= 7:
        return dict(INITIAL_HYPERPARAMETERS)
    # Breaks and outliers are found first, or the kernels would be fitted to explain them.
    factor = factorise(timeline, INITIAL_HYPERPARAMETERS, days, days, memory=1)
    zones, counts = _draw_zones(actual[days])
    innovations = condition(factor, actual[:, zones], follows_city).innovations
    seen = np.flatnonzero(factor.is_seen)
    demand = _standardise((factor.cholesky @ innovations)[seen]) * np.sqrt(counts, dtype=np.float32)
    days = factor.days[seen]
    kernels, shocks = build_kernels(timeline, days), factor.evaluate_shocks()
    initial = np.array(list(INITIAL_HYPERPARAMETERS.values()), float)
    hyperparameters = initial.copy()
    strides, last_pull = np.full(len(hyperparameters), 1.5), np.zeros(len(hyperparameters))
    for _ in range(_STEPS):
        covariance = shocks + kernels.evaluate(_name(hyperparameters))
        root, _ = strtri(np.linalg.cholesky(covariance).astype(np.float32), lower=True)
        precision = root.T @ root
        whitened = root @ demand
        loadings = root.T @ whitened / np.sqrt(np.vdot(whitened, whitened) / len(days) + 1e-12)
        # The likelihood's gradient for a hyperparameter is the difference of these two.
        found, expected = (
            hyperparameters * np.maximum(kernels.differentiate(matrix), 0)
            for matrix in (loadings @ loadings.T, precision)
        )
        pull = np.log((found + _PRIOR_STRENGTH) / (expected + _PRIOR_STRENGTH))
        strides *= np.where(pull * last_pull < 0, 0.6, 1.3)
        hyperparameters *= np.exp(np.clip(strides * pull, -2, 2))
        last_pull = pull
    evidence = len(days) / (len(days) + _PRIOR_DAYS)
    return _name(hyperparameters**evidence * initial ** (1 - evidence))


def _name(values: np.ndarray) -> Hyperparameters:
    return dict(zip(INITIAL_HYPERPARAMETERS, values.tolist(), strict=True))


def _draw_zones(actual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Zones drawn evenly by their share of the pickups, and how often each was drawn."""
    latest = np.nan_to_num(carry_forward(actual)[-180:], nan=0).mean(axis=0, dtype=float)
    sizes = np.exp(latest) * np.isfinite(actual).mean(axis=0) ** 4
    by_size = np.argsort(-sizes, kind="stable")
    shares = sizes[by_size].cumsum() / sizes.sum()
    places = np.searchsorted(shares, np.linspace(0, 0.98, _ZONE_DRAWS))
    return np.unique(by_size[places], return_counts=True)


def _standardise(logs: np.ndarray) -> np.ndarray:
    """Each zone on the scale of its own volatility."""
    volatility = np.abs(logs[7:] - logs[:-7]).mean(axis=0) + 0.01
    return ((logs - logs.mean(axis=0)) / volatility).astype(np.float32)
