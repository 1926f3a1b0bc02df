"""Learns how much each pattern of `covariance.py` weighs in one service's demand."""

import numpy as np

from cabcast.model.features.baseline import invert_lower
from cabcast.model.features.covariance import FIRST_WEIGHTS, Weights, draw_patterns
from cabcast.model.features.timeline import Timeline

_LATEST_DAYS = 800
_ZONE_DRAWS = 128
_STEPS = 7
_SCEPTICISM = 0.7  # in degrees of freedom; it holds back a pattern that the data barely shows


def learn_weights(timeline: Timeline, actual: np.ndarray) -> Weights:
    """A few steps toward maximum likelihood. `actual` is log pickups, days × zones, city last."""
    days = timeline.open_days[timeline.open_days < len(actual)]
    days = days[np.isfinite(actual[days, :-1]).any(axis=1)][-_LATEST_DAYS:]
    if len(days) <= 7:
        return dict(FIRST_WEIGHTS)
    patterns, demand = draw_patterns(timeline, days), _standardise_zones(actual[days])
    weights = np.array(list(FIRST_WEIGHTS.values()), float)
    strides, last_pull = np.full(len(weights), 1.5), np.zeros(len(weights))
    for _ in range(_STEPS):
        covariance = patterns.add_up(dict(zip(FIRST_WEIGHTS, weights, strict=True)))
        root = invert_lower(np.linalg.cholesky(covariance).astype(np.float32))
        precision = root.T @ root
        loadings = precision @ demand
        loadings /= np.sqrt(np.vdot(loadings, demand) / len(days) + 1e-12)
        # The likelihood's gradient for a weight is the difference of these two.
        found, expected = (
            weights * np.maximum(patterns.project(matrix), 0)
            for matrix in (loadings @ loadings.T, precision)
        )
        pull = np.log((found + _SCEPTICISM) / (expected + _SCEPTICISM))
        strides *= np.where(pull * last_pull < 0, 0.6, 1.3)
        weights *= np.exp(np.clip(strides * pull, -2, 2))
        last_pull = pull
    return dict(zip(FIRST_WEIGHTS, weights.tolist(), strict=True))


def _standardise_zones(actual: np.ndarray) -> np.ndarray:
    """Zones drawn evenly by their share of the pickups, each on the scale of its own unrest."""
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
    unrest = np.abs(filled[7:] - filled[:-7]).mean(axis=0) + 0.01
    return (filled / unrest * np.sqrt(counts)).astype(np.float32)
