"""Effects by zone, less the part that chance could explain."""

import numpy as np


def pool_zones(sums: np.ndarray, precisions: np.ndarray) -> np.ndarray:
    """Each zone's estimate is its sum over its precision. It departs from the overall effect only
    as far as it proves, and a zone with no evidence gets the overall effect."""
    seen = precisions > 0
    if not seen.any():
        return np.zeros(len(sums))
    # Zones err together on a day, so many of them are worth little more than one.
    overall = discount_noise(sums.sum() / precisions.sum(), 1 / precisions.max())
    effects = np.full(len(sums), overall)
    effects[seen] += discount_noise(sums[seen] / precisions[seen] - overall, 1 / precisions[seen])
    return effects


def discount_noise(estimate: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Nothing of an estimate within its noise, and nearly all of one far outside it."""
    return estimate * (1 - variance / np.maximum(estimate**2, variance))
