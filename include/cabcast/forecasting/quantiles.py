"""Any quantile of a forecast, from its centre and the edges of its two bands."""

import numpy as np

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option

EDGES = {"lo80": 0.1, "hi80": 0.9, "lo95": 0.025, "hi95": 0.975}
NORMAL_EDGES = np.array([-1.2816, 1.2816, -1.96, 1.96])  # their z-scores


def name_quantile(probability: float) -> str:
    """Its column, such as `q90` or `q99.5`."""
    if not 0.001 <= probability <= 0.999:
        raise CabcastError(
            f"{option('quantile')} is a share from 0.001 to 0.999, such as 0.9, not "
            f"{probability:g}."
        )
    return f"q{100 * probability:.6g}"


def interpolate_quantile(
    centre: np.ndarray, edges: np.ndarray, probability: np.ndarray | float
) -> np.ndarray:
    """Linear in the log odds between the centre and the edges, which gives exponential tails."""
    upper = np.asarray(probability) > 0.5
    near, far = (np.where(upper, edges[..., n + 1], edges[..., n]) for n in (0, 2))
    distance, to_near, to_far = (
        np.abs(np.log(p / (1 - p))) for p in (probability, EDGES["hi80"], EDGES["hi95"])
    )
    inside = centre + (near - centre) * distance / to_near
    outside = near + (far - near) * (distance - to_near) / (to_far - to_near)
    return np.maximum(np.where(distance < to_near, inside, outside), 0)
