"""A model applied to a history: the forecast of any day from any earlier one."""

from dataclasses import dataclass, replace

import numpy as np

from cabcast.history import History
from cabcast.model.bands import EDGES
from cabcast.model.events import Effects, remove_effects, spread_effects
from cabcast.model.forecaster import MEAN, MEDIAN, SPREAD, build_ensemble, predict_together
from cabcast.model.levels import to_pickups
from cabcast.model.timeline import Rows, Timeline, find_latest_weekday, lay_out
from cabcast.model.trained import Model

_CHUNK_ROWS = 4096
_LARGEST_RISE = 4.0  # in log pickups; it keeps a network far from its training finite


@dataclass(frozen=True)
class Outlook:
    """Pickups as days × zones, not yet rounded. `edges` has a last axis in the order of EDGES."""

    leads: np.ndarray
    usual: np.ndarray
    median: np.ndarray
    mean: np.ndarray
    edges: np.ndarray


@dataclass(frozen=True)
class Predictor:
    """Days are numbered from the history's first."""

    model: Model
    timeline: Timeline
    event_effects: np.ndarray  # days × zones
    embedding_rows: np.ndarray

    def with_normal_weather(self) -> "Predictor":
        """With seasonal normals on every day."""
        weather = np.zeros_like(self.timeline.weather)
        return replace(self, timeline=replace(self.timeline, weather=weather))

    def predict(self, origins: np.ndarray, days: np.ndarray) -> Outlook:
        """Each day from the demand up to its origin."""
        usual, outputs = self._run_networks(origins, days)
        levels, leads = self.timeline.levels, days - origins
        latest = np.maximum(find_latest_weekday(days, origins), 0)
        is_active = ~np.isnan(usual) & ~levels.is_idle[latest, :-1]
        is_active |= ~np.isnan(usual) & (self.event_effects[days] > 0)

        def count(rise: np.ndarray) -> np.ndarray:
            logs = usual + np.minimum(rise, _LARGEST_RISE) + self.event_effects[days]
            return np.where(is_active, to_pickups(logs), 0)

        median = outputs[..., MEDIAN]
        edges = self.model.bands.find_edges(leads, usual, np.minimum(outputs[..., SPREAD], 0))
        return Outlook(
            leads=leads,
            usual=np.where(is_active, to_pickups(usual), 0),
            median=count(median),
            mean=count(outputs[..., MEAN]),
            edges=np.stack([count(median + edges[..., edge]) for edge in range(len(EDGES))], -1),
        )

    def _run_networks(self, origins: np.ndarray, days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        model, zones = self.model, np.arange(self.timeline.city)
        members = build_ensemble(model.encoding, len(model.zones), model.weights)
        rows = Rows(origins, days, np.broadcast_to(zones, (len(days), len(zones))))
        step = max(_CHUNK_ROWS // len(zones), 1)
        usual, outputs = [], []
        for first in range(0, len(rows), step):
            batch = model.encoding.encode(self.timeline, rows[first : first + step])
            usual.append(batch.usual)
            batch = replace(batch, zones=self.embedding_rows[batch.zones])
            outputs.append(predict_together(members, batch))
        return np.concatenate(usual), np.concatenate(outputs)


def build_predictor(model: Model, history: History, effects: Effects, days_ahead: int) -> Predictor:
    """For days up to `days_ahead` past the end of the history."""
    known = len(history.days)
    event_effects = spread_effects(history, effects, known + days_ahead)
    uneventful = replace(history, daily=remove_effects(history.daily, event_effects[:known]))
    rows = {zone: row for row, zone in enumerate(model.zones)}
    return Predictor(
        model,
        lay_out(uneventful, model.encoding.normals, days_ahead),
        event_effects,
        np.array([rows.get(zone, len(rows)) for zone in history.zones]),
    )
