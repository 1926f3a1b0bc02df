"""Events, covariates and the weather's hours together.

Their effects are taken out of the history that a model sees, and put back on the days that it
forecasts. So they serve every kind of model, and count as soon as they are ingested.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cabcast.core.blocks import join_blocks
from cabcast.core.history import History
from cabcast.forecasting.effects.covariates import Regressor, Slope, lay_out, learn_slopes
from cabcast.forecasting.effects.event_hours import Override, list_overrides
from cabcast.forecasting.effects.events import Effect, Occurrence, learn_events, locate_events
from cabcast.forecasting.effects.hour_weather import measure_rain_timing
from cabcast.forecasting.effects.hours import HourEffects, HourSlope, learn_hour_effects


@dataclass(frozen=True)
class Adjustment:
    """Its tables are days × zones from the history's first day, and on to the last one forecast."""

    past: History  # what it was learnt from
    regressors: list[Regressor]
    slopes: dict[str, Slope]
    hours: HourEffects
    of_covariates: np.ndarray  # in log pickups
    of_rain_timing: np.ndarray  # in log pickups
    occurrences: list[tuple[Occurrence, Effect | None]]  # None if there is nothing to learn from
    overrides: list[Override]

    @cached_property
    def of_events(self) -> Effect:
        """Where one name's spans of whole days overlap, it counts once."""
        total = Effect(*np.zeros((2, *self.of_covariates.shape), np.float32))
        covered: dict[tuple[str, int], np.ndarray] = {}
        for occurrence, effect in self.occurrences:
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

    @property
    def learnt_covariates(self) -> list[str]:
        return list(self.slopes | self.hours.covariates)

    def read(self, days: np.ndarray, zones: np.ndarray, has_weather: bool = True) -> Effect:
        cells = np.ix_(days, zones)
        scale = self.of_covariates[cells] + self.of_rain_timing[cells] * has_weather
        return Effect(scale + self.of_events.scale[cells], self.of_events.added[cells])

    def without_event(self, key: str) -> Self:
        others = [pair for pair in self.occurrences if pair[0].key != key]
        overrides = [each for each in self.overrides if each.occurrence.key != key]
        return replace(self, occurrences=others, overrides=overrides)

    def without_covariate(self, name: str) -> Self:
        slopes = {other: slope for other, slope in self.slopes.items() if other != name}
        by_hour = {other: slope for other, slope in self.hours.covariates.items() if other != name}
        hours = replace(self.hours, covariates=by_hour)
        scale = hours.add_up(self.past, len(self.of_covariates))
        scale += _add_slopes(self.regressors, slopes)
        return replace(self, slopes=slopes, hours=hours, of_covariates=scale)

    def remove(self, history: History) -> History:
        if not (self.learnt_covariates or self.occurrences or self.of_rain_timing.any()):
            return history
        days, zones = map(np.arange, history.daily.shape)

        def remove(block: slice) -> dict[str, np.ndarray]:
            return {"daily": self.read(days, zones[block]).remove(history.daily[:, block])}

        return replace(history, daily=join_blocks(remove, len(zones), len(days))["daily"])


def learn_adjustment(past: History, length: int) -> Adjustment:
    """From the demand in `past`, for `length` days from its first."""
    known, shape = len(past.days), (length, len(past.zones))
    regressors = [lay_out(covariate, past, length, known) for covariate in past.covariates]
    hours = learn_hour_effects(past, regressors, length)
    of_hours = hours.add_up(past, length)
    # The daily slopes then explain the rest, such as trips that an offer only moves in time.
    timing = measure_rain_timing(past.weather, past.days[0] + np.arange(length), known)
    covariates = (*past.covariates, timing) if timing else past.covariates
    slopes = learn_slopes(replace(_take_out(past, of_hours), covariates=covariates))
    of_rain_timing = np.zeros(shape, np.float32)
    slope = slopes.pop(timing.name, None) if timing else None
    if timing and slope and slope.is_proven(np.nansum(past.daily, axis=0)):
        of_rain_timing += slope.find_scale(timing.values[:, None] + slope.usual)
    if past.has_hours and (lent := _lend_slopes(regressors, slopes, hours)):
        hours = replace(hours, covariates=hours.covariates | lent)
        slopes = {name: slope for name, slope in slopes.items() if name not in lent}
        of_hours = hours.add_up(past, length)
    of_covariates = of_hours + _add_slopes(regressors, slopes)

    ordinary = _take_out(past, of_covariates + of_rain_timing)
    events = learn_events(ordinary)
    occurrences = [(each, events.find(each)) for each in locate_events(past, length)]
    overrides = list_overrides(ordinary)
    return Adjustment(
        past, regressors, slopes, hours, of_covariates, of_rain_timing, occurrences, overrides
    )


def _take_out(past: History, scale: np.ndarray) -> History:
    if not scale.any():
        return past
    return replace(past, daily=Effect(scale[: len(past.days)], np.zeros(1)).remove(past.daily))


def _add_slopes(regressors: list[Regressor], slopes: dict[str, Slope]) -> np.ndarray:
    scales = [slopes[r.name].find_scale(r.values) for r in regressors if r.name in slopes]
    return sum(scales, np.zeros(1, np.float32))


def _lend_slopes(
    regressors: list[Regressor], slopes: dict[str, Slope], hours: HourEffects
) -> dict[str, HourSlope]:
    """An hourly covariate that never varied within a day takes its daily slope for its hours."""
    return {
        each.name: HourSlope(each.by_hour - slope.usual, slope.per_unit, 0 * slope.per_unit)
        for each in regressors
        if each.by_hour is not None and each.name not in hours.covariates
        if (slope := slopes.get(each.name))
    }
