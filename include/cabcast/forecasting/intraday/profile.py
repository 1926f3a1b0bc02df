"""The profile, which is the day-ahead forecast of each step, laid out beside the demand."""

from dataclasses import dataclass, replace

import numpy as np

from cabcast.core.blocks import join_blocks
from cabcast.core.clock import HOUR_SECONDS
from cabcast.core.errors import CabcastError
from cabcast.core.fine_demand import FineDemand, extend_history
from cabcast.core.history import History
from cabcast.forecasting.features.calendar import build_calendar
from cabcast.forecasting.features.levels import find_spike_days
from cabcast.forecasting.gaussian_process.kernels import Hyperparameters
from cabcast.forecasting.hourly import HourlyModel, average_weekdays, fit_to_busiest
from cabcast.forecasting.model import Model
from cabcast.forecasting.predictor import Predictor

REACH_SECONDS = 4 * HOUR_SECONDS
LOOK_BACK_DAYS = 14

_SMOOTH_PICKUPS = 20  # in an hour; here its usual steps and a smooth curve count equally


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
    day = np.timedelta64(1, "D")
    dates = np.arange(origin_days.min() - LOOK_BACK_DAYS * day, origin_days.max() + 2 * day)
    history = extend_history(history, demand, dates[-3])
    known = history.known_days[history.known_days >= np.datetime64(demand.first_day)]
    steps = demand.read_days(dates[0], len(dates))
    profiles = np.full((2, 2, *steps.shape), np.nan, np.float32)
    # A forecast can hold each day only once. The first gives the last date's next-day profile and
    # the others' same-day ones. The second gives the other next-day ones, if origins need any.
    rows = np.arange(len(dates))
    is_last, rest = (rows == rows[-1]).astype(int), rows[LOOK_BACK_DAYS + 1 : -1]
    for asked, is_next_day in (rows, is_last), (rest, np.ones_like(rest)):
        places = np.searchsorted(known, dates[asked] - is_next_day) - 1
        seen = places >= 0
        if seen.any():
            origins, days = known[places[seen]], dates[asked[seen]]
            found, of_hours = _forecast_profile(
                model, history, demand, origins, days, learn_until, of_hours
            )
            profiles[is_next_day[seen], :, asked[seen]] = found.swapaxes(0, 1)
    if of_hours is None or not len(known):
        raise CabcastError(f"{history.service} has no whole day in fine steps to forecast from.")
    is_holiday = build_calendar(dates[0], len(dates), history.holidays).offset == 0
    cut = FineDemand(dates[0].item(), demand.step_seconds, steps.reshape(-1, steps.shape[2]))
    same_day, next_day = profiles.reshape(2, 2, *cut.pickups.shape)
    return StepTimeline(cut, same_day, next_day, is_holiday, of_hours)


def _forecast_profile(
    model: Model,
    history: History,
    demand: FineDemand,
    origins: np.ndarray,
    dates: np.ndarray,
    learn_until: np.datetime64,
    of_hours: Hyperparameters | None,
) -> tuple[np.ndarray, Hyperparameters]:
    """Mean pickups, and the plain average of their weekday, as 2 × dates × steps × zones.

    A day's total comes from all of the history, and its shape from as much as `demand` holds. The
    shapes' hyperparameters are fitted unless given, and are returned too.
    """

    def predict(known: History) -> Predictor:
        seen, asked, learnt = (
            (d - known.days[0]).astype(int) for d in (origins, dates, learn_until)
        )
        return model.predict(known, seen, asked, int(learnt)).predictor

    history = history.until(max(origins.max(), learn_until))
    is_fine = history.days >= np.datetime64(demand.first_day)
    days = history.days[is_fine]
    steps = demand.read_days(days[0], len(days))
    hourly = steps.reshape(len(days), 24, -1, len(history.zones)).sum(axis=2)
    recent = predict(replace(history, days=days, daily=history.daily[is_fine], hourly=hourly))
    shapes = HourlyModel(recent, of_hours or fit_to_busiest(recent))
    if any(covariate.is_hourly for covariate in history.covariates):  # They move totals too.
        earlier = ((len(history.days) - len(days), 0), (0, 0), (0, 0))
        history = replace(history, hourly=np.pad(hourly, earlier, constant_values=np.nan))
    totals = (recent if is_fine.all() else predict(history)).predict().mean

    def forecast(zones: slice) -> dict[str, np.ndarray]:
        hours = shapes.forecast(recent.zones[zones]).shares * totals[:, None, zones]
        average = average_steps(steps[..., zones], recent.origins, recent.days)
        by_step = (share_hours(average, hours) * hours[:, :, None]).reshape(average.shape)
        return {"profile": np.array([by_step, average], np.float32)}

    found = join_blocks(forecast, len(history.zones), steps[..., 0].size, axis=3)
    return found["profile"], shapes.hyperparameters


def average_steps(steps: np.ndarray, origins: np.ndarray, days: np.ndarray) -> np.ndarray:
    ordinary = np.where(find_spike_days(steps, origins.min()), np.nan, steps)
    return average_weekdays(ordinary, origins, days, 0)


def share_hours(average: np.ndarray, hours: np.ndarray | None = None) -> np.ndarray:
    """Each step's share of its hour, as days × 24 × steps × zones.

    The `average` shares are shrunk towards those of a smooth curve through `hours`, by default the
    average's own. So a quiet hour follows the curve.
    """
    usual = average.reshape(len(average), 24, -1, average.shape[2])
    places = (np.arange(usual.shape[2])[:, None] + 0.5) / usual.shape[2] - 0.5
    slopes = np.gradient(np.log((usual.sum(axis=2) if hours is None else hours) + 1), axis=1)
    smooth = np.exp(slopes[:, :, None] * places)
    shares = usual + _SMOOTH_PICKUPS * smooth / smooth.sum(axis=2, keepdims=True)
    return shares / shares.sum(axis=2, keepdims=True)
