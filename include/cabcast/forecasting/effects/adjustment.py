"""Events and covariates together.

Their effects are taken out of the history that a model sees, and put back on the days that it
forecasts. So they serve every kind of model, and count as soon as they are ingested.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cabcast.core.blocks import join_blocks
from cabcast.core.history import History
from cabcast.forecasting.effects.covariates import Regressor, lay_out
from cabcast.forecasting.effects.events import Effect, learn_events
from cabcast.forecasting.effects.occurrences import Occurrence, locate_events
from cabcast.forecasting.effects.overrides import Override, list_overrides
from cabcast.forecasting.effects.regression import Slope, learn_slopes


@dataclass(frozen=True)
class Adjustment:
    """On some days from the history's first. An event with nothing to go by has no effect."""

    regressors: list[Regressor]
    slopes: dict[str, Slope]
    occurrences: list[tuple[Occurrence, Effect | None]]
    of_covariates: np.ndarray  # days × zones, in log pickups
    of_events: Effect  # days × zones
    overrides: list[Override]

    def read(self, days: np.ndarray, zones: np.ndarray, without: tuple[str, ...] = ()) -> Effect:
        """`without` may name `event` and `covariate`."""
        cells, has_events = np.ix_(days, zones), "event" not in without
        scale = self.of_covariates[cells] * ("covariate" not in without)
        scale += self.of_events.scale[cells] * has_events
        return Effect(scale, self.of_events.added[cells] * has_events)

    def without(self, event: str | None = None, covariate: str | None = None) -> Self:
        """Less the event with that key, or less that covariate."""
        if covariate:
            [regressor] = (each for each in self.regressors if each.name == covariate)
            own = self.slopes[covariate].find_scale(regressor)
            return replace(self, of_covariates=self.of_covariates - own)
        others = [pair for pair in self.occurrences if pair[0].key != event]
        of_events = _add_up(others, self.of_covariates.shape)
        overrides = [each for each in self.overrides if each.occurrence.key != event]
        return replace(self, occurrences=others, of_events=of_events, overrides=overrides)

    def remove(self, history: History) -> History:
        if not self.slopes and not self.occurrences:
            return history
        days, zones = map(np.arange, history.daily.shape)

        def remove(block: slice) -> dict[str, np.ndarray]:
            return {"daily": self.read(days, zones[block]).remove(history.daily[:, block])}

        return replace(history, daily=join_blocks(remove, len(zones), len(days))["daily"])


def learn_adjustment(past: History, length: int) -> Adjustment:
    """From the demand in `past`, for `length` days from its first."""
    known, shape = len(past.days), (length, len(past.zones))
    regressors = [lay_out(covariate, past, length, known) for covariate in past.covariates]
    slopes = learn_slopes(past)
    of_covariates = np.zeros(shape, np.float32)
    for regressor in regressors:
        if slope := slopes.get(regressor.name):
            of_covariates += slope.find_scale(regressor)
    if slopes:
        past = replace(past, daily=Effect(of_covariates[:known], np.zeros(1)).remove(past.daily))
    events = learn_events(past)
    occurrences = [(each, events.find(each)) for each in locate_events(past, length)]
    of_events, overrides = _add_up(occurrences, shape), list_overrides(past)
    return Adjustment(regressors, slopes, occurrences, of_covariates, of_events, overrides)


def _add_up(occurrences: list[tuple[Occurrence, Effect | None]], shape: tuple[int, ...]) -> Effect:
    """Where one name's spans of whole days overlap, it counts once."""
    total = Effect(np.zeros(shape, np.float32), np.zeros(shape, np.float32))
    covered: dict[tuple[str, int], np.ndarray] = {}
    for occurrence, effect in occurrences:
        if effect is None:
            continue
        for row, day in enumerate(occurrence.days.tolist()):
            earlier = covered.get((occurrence.key, day), np.empty(0, int))
            is_new = ~np.isin(occurrence.zones, earlier)
            total.scale[day, occurrence.zones] += effect.scale[row] * is_new
            total.added[day, occurrence.zones] += effect.added[row] * is_new
            if not occurrence.has_hours:
                covered[occurrence.key, day] = np.append(earlier, occurrence.zones)
    return total
