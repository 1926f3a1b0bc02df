"""The residual network: one for every zone and lead, which learns what the baseline misses."""

import math
from dataclasses import dataclass, replace

import numpy as np

from cabcast.forecasting.features.timeline import Rows, Timeline
from cabcast.forecasting.gaussian_process.posterior import Posterior
from cabcast.forecasting.network.backprop import AdamW, GroupedNetwork
from cabcast.forecasting.network.inputs import Columns, Inputs, gather_inputs

_LARGEST_INPUT = 8.0  # in standard deviations; the network knows nothing of what lies further out
_FLAG_SPREAD = 0.4  # for holidays, whose rarity would otherwise blow their inputs up

HIDDEN = (64, 32)
BATCH_GROUPS = 128
UNIT = 0.2  # of the median and the mean, in log pickups: about the size of a large error
SIDE_WEIGHT = 0.1  # of the mean's and the spread's losses, beside the median's
WEIGHT_DECAY = 2.0
_RATE = 3e-3
_RATE_FALL = 0.75  # from one stage to the next
_PASSES = 2
_FEWEST_STEPS = 30
_WARM_UP_STEPS = 4
_ENOUGH_DAYS = 365  # with fewer, only that share of the network's output is applied
# A network alone has more to learn. Noise on the day's inputs keeps it from memorising days.
_DROPOUT_STD = 0.5
_PLAIN_PASSES = 8


Batch = Inputs[np.ndarray]


@dataclass(frozen=True)
class InputScaler:
    """What training fixed about the inputs. Each scaling is a row of centres and one of factors.

    An input that never varied in training has the factor 0.
    """

    known_days: int
    longest_lead: int
    zone_scaling: np.ndarray
    day_scaling: np.ndarray
    is_plain: bool = False  # whether they are the inputs of a network with no process beneath it
    holidays: tuple[str, ...] = ()  # those that such a network tells apart

    def transform(self, timeline: Timeline, posterior: Posterior | None, rows: Rows) -> Batch:
        named = gather_inputs(timeline, posterior, rows, self.longest_lead, self.holidays)
        own, shared = (
            _scale(named.of_zone, self.zone_scaling),
            _scale(named.of_day, self.day_scaling),
        )
        return Inputs(**vars(named) | {"of_zone": own, "of_day": shared})


def fit_scaler(timeline: Timeline, posterior: Posterior | None, rows: Rows) -> InputScaler:
    lead, holidays = int(rows.leads.max()), tuple(timeline.calendar.occurrences)
    inputs = gather_inputs(timeline, posterior, rows, lead, holidays)
    of_zone, of_day = _learn_scaling(inputs.of_zone), _learn_scaling(inputs.of_day)
    return InputScaler(len(timeline.known_days), lead, of_zone, of_day, not posterior, holidays)


def _learn_scaling(columns: Columns) -> np.ndarray:
    scaling = np.zeros((2, len(columns)), np.float32)
    for place, (name, column) in enumerate(columns.items()):
        values = column[np.isfinite(column)].astype(float)
        if len(values) and values.std() > 1e-4:
            spread = _FLAG_SPREAD if name.startswith("holiday") else values.std()
            scaling[:, place] = values.mean(), 1 / spread
    return scaling


def _scale(columns: Columns, scaling: np.ndarray) -> np.ndarray:
    stacked = np.array(list(columns.values()), np.float32)
    flat = stacked.reshape(len(columns), -1)
    flat -= scaling[0, :, None]
    flat *= scaling[1, :, None]
    flat[np.isnan(flat)] = 0
    flat.clip(-_LARGEST_INPUT, _LARGEST_INPUT, out=flat)
    return np.ascontiguousarray(np.moveaxis(stacked, 0, -1))


@dataclass(frozen=True)
class Examples:
    """Inputs with their targets, in log pickups above the baseline. Weight 0 marks no target."""

    batch: Batch
    targets: np.ndarray
    weights: np.ndarray


