"""The measured effect of each covariate, the weather's fields among them."""

from dataclasses import dataclass, replace

import numpy as np

from cabcast.core.conditions import Weather
from cabcast.core.history import History
from cabcast.forecasting.effects.covariates import learn_slopes, list_weather
from cabcast.forecasting.features.levels import LOG_OFFSET


@dataclass(frozen=True)
class MeasuredEffect:
    """The change in the pickups of the zones where it has varied, when it is `step` higher."""

    step: float
    percent: float
    is_proven: bool


def measure_effects(history: History) -> dict[str, MeasuredEffect]:
    """Each with the others held as they are."""
    covariates = (*list_weather(history), *history.covariates)
    slopes = learn_slopes(replace(history, weather=Weather(), covariates=covariates))
    sizes = np.nansum(history.daily, axis=0) / np.maximum(np.isfinite(history.daily).sum(axis=0), 1)
    effects = {}
    for name, slope in slopes.items():
        step = float(10 ** np.floor(np.log10(slope.extent) + 1e-6))  # so 1 for a flag
        zones = np.isfinite(slope.std_error)
        change = (sizes + LOG_OFFSET)[zones] @ np.expm1(step * slope.per_unit[zones])
        effects[name] = MeasuredEffect(
            step, 100 * change / sizes[zones].sum(), slope.is_proven(sizes)
        )
    return effects
