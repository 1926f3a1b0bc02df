"""A model applied to a history: the forecasts of some days, each from an earlier origin."""

from dataclasses import dataclass, replace

import numpy as np

from cabcast.history import History
from cabcast.model.features.baseline import Baseline, build_baseline
from cabcast.model.features.calendar import FAR
from cabcast.model.features.events import Effects, remove_effects, spread_effects
from cabcast.model.features.levels import to_log, to_pickups
from cabcast.model.features.timeline import Rows, Timeline, find_latest_weekday, lay_out
from cabcast.model.forecaster import build_ensemble, predict_together
from cabcast.model.trained import Model

_CHUNK_ROWS = 16_384
_QUIET_PICKUPS = 1.0
# A trend or a band far from the data must stay within belief. Both are in log pickups.
_MOST_ABOVE_RECORD = 1.0
_WIDEST_BAND = 2.0


@dataclass(frozen=True)
class Outlook:
    """Pickups as days × zones, not yet rounded. `edges` has a last axis in the order of EDGES."""

    leads: np.ndarray
    median: np.ndarray
    mean: np.ndarray
    edges: np.ndarray


@dataclass(frozen=True)
class Predictor:
    """Days are numbered from the history's first."""

    model: Model
    history: History
    origins: np.ndarray
    days: np.ndarray
    timeline: Timeline
    baseline: Baseline
    event_effects: np.ndarray  # days asked about × zones
    learnt_events: set[str]

    @property
    def dates(self) -> np.ndarray:
        return self.history.days[0] + self.days

    def predict(self, without: tuple[str, ...] = ()) -> Outlook:
        """`without` may name `event`, `weather` and `holiday`, to be left out on the days asked."""
        median, mean, spread = self._run_networks(without)
        leads = self.days - self.origins
        ceiling = self.timeline.levels.record[self.origins, :-1] + _MOST_ABOVE_RECORD
        lift = np.minimum(ceiling - median, 0) + (0 if "event" in without else self.event_effects)
        reach = self.model.bands.find_edges(leads, median, spread).clip(max=_WIDEST_BAND)
        logs = (
            median + lift,
            self._steady_quiet_means(mean) + lift,
            (median + lift)[..., None] + reach,
        )
        return Outlook(leads, *(np.nan_to_num(to_pickups(values)) for values in logs))

    def find_usual(self) -> np.ndarray:
        """The pickups of each day's weekday in the six weeks up to its origin."""
        return np.nan_to_num(to_pickups(self._read_latest_weekday(self.timeline.levels.usual)))

    def _read_latest_weekday(self, table: np.ndarray) -> np.ndarray:
        latest = find_latest_weekday(self.days, self.origins)
        return table[np.where(latest < 0, self.origins, latest), :-1]

    def _steady_quiet_means(self, mean: np.ndarray) -> np.ndarray:
        """Near zero the network's noise can only add pickups; a plain average has no such bias."""
        average = self._read_latest_weekday(self.timeline.levels.average)
        trust = average / (average + _QUIET_PICKUPS)
        return trust * mean + (1 - trust) * to_log(average)

    def _run_networks(self, without: tuple[str, ...]) -> np.ndarray:
        model, timeline = self.model, self._leave_out(without)
        baseline = self.baseline.without(without) if without else self.baseline
        members = build_ensemble(model.encoding, len(model.zones), model.weights)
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
                batch = model.encoding.encode(timeline, baseline, rows[chunk])
                batch = replace(batch, zones=embedding_rows[batch.zones])
                outputs[:, chunk, zones] = predict_together(members, batch)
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
    model: Model, history: History, effects: Effects, origins: np.ndarray, days: np.ndarray
) -> Predictor:
    history = history.until(history.days[origins.max()])
    known, length = len(history.days), days.max() + 1
    event_effects = spread_effects(history, effects, length)
    uneventful = replace(history, daily=remove_effects(history.daily, event_effects[:known]))
    timeline = lay_out(uneventful, model.normals, days_ahead=length - known)
    actual = timeline.levels.actual
    baseline = build_baseline(timeline, actual, model.pattern_weights, origins, days)
    return Predictor(
        model, history, origins, days, timeline, baseline, event_effects[days], {*effects}
    )
