"""Demand and its profile, laid out step by step."""

from dataclasses import dataclass

import numpy as np

from cabcast.core.clock import HOUR_SECONDS
from cabcast.core.errors import CabcastError
from cabcast.core.fine_demand import FineDemand, extend_history
from cabcast.core.history import History
from cabcast.forecasting.features.calendar import build_calendar
from cabcast.forecasting.gaussian_process.kernels import Hyperparameters
from cabcast.forecasting.intraday.profile import forecast_profile
from cabcast.forecasting.model import Model

REACH_SECONDS = 4 * HOUR_SECONDS
LOOK_BACK_DAYS = 14


@dataclass(frozen=True)
class StepTimeline:
    """It runs to the end of the day after the last origin's. NaN is unknown.

    A profile is 2 × steps × zones: the day-ahead forecast, and the plain average of the weekday.
    """

    demand: FineDemand
    same_day: np.ndarray  # the profile from the days before the step's own
    next_day: np.ndarray  # from a day earlier, for the steps past an origin's midnight
    is_holiday: np.ndarray  # for each day
    of_hours: Hyperparameters  # of the profile's shapes

    @property
    def leads(self) -> int:
        return REACH_SECONDS // self.demand.step_seconds

    def read_profile(self, origins: np.ndarray, leads: int) -> np.ndarray:
        """The day-ahead forecast as each origin knew it, as origins × leads × zones."""
        steps, per_day = origins[:, None] + np.arange(leads), self.demand.steps_per_day
        is_today = steps // per_day == origins[:, None] // per_day
        return np.where(is_today[..., None], self.same_day[0, steps], self.next_day[0, steps])


def build_step_timeline(
    model: Model,
    history: History,
    demand: FineDemand,
    origin_days: np.ndarray,
    learn_until: np.datetime64,
    of_hours: Hyperparameters | None = None,
) -> StepTimeline:
    """For origins on these dates."""
    dates = np.arange(origin_days.min() - LOOK_BACK_DAYS, origin_days.max() + 2)
    history = extend_history(history, demand, dates[-3])
    known = history.known_days[history.known_days >= np.datetime64(demand.first_day)]
    steps = demand.read_days(dates[0], len(dates))
    profiles = np.full((2, 2, *steps.shape), np.nan, np.float32)
    # A forecast holds each day once. The first has the last as a next day and the others as same
    # days, which is all that a single day of origins needs.
    rows = np.arange(len(dates))
    is_last, rest = (rows == rows[-1]).astype(int), rows[LOOK_BACK_DAYS + 1 : -1]
    for asked, is_next_day in (rows, is_last), (rest, np.ones_like(rest)):
        places = np.searchsorted(known, dates[asked] - is_next_day) - 1
        seen = places >= 0
        if seen.any():
            found, of_hours = forecast_profile(
                model,
                history,
                demand,
                known[places[seen]],
                dates[asked[seen]],
                learn_until,
                of_hours,
            )
            profiles[is_next_day[seen], :, asked[seen]] = found.swapaxes(0, 1)
    if of_hours is None or not len(known):
        raise CabcastError(f"{history.service} has no whole day in fine steps to forecast from.")
    is_holiday = build_calendar(dates[0], len(dates), history.holidays).offset == 0
    cut = FineDemand(dates[0].item(), demand.step_seconds, steps.reshape(-1, steps.shape[2]))
    same_day, next_day = profiles.reshape(2, 2, *cut.pickups.shape)
    return StepTimeline(cut, same_day, next_day, is_holiday, of_hours)
