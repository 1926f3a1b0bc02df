"""The intraday forecaster as its callers see it: `IntradayModel.fit` and `.predict`."""

from dataclasses import dataclass, replace
from typing import Self

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from cabcast.core.clock import HOUR_SECONDS
from cabcast.core.errors import CabcastError
from cabcast.core.history import History
from cabcast.engine import Engine
from cabcast.filesystem import Location
from cabcast.forecasting.intraday.bands import calibrate_scores, find_quantiles
from cabcast.forecasting.intraday.demand import FineDemand
from cabcast.forecasting.intraday.inputs import LEAST_PICKUPS, InputTables
from cabcast.forecasting.intraday.network import Moments, build_network, predict_moments
from cabcast.forecasting.intraday.timeline import StepTimeline, build_step_timeline
from cabcast.forecasting.intraday.training_set import prepare_intraday_set
from cabcast.forecasting.model import Model
from cabcast.forecasting.network.grouped import find_embedding_rows
from cabcast.forecasting.rounding import RoundedForecast
from cabcast.forecasting.rounding import _enclose as enclose

FADE_SECONDS = 12 * HOUR_SECONDS  # past the network's reach, until only the profile is left
_CHUNK_ROWS = 16_384


@dataclass(frozen=True)
class StepForecast:
    """Pickups as origins × leads × zones. Lead 1, at index 0, is the origin's own step."""

    mean: np.ndarray
    spread: np.ndarray
    profile: np.ndarray  # the day-ahead forecast's mean
    scores: np.ndarray  # leads × the normal scores of the median and the bands' edges

    def round(self, leads: int | slice) -> RoundedForecast:
        """The median, the bands and the mean at the leads with this index."""
        moments = Moments(self.mean[:, leads].astype(float), self.spread[:, leads])
        quantiles = find_quantiles(moments, self.scores[leads, None])
        edges = quantiles[..., 1:]
        return enclose(quantiles[..., 0], edges, moments.mean)


class IntradayModel(msgspec.Struct, frozen=True, eq=False):
    """It goes with one day-ahead `Model`, and one length of step."""

    zones: tuple[str, ...]
    similar: np.ndarray  # zones × the zones that go with each
    weights: np.ndarray  # networks × parameters
    scores: np.ndarray

    @classmethod
    def fit(
        cls,
        model: Model,
        history: History,
        demand: FineDemand,
        engine: Engine,
        checkpoints: Location,
    ) -> Self:
        """Train up to the end of `demand`."""
        with threadpool_limits(1):
            learnt = prepare_intraday_set(model, history, demand)
            network, rng = learnt.build_network(), np.random.default_rng(model.settings.seed)
            network.randomise(rng)
            for stage in range(1, model.settings.rounds + 1):
                learnt.teach(network, model.settings, stage, rng, with_held_out=False)
            weights = network.parameters.values[None]
            scores = calibrate_scores(*learnt.forecast_held_out(weights))
            learnt.teach(network, model.settings, stage + 1, rng, with_held_out=True)
        return cls(history.zones, learnt.similar, weights, scores)

    def predict(
        self,
        model: Model,
        history: History,
        demand: FineDemand,
        origins: np.ndarray,
        leads: int | None = None,
    ) -> StepForecast:
        """So many steps from each origin (by default four hours), from the steps before it.

        `demand` may run on past the history. One call for many origins costs little more than one.
        """
        if leads is not None and not 1 <= leads <= demand.steps_per_day:
            raise CabcastError(
                f"A nowcast reaches 1 to {demand.steps_per_day} steps ahead, not {leads}. "
                "For more than a day, use `cabcast forecast --every hour`."
            )
        dates = demand.find_times(origins).astype("datetime64[D]")
        timeline = build_step_timeline(model, history, demand, dates, dates.min() - 1)
        origins = origins + timeline.demand.find_step(demand.first_day)
        moments = self._run_networks(timeline, history.zones, origins)
        steps = np.arange(leads or timeline.leads)
        within = np.minimum(steps, timeline.leads - 1)
        profile = timeline.read_profile(origins, max(len(steps), timeline.leads))
        departure = moments.mean[:, within] / (profile[:, within] + LEAST_PICKUPS)
        kept = find_kept_share(steps - within, demand.step_seconds)[:, None]
        profile = profile[:, steps]
        mean = profile + kept * ((profile + LEAST_PICKUPS) * departure - profile)
        return StepForecast(mean, moments.spread[:, within], profile, self.scores[within])

    def _run_networks(
        self, timeline: StepTimeline, zones: tuple[str, ...], origins: np.ndarray
    ) -> Moments:
        rows, everyone = find_embedding_rows(self.zones, zones), np.arange(len(zones))
        # A zone stands in for a similar zone that is gone, and a new zone has only itself.
        places = np.r_[find_embedding_rows(zones, self.zones), len(zones)]
        similar = places[np.pad(self.similar, ((0, 1), (0, 0)), constant_values=-1)[rows]]
        tables = InputTables(timeline, np.where(similar < len(zones), similar, everyone[:, None]))
        outputs = np.empty((2, len(origins), timeline.leads, len(zones)), np.float32)
        step = max(_CHUNK_ROWS // len(zones), 1)
        for chunk in (slice(first, first + step) for first in range(0, len(origins), step)):
            batch = tables.gather(origins[chunk], np.tile(everyone, (len(origins[chunk]), 1)))
            networks = [build_network(batch, len(self.zones), each) for each in self.weights]
            moments = predict_moments(networks, replace(batch, zones=rows[batch.zones]))
            outputs[:, chunk] = np.swapaxes([moments.mean, moments.spread], 2, 3)
        return Moments(*outputs)


def find_kept_share(steps_past_reach: np.ndarray, step_seconds: int) -> np.ndarray:
    """How much of the network's last correction still holds."""
    return np.maximum(1 - steps_past_reach * step_seconds / FADE_SECONDS, 0).astype(np.float32)
