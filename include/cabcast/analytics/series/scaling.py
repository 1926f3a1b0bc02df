"""Square roots, on which a count is about as noisy at night as at the peak."""

import numpy as np


def to_roots(values: np.ndarray) -> np.ndarray:
    return np.copysign(np.sqrt(np.abs(values)), values)


def from_roots(roots: np.ndarray) -> np.ndarray:
    return roots * np.abs(roots)


def count_decimals(values: np.ndarray) -> int:
    """How many a person needs for figures about these values: one for counts."""
    known = values[np.isfinite(values) & (values != 0)]
    if not len(known):
        return 0
    four_digits = max(3 - int(np.floor(np.log10(np.median(abs(known))))), 0)
    return four_digits if np.any(known % 1) else min(four_digits, 1)


def round_off(values: np.ndarray) -> np.ndarray:
    """Seven significant digits, or all those of the whole part: what a reader can use."""
    unit = 10 ** np.maximum(6 - np.floor(np.log10(abs(values) + 1e-200)), 0)
    return np.rint(values * unit) / unit
