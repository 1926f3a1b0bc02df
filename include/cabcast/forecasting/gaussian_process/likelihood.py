"""Fits the kernels' hyperparameters to one service's demand, by the log marginal likelihood.

The gradient is equation 5.9 of Rasmussen and Williams (2006).
"""

import numpy as np
from scipy.linalg.lapack import strtri

from cabcast.forecasting.features.timeline import Timeline
from cabcast.forecasting.gaussian_process.kernels import (
    INITIAL_HYPERPARAMETERS,
    Hyperparameters,
    build_kernels,
)

_LATEST_DAYS = 800
_ZONE_DRAWS = 128
_STEPS = 7
_PRIOR_STRENGTH = 0.7  # in degrees of freedom; it holds back a kernel that the data barely shows


def fit_hyperparameters(timeline: Timeline, actual: np.ndarray) -> Hyperparameters:
    """A few steps toward maximum likelihood. `actual` is log pickups, days × zones, city last."""
    days = timeline.open_days[timeline.open_days < len(actual)]
    days = days[np.isfinite(actual[days, :-1]).any(axis=1)][-_LATEST_DAYS:]
    if len(days) <= 7:
        return dict(INITIAL_HYPERPARAMETERS)
    kernels, demand = build_kernels(timeline, days), _standardise_zones(actual[days])
    hyperparameters = np.array(list(INITIAL_HYPERPARAMETERS.values()), float)
    strides, last_pull = np.full(len(hyperparameters), 1.5), np.zeros(len(hyperparameters))
    for _ in range(_STEPS):
        covariance = kernels.evaluate(
            dict(zip(INITIAL_HYPERPARAMETERS, hyperparameters, strict=True))
        )
        root, _ = strtri(np.linalg.cholesky(covariance).astype(np.float32), lower=True)
        precision = root.T @ root
        loadings = precision @ demand
        loadings /= np.sqrt(np.vdot(loadings, demand) / len(days) + 1e-12)
        # The likelihood's gradient for a hyperparameter is the difference of these two.
        found, expected = (
            hyperparameters * np.maximum(kernels.differentiate(matrix), 0)
            for matrix in (loadings @ loadings.T, precision)
        )
        pull = np.log((found + _PRIOR_STRENGTH) / (expected + _PRIOR_STRENGTH))
        strides *= np.where(pull * last_pull < 0, 0.6, 1.3)
        hyperparameters *= np.exp(np.clip(strides * pull, -2, 2))
        last_pull = pull
    return dict(zip(INITIAL_HYPERPARAMETERS, hyperparameters.tolist(), strict=True))


def _standardise_zones(actual: np.ndarray) -> np.ndarray:
    """Zones drawn evenly by their share of the pickups, each on the scale of its own volatility."""
    zones, city = actual[:, :-1].astype(float), actual[:, -1:]
    known = np.isfinite(zones)
    gaps = np.nansum(zones - city, axis=0) / np.maximum(known.sum(axis=0), 1)
    filled = np.where(known, zones, city + gaps)
    sizes = np.exp(filled[-180:].mean(axis=0)) * known.mean(axis=0) ** 4
    by_size = np.argsort(-sizes, kind="stable")
    shares = sizes[by_size].cumsum() / sizes.sum()
    places = np.searchsorted(shares, np.linspace(0, 0.98, _ZONE_DRAWS))
    chosen, counts = np.unique(by_size[places], return_counts=True)
    filled = filled[:, chosen] - filled[:, chosen].mean(axis=0)
    volatility = np.abs(filled[7:] - filled[:-7]).mean(axis=0) + 0.01
    return (filled / volatility * np.sqrt(counts)).astype(np.float32)
