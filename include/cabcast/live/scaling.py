"""Square roots, on which a count is about as noisy at night as at the peak."""

import numpy as np


def to_roots(values: np.ndarray) -> np.ndarray:
    return np.copysign(np.sqrt(np.abs(values)), values)


def from_roots(roots: np.ndarray) -> np.ndarray:
    return roots * np.abs(roots)
