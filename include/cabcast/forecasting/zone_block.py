"""What a predictor works out of each zone's past, for as many zones as it takes at a time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cabcast.forecasting.features.timeline import CityTimeline, Timeline
from cabcast.forecasting.gaussian_process.factor import Factor
from cabcast.forecasting.gaussian_process.posterior import Posterior, compute_posterior


@dataclass(frozen=True)
class ZoneBlock:
    """Some zones' levels and posterior. They are large, so they are worked out on first use."""

    city: CityTimeline
    factor: Factor | None
    zones: np.ndarray  # places in the history's

    @cached_property
    def timeline(self) -> Timeline:
        return self.city.select(self.zones)

    @cached_property
    def posterior(self) -> Posterior | None:
        return compute_posterior(self.timeline, self.factor) if self.factor else None
