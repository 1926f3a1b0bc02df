"""What an unfinished day's demand says of the hourly forecast."""

import datetime as dt
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cabcast.core.history import History
from cabcast.forecasting.intraday.model import FADE_SECONDS
from cabcast.forecasting.intraday.registry import IntradayPredictor
from cabcast.forecasting.intraday.timeline import REACH_SECONDS
from cabcast.forecasting.intraday.training_set import TooFewDaysError
from cabcast.forecasting.revision import HourlyRevision
from cabcast.forecasting.start import find_last_known_day
from cabcast.store.history import TooManyStepsError

log = logging.getLogger(__name__)

_REVISED_SECONDS = REACH_SECONDS + FADE_SECONDS


@dataclass(frozen=True)
class LatestSteps:
    """The end of the newest complete step. Its predictor is loaded only if that is of use."""

    complete_until: np.datetime64
    load: Callable[[], IntradayPredictor]


def revise_hours(
    history: History, first_day: dt.date, latest: LatestSteps | None
) -> HourlyRevision | None:
    """Of the hours from `first_day` on, if the unfinished day is near enough to them."""
    unfinished = find_last_known_day(history) + dt.timedelta(1)
    if not latest or first_day < unfinished:
        return None
    now = latest.complete_until
    if now <= np.datetime64(unfinished) or now + _REVISED_SECONDS <= np.datetime64(first_day):
        return None
    try:
        predictor = latest.load()
    except (TooFewDaysError, TooManyStepsError) as error:
        log.warning("The demand of %s is left out. %s", now.astype("M8[D]"), error)
        return None
    demand = predictor.demand
    # The history may carry a scenario. Its bookings are added after the revision.
    predictor = replace(predictor, history=replace(history, order_book=None))
    forecast = predictor.predict(_REVISED_SECONDS // demand.step_seconds)
    times = demand.find_times(len(demand.pickups) + np.arange(forecast.mean.shape[1]))
    hours, firsts = np.unique(times.astype("datetime64[h]"), return_index=True)
    sums = np.add.reduceat([forecast.profile[0], forecast.mean[0]], firsts, 1)
    return HourlyRevision(hours, *sums)
