"""The grey model GM(1,1), which the nowcast is measured against."""

import numpy as np


def fit_grey(windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row x, the least-squares a and b in x(k) = −a·z(k) + b.

    z(k) is the mean of x's running sum at k and at k − 1.
    """
    later = windows[:, 1:]
    z = windows.cumsum(axis=1)[:, 1:] - later / 2
    centred = z - z.mean(axis=1, keepdims=True)
    squares = (centred**2).sum(axis=1)
    a = -(centred * later).sum(axis=1) / np.where(squares > 0, squares, np.inf)
    return a, later.mean(axis=1) + a * z.mean(axis=1)


def forecast_grey(windows: np.ndarray) -> np.ndarray:
    """The value after each row: (x(1) − b/a)(1 − e^a)e^(−a·n), in a form that holds at a = 0."""
    a, b = fit_grey(windows)
    with np.errstate(over="ignore", invalid="ignore"):
        growth = np.where(a == 0, 1, np.expm1(a) / a) * np.exp(-a * windows.shape[1])
        return (b - a * windows[:, 0]) * growth