class ResidualNetwork(GroupedNetwork):
    """Corrects the baseline, to give each zone-day's median, its mean and its likely error."""

    def __init__(self, scaler: InputScaler, zone_count: int, dtype: type = np.float32) -> None:
        of_zone, of_day = scaler.zone_scaling.shape[1], scaler.day_scaling.shape[1]
        super().__init__(of_zone, of_day, (*HIDDEN, 3), zone_count, dtype)
        self._evidence = min(scaler.known_days / _ENOUGH_DAYS, 1)
        self._is_plain = scaler.is_plain

    def predict(self, batch: Batch) -> np.ndarray:
        """The median, the mean and the likely error, each as groups × zones in log pickups."""
        outputs = self.forward(batch.of_zone, batch.of_day, batch.zones)
        median, mean, spread = outputs.T.reshape(3, *batch.zones.shape)
        evidence = self._evidence * batch.trust
        error = np.exp(batch.log_std + evidence * spread)
        weight = evidence * batch.shrinkage
        median, mean = weight * UNIT * median, weight * UNIT * mean + (1 - weight) * _skew(error)
        return np.array([batch.baseline + median, batch.baseline + mean, error])

    def learn(self, examples: Examples, stage: int, rng: np.random.Generator) -> int:
        """Pass over the examples at a rate that falls to zero. Returns the number of steps."""
        passes = _PLAIN_PASSES if self._is_plain else _PASSES
        batches = shuffle_batches(len(examples.targets), rng, passes)
        if self._is_plain:
            of_day = examples.batch.of_day
            of_day = of_day * (1 + _DROPOUT_STD * rng.standard_normal(of_day.shape, np.float32))
            examples = replace(examples, batch=replace(examples.batch, of_day=of_day))
        optimiser = AdamW(self.parameters, WEIGHT_DECAY)
        for groups, rate in zip(batches, schedule_rates(len(batches), stage), strict=True):
            self.back_propagate(examples, groups)
            optimiser.step(rate)
        return len(batches)

    def back_propagate(self, examples: Examples, groups: np.ndarray) -> None:
        """Fill `parameters.gradient` for the summed loss of these groups."""
        batch = examples.batch
        outputs = self.forward(batch.of_zone[groups], batch.of_day[groups], batch.zones[groups])
        targets, log_stds = examples.targets[groups].ravel(), batch.log_std[groups].ravel()
        weights = examples.weights[groups].ravel()
        self.backward(_differentiate_loss(outputs, targets, log_stds, weights))


def _skew(error: np.ndarray) -> np.ndarray:
    """A mean lies above the mean of the logs by half their variance."""
    return np.minimum(error, 0.5) ** 2


def shuffle_batches(count: int, rng: np.random.Generator, passes: int = _PASSES) -> np.ndarray:
    """Steps × groups: the numbers below `count`, shuffled anew for each pass."""
    steps = max(math.ceil(passes * count / BATCH_GROUPS), _FEWEST_STEPS)
    size = min(BATCH_GROUPS, math.ceil(passes * count / steps))
    orders = [rng.permutation(count) for _ in range(math.ceil(steps * size / count))]
    return np.concatenate(orders)[: steps * size].reshape(steps, size)


def schedule_rates(steps: int, stage: int) -> list[float]:
    peak = _RATE * _RATE_FALL ** min(stage - 1, 4)
    return [peak * min((step + 1) / _WARM_UP_STEPS, 1 - step / steps) for step in range(steps)]


def _differentiate_loss(
    outputs: np.ndarray, targets: np.ndarray, log_stds: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Absolute error for the median, Poisson deviance for the mean, and for the spread the
    Laplace likelihood of the median's error, which is held fixed."""
    delta = outputs.T.copy()
    median, mean, spread = delta
    errors = UNIT * median - targets
    median[:] = np.sign(errors)
    mean[:] = (np.exp(UNIT * mean) - np.exp(targets)) / UNIT
    spread[:] = 1 - np.abs(errors) * np.exp(-spread - log_stds)
    delta[1:] = SIDE_WEIGHT * delta[1:].clip(-10, 10)  # one wild day must not swamp a batch
    delta *= weights
    return delta.T


def predict_ensemble(members: list[ResidualNetwork], batch: Batch) -> np.ndarray:
    """With no network, the baseline stands as it is."""
    if not members:
        error = np.exp(batch.log_std)
        return np.array([batch.baseline, batch.baseline + _skew(error), error])
    return np.mean([member.predict(batch) for member in members], axis=0)
