"""The intraday forecaster as its callers see it: `IntradayModel.fit` and `.predict`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from cabcast.core.blocks import split_blocks
from cabcast.core.clock import HOUR_SECONDS
from cabcast.core.errors import CabcastError
from cabcast.core.fine_demand import FineDemand
from cabcast.core.history import History
from cabcast.core.orders import OrderBook
from cabcast.core.serialization import serialize
from cabcast.core.wording import command
from cabcast.engine import Engine
from cabcast.filesystem import Location
from cabcast.forecasting.bookings import BookingPace, OnHand, find_pace
from cabcast.forecasting.gaussian_process.kernels import Hyperparameters
from cabcast.forecasting.intraday.inputs import LEAST_PICKUPS, InputTables
from cabcast.forecasting.intraday.network import (
    HIDDEN,
    Moments,
    build_network,
    calibrate_scores,
    find_quantiles,
    predict_moments,
)
from cabcast.forecasting.intraday.profile import StepTimeline, build_step_timeline
from cabcast.forecasting.intraday.training_set import (
    IntradayTrainingSet,
    choose_settings,
    prepare_intraday_set,
)
from cabcast.forecasting.model import Model, read_model
from cabcast.forecasting.network.backprop import find_embedding_rows
from cabcast.forecasting.rounding import Figures, enclose
from cabcast.forecasting.settings import TrainingSettings
from cabcast.forecasting.training import RoundResult, run_rounds

FADE_SECONDS = 12 * HOUR_SECONDS  # past the network's reach, until only the profile is left
_SIGNATURE = b"cabcast intraday model 1\n"

Index = np.ndarray | slice | int


@dataclass(frozen=True)
class StepForecast:
    """Pickups as origins × leads × zones. Lead 1, at index 0, is the origin's own step."""

    mean: np.ndarray
    spread: np.ndarray
    profile: np.ndarray  # the day-ahead forecast's mean
    scores: np.ndarray  # leads × the normal scores of the median and the bands' edges
    pace: BookingPace | None = None  # of the bookings, with a row for each origin and lead

    @property
    def booked_mean(self) -> np.ndarray:
        """`mean`, corrected by the bookings on hand."""
        rest, on_hand = self._split(slice(None), slice(None))
        return rest + on_hand.mean if on_hand else rest

    def round(self, origins: np.ndarray | int, leads: np.ndarray | int) -> Figures:
        """The median, the bands and the mean at these indexes, of which one is a number."""
        rest, on_hand = self._split(origins, leads)
        quantiles = self._find_quantiles(rest, origins, leads)
        return enclose(quantiles[..., 0], quantiles[..., 1:], rest, on_hand, np.rint)

    def find_day_ahead_median(self, origins: np.ndarray, lead: int) -> np.ndarray:
        return self._find_quantiles(self.profile[origins, lead], origins, lead)[..., 0]

    def _split(self, origins: Index, leads: Index) -> tuple[np.ndarray, OnHand | None]:
        """The mean of what is yet to be booked, and the bookings."""

        def pick(values: np.ndarray) -> np.ndarray:
            return values.reshape(self.mean.shape)[origins, leads]

        mean = pick(self.mean).astype(float)
        if not self.pace:
            return mean, None
        return mean * pick(self.pace.unbooked), self.pace.on_hand.apply(pick)

    def _find_quantiles(self, mean: np.ndarray, origins: Index, leads: Index) -> np.ndarray:
        return find_quantiles(Moments(mean, self.spread[origins, leads]), self.scores[leads, None])


