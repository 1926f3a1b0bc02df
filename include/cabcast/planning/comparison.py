"""The four policies on a user's own later trips."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.columns import NO_ZONE
from cabcast.core.counts import Counts
from cabcast.core.errors import CabcastError
from cabcast.core.fine_demand import FineDemand
from cabcast.core.progress import track
from cabcast.core.trips import LONGEST_TRIP_SECONDS, Trips
from cabcast.core.wording import option
from cabcast.forecasting.intraday.registry import IntradayPredictor
from cabcast.planning.dispatch import PickupRates, count_usual_pickups
from cabcast.planning.flows import apportion
from cabcast.planning.rebalancing import OUTLOOK_STEPS, Fleet, rebalance
from cabcast.planning.replay import (
    Policy,
    Requests,
    StepOutcome,
    persist,
    play,
    react,
    stay,
    summarise,
)
from cabcast.planning.roads import STEP_SECONDS, Roads, count_steps

log = logging.getLogger(__name__)

MAX_REPLAY_DAYS = 366  # from the end of the store's demand


def keep_later_trips(trips: Trips, demand: FineDemand) -> Trips:
    """The models have learnt from the store's demand, so only what follows it is a fair test."""
    end = demand.find_times(np.array(len(demand.pickups)))
    later = trips.select(trips.times >= end.astype(int))
    known = f"the store's demand, which reaches {end.item():%Y-%m-%d %H:%M}"
    if not len(later):
        raise CabcastError(
            f"No trip is later than {known}. Replay a log that you have not ingested yet, or "
            f"ingest and train on the earlier days in another {option('store')}."
        )
    if (later.dropoff_codes == NO_ZONE).all():
        raise CabcastError("A replay needs to know where trips end. Add a column dropoff_zone.")
    if later.times[-1] - end.astype(int) > MAX_REPLAY_DAYS * DAY_SECONDS:
        raise CabcastError(
            f"The last trip, on {later.times[-1].astype('M8[s]').item().date()}, is more than "
            f"{MAX_REPLAY_DAYS} days after {known}. Replay the weeks that follow it."
        )
    if len(later) < len(trips):
        log.info("%d trips are left out, since they lie within %s", len(trips) - len(later), known)
    return later


def play_policies(
    predictor: IntradayPredictor, roads: Roads, trips: Trips, cabs: int, carry_over: bool
) -> dict[str, Iterator[StepOutcome]]:
    midnight = int(trips.times[0]) // DAY_SECONDS * DAY_SECONDS
    requests = _list_requests(trips.recode(roads.zones), roads, midnight)
    spread = apportion(cabs, count_usual_pickups(predictor.history, roads.zones) + 1e-9)
    policies: dict[str, Policy] = {
        "stay": stay,
        "reactive": partial(react, roads),
        "cabcast": _follow_nowcast(predictor, roads, trips, midnight),
        "no-forecast": partial(persist, roads),
    }
    steps = int(np.ptp(requests.steps)) + 1
    return {
        name: iter(track(play(requests, roads, spread, policy, carry_over), name, steps))
        for name, policy in policies.items()
    }


def tabulate_policies(outcomes: dict[str, Iterator[StepOutcome]], roads: Roads) -> pd.DataFrame:
    rows = ({"policy": name} | summarise(steps, roads) for name, steps in outcomes.items())
    return pd.DataFrame(rows).round(2)


def _list_requests(trips: Trips, roads: Roads, midnight: int) -> Requests:
    """A trip to no known place stays in its zone, and one with no duration takes the usual."""
    origins = trips.zone_codes
    ends = np.where(trips.dropoff_codes == NO_ZONE, origins, trips.dropoff_codes)
    ends = np.where(np.isinf(roads.minutes[origins, ends]), origins, ends)
    usual = np.minimum(roads.minutes[origins, ends], LONGEST_TRIP_SECONDS / 60)
    minutes = np.where(trips.durations < 0, usual, trips.durations / 60)
    return Requests((trips.times - midnight) // STEP_SECONDS, origins, ends, count_steps(minutes))


def list_nowcasts(predictor: IntradayPredictor, trips: Trips, midnight: int) -> np.ndarray:
    """From each step since `midnight`, as origins × leads × zones. All are made at once, and each
    reads only the steps before its origin."""
    demand = _extend(predictor, trips)
    origins = np.arange(demand.find_step(np.datetime64(midnight, "s")), len(demand.pickups) + 1)
    return predictor.intraday.predict(predictor.model, predictor.history, demand, origins).mean


def _follow_nowcast(
    predictor: IntradayPredictor, roads: Roads, trips: Trips, midnight: int
) -> Policy:
    history, length = predictor.history, predictor.demand.step_seconds
    means = list_nowcasts(predictor, trips, midnight)

    def move(step: int, fleet: Fleet, seen: np.ndarray) -> np.ndarray:
        now = (step + 1) * STEP_SECONDS
        origin = min(now // length, len(means) - 1)
        rates = PickupRates(origin * length, length, history.zones, means[origin])
        return rebalance(roads, fleet, rates.resample(roads, now, OUTLOOK_STEPS))

    return move


def _extend(predictor: IntradayPredictor, trips: Trips) -> FineDemand:
    """The store's steps, then unknown ones, then those of the trips."""
    demand, own = predictor.demand, trips.recode(predictor.history.zones)
    counts = Counts(own.zones, own.zone_codes, own.times, np.ones(len(own), np.int64))
    first, last = (demand.find_step(time) for time in trips.times[[0, -1]].view("M8[s]"))
    start = int(demand.find_times(np.array(first)).astype(int))
    later = counts.select(own.zone_codes != NO_ZONE).to_grid(
        start, last + 1 - first, demand.step_seconds
    )
    gap = np.full((first - len(demand.pickups), len(own.zones)), np.nan)
    return replace(demand, pickups=np.vstack([demand.pickups, gap, later]))
