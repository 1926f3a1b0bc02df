"""A model applied to a history: the forecasts of some days, each from an earlier origin."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from cabcast.core.history import History
from cabcast.forecasting.features.calendar import FAR
from cabcast.forecasting.features.events import Effects, remove_effects, spread_effects
from cabcast.forecasting.features.levels import to_log, to_pickups
from cabcast.forecasting.features.timeline import (
    Rows,
    Timeline,
    build_timeline,
    find_latest_weekday,
)
from cabcast.forecasting.gaussian_process.posterior import Posterior, compute_posterior
from cabcast.forecasting.network.residual import build_ensemble, predict_ensemble

if TYPE_CHECKING:
    from cabcast.forecasting.model import Model

_CHUNK_ROWS = 16_384
_QUIET_PICKUPS = 1.0
# A trend or a band far from the data must stay within belief. Both are in log pickups.
_MOST_ABOVE_RECORD = 1.0
_WIDEST_BAND = 2.0


@dataclass(frozen=True)
class PredictiveDistribution:
    """Pickups as days × zones, not yet rounded. `edges` has a last axis in the order of EDGES."""

    leads: np.ndarray
    median: np.ndarray
    mean: np.ndarray
    edges: np.ndarray


@dataclass(frozen=True)
class Predictor:
    """Days are numbered from the history's first."""

    model: "Model"
    history: History
    origins: np.ndarray
    days: np.ndarray
    timeline: Timeline
    posterior: Posterior
    event_effects: np.ndarray  # days asked about × zones
    learnt_events: set[str]

    @property
    def dates(self) -> np.ndarray:
        return self.history.days[0] + self.days

    def predict(self, without: tuple[str, ...] = ()) -> PredictiveDistribution:
        """`without` may name `event`, `weather` and `holiday`, to be left out on the days asked."""
        median, mean, spread = self._run_networks(without)
        leads = self.days - self.origins
        ceiling = self.timeline.levels.record[self.origins, :-1] + _MOST_ABOVE_RECORD
        lift = np.minimum(ceiling - median, 0) + (0 if "event" in without else self.event_effects)
        half_width = self.model.intervals.find_edges(leads, median, spread).clip(max=_WIDEST_BAND)
        logs = (
            median + lift,
            self._steady_quiet_means(mean) + lift,
            (median + lift)[..., None] + half_width,
        )
        return PredictiveDistribution(
            leads, *(np.nan_to_num(to_pickups(values)) for values in logs)
        )

    def find_usual(self) -> np.ndarray:
        """The pickups of each day's weekday in the six weeks up to its origin."""
        return np.nan_to_num(to_pickups(self._read_latest_weekday(self.timeline.levels.usual)))

    def _read_latest_weekday(self, table: np.ndarray) -> np.ndarray:
        latest = find_latest_weekday(self.days, self.origins)
        return table[np.where(latest < 0, self.origins, latest), :-1]

    def _steady_quiet_means(self, mean: np.ndarray) -> np.ndarray:
        """Near zero the network's noise can only add pickups; a plain average has no such bias."""
        average = self._read_latest_weekday(self.timeline.levels.average)
        weight = average / (average + _QUIET_PICKUPS)
        return weight * mean + (1 - weight) * to_log(average)

    def _run_networks(self, without: tuple[str, ...]) -> np.ndarray:
        model, timeline = self.model, self._leave_out(without)
        posterior = self.posterior.without(without) if without else self.posterior
        members = build_ensemble(model.scaler, len(model.zones), model.weights)
        trained = {zone: row for row, zone in enumerate(model.zones)}
        embedding_rows = np.array([trained.get(zone, len(trained)) for zone in self.history.zones])
        outputs = np.empty((3, len(self.days), len(embedding_rows)))
        # New zones go apart, or they would change how the others' sums are rounded.
        is_new = embedding_rows == len(trained)
        for zones in filter(len, (np.flatnonzero(~is_new), np.flatnonzero(is_new))):
            rows = Rows(
                self.origins, self.days, np.broadcast_to(zones, (len(self.days), len(zones)))
            )
            step = max(_CHUNK_ROWS // len(zones), 8)
            for chunk in (slice(first, first + step) for first in range(0, len(rows), step)):
                batch = model.scaler.transform(timeline, posterior, rows[chunk])
                batch = replace(batch, zones=embedding_rows[batch.zones])
                outputs[:, chunk, zones] = predict_ensemble(members, batch)
        return outputs

    def _leave_out(self, causes: tuple[str, ...]) -> Timeline:
        timeline = self.timeline
        if "weather" in causes:
            timeline = replace(timeline, weather=np.zeros_like(timeline.weather))
        if "holiday" in causes:
            offset = timeline.calendar.offset.copy()
            offset[self.days] = FAR
            timeline = replace(timeline, calendar=replace(timeline.calendar, offset=offset))
        return timeline


def build_predictor(
    model: "Model", history: History, effects: Effects, origins: np.ndarray, days: np.ndarray
) -> Predictor:
    known, length = origins.max() + 1, days.max() + 1
    past = history.until(history.days[origins.max()])
    event_effects = spread_effects(history, effects, length)
    uneventful = replace(past, daily=remove_effects(past.daily, event_effects[:known]))
    timeline = build_timeline(uneventful, model.normals, days_ahead=length - known)
    actual = timeline.levels.actual
    posterior = compute_posterior(timeline, actual, model.hyperparameters, origins, days)
    return Predictor(
        model, history, origins, days, timeline, posterior, event_effects[days], {*effects}
    )
