"""From named inputs to the scaled arrays that the network reads."""

from dataclasses import dataclass

import numpy as np

from cabcast.forecasting.features.timeline import Rows, Timeline
from cabcast.forecasting.gaussian_process.posterior import Posterior
from cabcast.forecasting.network.inputs import Columns, Inputs, gather_inputs
from cabcast.forecasting.network.plain_inputs import gather_plain_inputs

_LARGEST_INPUT = 8.0  # in standard deviations; the network knows nothing of what lies further out
_FLAG_SPREAD = 0.4  # for holidays, whose rarity would otherwise blow their inputs up


@dataclass(frozen=True)
class Batch:
    of_zone: np.ndarray  # groups × zones × inputs
    of_day: np.ndarray  # groups × inputs
    zones: np.ndarray  # groups × zones, as are the rest; rows of the embedding
    baseline: np.ndarray
    log_std: np.ndarray
    trust: np.ndarray
    shrinkage: np.ndarray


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
        inputs = _gather(timeline, posterior, rows, self.longest_lead, self.holidays)
        return Batch(
            _scale(inputs.of_zone, self.zone_scaling),
            _scale(inputs.of_day, self.day_scaling),
            rows.zones,
            inputs.baseline,
            inputs.log_std,
            inputs.trust,
            inputs.shrinkage,
        )


def fit_scaler(timeline: Timeline, posterior: Posterior | None, rows: Rows) -> InputScaler:
    longest_lead = int(rows.leads.max())
    holidays = tuple(timeline.calendar.occurrences)
    inputs = _gather(timeline, posterior, rows, longest_lead, holidays)
    scalings = _learn_scaling(inputs.of_zone), _learn_scaling(inputs.of_day)
    return InputScaler(
        len(timeline.known_days), longest_lead, scalings[0], scalings[1], not posterior, holidays
    )


def _gather(
    timeline: Timeline,
    posterior: Posterior | None,
    rows: Rows,
    longest_lead: int,
    holidays: tuple[str, ...],
) -> Inputs:
    if posterior is None:
        return gather_plain_inputs(timeline, rows, longest_lead, holidays)
    return gather_inputs(timeline, posterior, rows, longest_lead)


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
