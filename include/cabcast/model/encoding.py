"""From named inputs to the scaled arrays that the network reads."""

import re
from dataclasses import dataclass

import numpy as np

from cabcast.model.inputs import Columns, gather_inputs
from cabcast.model.timeline import Rows, Timeline

_LARGEST_DAY_INPUT = 8.0  # in standard deviations


@dataclass(frozen=True)
class Batch:
    of_zone: np.ndarray  # groups × zones × inputs
    of_day: np.ndarray  # groups × inputs
    zones: np.ndarray  # groups × zones: rows of the embedding
    usual: np.ndarray  # groups × zones


@dataclass(frozen=True)
class Encoding:
    """What training fixed about the inputs. Each scaling is a row of centres and one of factors.

    An input that never varied in training has the factor 0: the network knows nothing about it.
    """

    holidays: tuple[str, ...]
    longest_lead: int
    normals: np.ndarray
    zone_scaling: np.ndarray
    day_scaling: np.ndarray

    def encode(self, timeline: Timeline, rows: Rows, hindsight: bool = False) -> Batch:
        inputs = gather_inputs(timeline, rows, self.holidays, self.longest_lead, hindsight)
        of_day = _scale(inputs.of_day, self.day_scaling)
        np.clip(of_day, -_LARGEST_DAY_INPUT, _LARGEST_DAY_INPUT, out=of_day)
        return Batch(_scale(inputs.of_zone, self.zone_scaling), of_day, rows.zones, inputs.usual)


def learn_encoding(timeline: Timeline, rows: Rows, normals: np.ndarray) -> Encoding:
    known = timeline.calendar.holiday[: timeline.known_days]
    holidays = tuple(name for name in np.unique(known).tolist() if name)
    longest_lead = int(rows.leads.max())
    inputs = gather_inputs(timeline, rows, holidays, longest_lead, hindsight=True)
    has_seasons = timeline.known_days >= SEASON_DAYS
    return Encoding(
        holidays,
        longest_lead,
        normals,
        _learn_scaling(inputs.of_zone, has_seasons),
        _learn_scaling(inputs.of_day, has_seasons),
    )


SEASON_DAYS = 450
GAIN = {"season": 0}


def _learn_scaling(columns: Columns, has_seasons: bool) -> np.ndarray:
    scaling = np.zeros((2, len(columns)), np.float32)
    for place, (name, column) in enumerate(columns.items()):
        values = column[np.isfinite(column)].astype(float)
        if not len(values) or values.std() < 1e-4:
            continue
        if not has_seasons and ("season" in name or "other_years" in name):
            continue
        spread = values.std()
        if name.startswith("holiday"):
            spread = 0.4
        gain = np.prod([g for k, g in GAIN.items() if re.search(k, name)])
        scaling[:, place] = values.mean(), gain / spread
    return scaling


def _scale(columns: Columns, scaling: np.ndarray) -> np.ndarray:
    stacked = np.array(list(columns.values()), np.float32)
    flat = stacked.reshape(len(columns), -1)
    flat -= scaling[0, :, None]
    flat *= scaling[1, :, None]
    flat[np.isnan(flat)] = 0
    return np.ascontiguousarray(np.moveaxis(stacked, 0, -1))
