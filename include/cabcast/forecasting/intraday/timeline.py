"""Demand and its profile, laid out step by step."""

from dataclasses import dataclass

import numpy as np

from cabcast.core.clock import HOUR_SECONDS
from cabcast.core.history import History
from cabcast.forecasting.features.calendar import build_calendar
from cabcast.forecasting.intraday.demand import FineDemand, extend_history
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
) -> StepTimeline:
    """For origins on these dates."""
    dates = np.arange(origin_days.min() - LOOK_BACK_DAYS, origin_days.max() + 2)
    history = extend_history(history, demand, dates[-3])
    days, known = (dates - history.days[0]).astype(int), np.flatnonzero(history.is_known)
    steps = demand.read_days(dates[0], len(dates))
    profiles = np.full((2, 2, *steps.shape), np.nan, np.float32)
    # One forecast holds each day once. A single day of origins needs only the first.
    rows = np.arange(len(dates))
    first = rows, (rows == rows[-1]).astype(int)
    rest = rows[LOOK_BACK_DAYS + 1 : -1]
    for rows, earlier in (first, (rest, np.ones_like(rest))):
        places = np.searchsorted(known, days[rows] - earlier) - 1
        rows, earlier, origins = rows[places >= 0], earlier[places >= 0], known[places[places >= 0]]
        if len(rows):
            last = int((learn_until - history.days[0]).astype(int))
            found = forecast_profile(model, history, demand, origins, days[rows], last)
            profiles[earlier, :, rows] = found.swapaxes(0, 1)
    is_holiday = build_calendar(dates[0], len(dates), history.holidays).offset == 0
    cut = FineDemand(dates[0].item(), demand.step_seconds, steps.reshape(-1, steps.shape[2]))
    same_day, next_day = profiles.reshape(2, 2, *cut.pickups.shape)
    return StepTimeline(cut, same_day, next_day, is_holiday)
