"""A fleet played through recorded requests, ten minutes at a time, under a policy of moves."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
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
from cabcast.planning.rebalancing import OUTLOOK_STEPS, Fleet, FlowProgram, apportion, rebalance
from cabcast.planning.roads import STEP_SECONDS, Roads, count_steps

_REACTIVE_STEPS = 3

# From the step that just ended, the fleet, and the requests so far (steps × zones), to the moves.
Policy = Callable[[int, Fleet, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Requests:
    """In order of time. Steps count from a midnight, and zones are places in the roads'."""

    steps: np.ndarray
    origins: np.ndarray
    destinations: np.ndarray
    durations: np.ndarray  # in whole steps


@dataclass(frozen=True)
class StepOutcome:
    requests: int
    served: int
    moves: np.ndarray  # origins × destinations
    idle: int  # after the moves, as is `under_way`
    under_way: int


def play(
    requests: Requests, roads: Roads, spread: np.ndarray, policy: Policy, carry_over: bool = False
) -> Iterator[StepOutcome]:
    """From the first request to the last. Each day starts with the cabs idle as in `spread`, or
    with `carry_over` only the first."""
    zones, first, steps = len(roads.zones), requests.steps[0], requests.steps[-1] + 1
    bounds = np.searchsorted(requests.steps, np.arange(steps + 1))
    seen, random = np.zeros((steps, zones)), np.random.default_rng(0)
    for step in range(first, steps):
        if step == first or not (carry_over or step * STEP_SECONDS % DAY_SECONDS):
            # A row for each cab under way: its zone, when it is free there, and when it is due.
            idle, under_way = spread.copy(), np.empty((0, 3), np.int64)
        has_arrived = under_way[:, 1] <= step
        idle += np.bincount(under_way[has_arrived, 0], minlength=zones)

        asked = bounds[step] + random.permutation(bounds[step + 1] - bounds[step])
        seen[step] = np.bincount(requests.origins[asked], minlength=zones)
        served = asked[_rank_within(requests.origins[asked]) < idle[requests.origins[asked]]]
        origins, ends = requests.origins[served], requests.destinations[served]
        idle -= np.bincount(origins, minlength=zones)
        hired = [ends, step + requests.durations[served], step + roads.steps[origins, ends]]
        under_way = np.vstack([under_way[~has_arrived], np.column_stack(hired)])

        fleet = Fleet(idle.copy(), _expect_arrivals(under_way, step, zones))
        moves = policy(step, fleet, seen[: step + 1])
        idle -= moves.sum(axis=1)
        origins, ends = np.repeat(np.nonzero(moves), moves[moves > 0], axis=1)
        due = step + roads.steps[origins, ends]
        under_way = np.vstack([under_way, np.column_stack([ends, due, due])])
        yield StepOutcome(len(asked), len(served), moves, int(idle.sum()), len(under_way))


def summarise(outcomes: Iterable[StepOutcome], roads: Roads) -> dict[str, float]:
    requests = served = empty_minutes = 0
    for outcome in outcomes:
        requests, served = requests + outcome.requests, served + outcome.served
        is_used = outcome.moves > 0
        empty_minutes += outcome.moves[is_used] @ roads.minutes[is_used]
    return {
        "requests": requests,
        "lost_pct": 100 * (1 - served / requests),
        "empty_minutes_per_trip": empty_minutes / max(served, 1),
    }


def stay(step: int, fleet: Fleet, seen: np.ndarray) -> np.ndarray:
    return np.zeros((len(fleet.idle),) * 2, np.int64)


def react(roads: Roads, step: int, fleet: Fleet, seen: np.ndarray) -> np.ndarray:
    """Spread the idle cabs like the last half hour's requests, in the fewest minutes."""
    moves, recent = stay(step, fleet, seen), seen[-_REACTIVE_STEPS:].sum(axis=0)
    if not recent.any():
        return moves
    surplus = fleet.idle - apportion(fleet.idle.sum(), recent)
    is_pair = (surplus > 0)[:, None] & (surplus < 0) & np.isfinite(roads.minutes)
    if not is_pair.any():
        return moves
    origins, destinations = np.nonzero(is_pair)
    program = FlowProgram()
    nodes = program.add_nodes(len(surplus))
    program.supply(nodes, surplus.clip(0))
    arcs = program.add_arcs(origins, roads.minutes[is_pair])
    program.lead(arcs, destinations)
    # Filling a gap outweighs any distance. A cab that can reach none stays.
    program.add_arcs(nodes, -roads.minutes[is_pair].sum() - 1, (-surplus).clip(0))
    program.add_arcs(nodes, 0)
    moves[is_pair] = program.solve()[arcs].round()
    return moves


def persist(roads: Roads, step: int, fleet: Fleet, seen: np.ndarray) -> np.ndarray:
    """The optimiser with no forecast: it expects the last half hour's requests to go on."""
    recent = seen[-_REACTIVE_STEPS:].mean(axis=0)
    return rebalance(roads, fleet, np.tile(recent, (OUTLOOK_STEPS, 1)))


def _rank_within(groups: np.ndarray) -> np.ndarray:
    """How many earlier values equal each."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def _expect_arrivals(under_way: np.ndarray, step: int, zones: int) -> np.ndarray:
    """By the usual travel time: a dispatcher does not know how long a trip will really take."""
    ahead = np.maximum(under_way[:, 2] - step - 1, 0)
    arriving = np.zeros((ahead.max(initial=0) + 1, zones))
    np.add.at(arriving, (ahead, under_way[:, 0]), 1)
    return arriving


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