class IntradayModel(msgspec.Struct, frozen=True, eq=False):
    """It goes with one day-ahead `Model`, and one length of step."""

    zones: tuple[str, ...]
    similar: np.ndarray  # zones × the zones that go with each
    weights: np.ndarray  # networks × parameters
    scores: np.ndarray
    of_hours: Hyperparameters  # of the profile's shapes
    rounds: tuple[RoundResult, ...]

    @classmethod
    def fit(
        cls,
        model: Model,
        history: History,
        demand: FineDemand,
        engine: Engine,
        checkpoints: Location,
        settings: TrainingSettings | None = None,
    ) -> Self:
        """Train up to the end of `demand`, by default with `choose_settings`."""
        history = replace(history, order_book=None)
        settings = settings or choose_settings(model.settings, history, demand)
        sources = model.fingerprint, history, demand
        prepare = partial(prepare_intraday_set, model, history, demand)
        run = run_rounds(IntradayTrainingSet, sources, prepare, settings, engine, checkpoints)
        learnt = run.training_set
        with threadpool_limits(1):
            scores = calibrate_scores(*learnt.forecast_held_out(run.weights))
        of_hours = learnt.timeline.of_hours
        return cls(history.zones, learnt.similar, run.final_weights, scores, of_hours, run.rounds)

    def predict(
        self,
        model: Model,
        history: History,
        demand: FineDemand,
        origins: np.ndarray,
        leads: int | None = None,
        learn_until: np.datetime64 | None = None,
    ) -> StepForecast:
        """So many steps from each origin (by default four hours), from the steps before it.

        `demand` may run on past the history. One call for many origins costs little more than one.
        What events do is learnt up to `learn_until`, by default the day before the first origin's.
        """
        check_leads([] if leads is None else [leads], demand)
        dates = demand.find_times(origins).astype("datetime64[D]")
        learn_until = dates.min() - np.timedelta64(1, "D") if learn_until is None else learn_until
        timeline = build_step_timeline(model, history, demand, dates, learn_until, self.of_hours)
        steps = np.arange(leads or timeline.leads)
        pace = _find_pace(book, demand, origins, steps) if (book := history.order_book) else None
        origins = origins + timeline.demand.find_step(demand.first_day)
        moments = self._run_networks(timeline, history.zones, origins)
        within = np.minimum(steps, timeline.leads - 1)
        profile = timeline.read_profile(origins, max(len(steps), timeline.leads))
        departure = moments.mean[:, within] / (profile[:, within] + LEAST_PICKUPS)
        kept = np.maximum(1 - (steps - within) * demand.step_seconds / FADE_SECONDS, 0)[:, None]
        profile = profile[:, steps]
        mean = profile + kept.astype(np.float32) * ((profile + LEAST_PICKUPS) * departure - profile)
        return StepForecast(mean, moments.spread[:, within], profile, self.scores[within], pace)

    def to_bytes(self) -> bytes:
        return _SIGNATURE + serialize(self)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return read_model(content, _SIGNATURE, cls)

    def _run_networks(
        self, timeline: StepTimeline, zones: tuple[str, ...], origins: np.ndarray
    ) -> Moments:
        rows, everyone = find_embedding_rows(self.zones, zones), np.arange(len(zones))
        # Where a similar zone is gone, or a zone is new, the zone itself takes that place.
        places = np.r_[find_embedding_rows(zones, self.zones), len(zones)]
        similar = places[np.pad(self.similar, ((0, 1), (0, 0)), constant_values=-1)[rows]]
        tables = InputTables(timeline, np.where(similar < len(zones), similar, everyone[:, None]))
        outputs = np.empty((2, len(origins), timeline.leads, len(zones)), np.float32)
        for chunk in split_blocks(len(origins), len(zones) * max(HIDDEN)):
            batch = tables.gather(origins[chunk], np.tile(everyone, (len(origins[chunk]), 1)))
            networks = [build_network(batch, len(self.zones)).load(each) for each in self.weights]
            moments = predict_moments(networks, replace(batch, zones=rows[batch.zones]))
            outputs[:, chunk] = np.swapaxes([moments.mean, moments.spread], 2, 3)
        return Moments(*outputs)


def _find_pace(
    book: OrderBook, demand: FineDemand, origins: np.ndarray, steps: np.ndarray
) -> BookingPace:
    first_day = np.datetime64(demand.first_day)
    whole_days = demand.read_days(first_day, len(demand.pickups) // demand.steps_per_day)
    cutoffs = demand.find_times(origins).view(np.int64)
    starts = cutoffs[:, None] + steps * demand.step_seconds
    is_present = book.is_current & (origins >= len(demand.pickups))
    return find_pace(book, first_day, whole_days, starts, cutoffs, is_present)


def check_leads(leads: Sequence[int], demand: FineDemand) -> None:
    for lead in leads:
        if not 1 <= lead <= demand.steps_per_day:
            raise CabcastError(
                f"The next hours reach 1 to {demand.steps_per_day} steps of "
                f"{demand.step_seconds // 60} minutes ahead, not {lead}. For more than a day, use "
                f"{command('forecast', every='hour')}."
            )
