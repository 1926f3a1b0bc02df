"""A fleet played through recorded requests, ten minutes at a time, under a policy of moves."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace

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
from cabcast.planning.rebalancing import OUTLOOK_STEPS, FlowProgram, apportion, rebalance
from cabcast.planning.roads import STEP_SECONDS, Roads, count_steps

log = logging.getLogger(__name__)

MAX_REPLAY_DAYS = 366  # from the end of the store's demand
_RECENT_STEPS = 3

# Gives the moves at the end of a step, from the roads, the cabs as `rebalance` takes them, and the
# requests since the first midnight (steps × zones).
Policy = Callable[[Roads, np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Requests:
    """In order of time. Steps count from a midnight, and zones are indices into the roads'."""

    steps: np.ndarray
    origins: np.ndarray
    destinations: np.ndarray
    durations: np.ndarray  # in whole steps


def keep_later_trips(trips: Trips, demand: FineDemand) -> Trips:
    """The models have learnt from the store's demand, so only later trips are a fair test."""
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


def compare_policies(
    predictor: IntradayPredictor, roads: Roads, trips: Trips, cabs: int, carry_over: bool
) -> pd.DataFrame:
    history, length = predictor.history, predictor.demand.step_seconds
    midnight = int(trips.times[0]) // DAY_SECONDS * DAY_SECONDS
    requests = _list_requests(trips.recode(roads.zones), roads, midnight)
    start = apportion(cabs, count_usual_pickups(history, roads.zones) + 1e-9)
    nowcasts = list_nowcasts(predictor, trips, midnight)

    def follow_nowcast(roads: Roads, free: np.ndarray, seen: np.ndarray) -> np.ndarray:
        now = len(seen) * STEP_SECONDS
        origin = min(now // length, len(nowcasts) - 1)
        rates = PickupRates(origin * length, length, history.zones, nowcasts[origin])
        return rebalance(roads, free, rates.resample(roads, now, OUTLOOK_STEPS))

    policies = {"stay": stay, "reactive": react, "cabcast": follow_nowcast, "no-forecast": persist}
    rows = [
        {"policy": name} | play(requests, roads, start, policy, carry_over, name)
        for name, policy in policies.items()
    ]
    return pd.DataFrame(rows).round(2)


def play(
    requests: Requests, roads: Roads, start: np.ndarray, policy: Policy, carry_over: bool, name: str
) -> dict[str, float]:
    """The policy's scores. Each day starts with the cabs idle as in `start`, or with `carry_over`
    only the first."""
    zones, first, steps = len(roads.zones), requests.steps[0], requests.steps[-1] + 1
    bounds = np.searchsorted(requests.steps, np.arange(steps + 1))
    seen, random = np.zeros((steps, zones)), np.random.default_rng(0)
    trips, empty_minutes = 0, 0.0
    for step in track(range(first, steps), name, steps - first):
        if step == first or not (carry_over or step * STEP_SECONDS % DAY_SECONDS):
            # A row for each cab under way: its zone, and its true and its expected arrival.
            idle, under_way = start.copy(), np.empty((0, 3), np.int64)
        has_arrived = under_way[:, 1] <= step
        idle += np.bincount(under_way[has_arrived, 0], minlength=zones)

        asked = bounds[step] + random.permutation(bounds[step + 1] - bounds[step])
        origins = requests.origins[asked]
        seen[step] = np.bincount(origins, minlength=zones)
        served = asked[_rank_within(origins) < idle[origins]]
        origins, ends = requests.origins[served], requests.destinations[served]
        idle -= np.bincount(origins, minlength=zones)
        hired = [ends, step + requests.durations[served], step + roads.steps[origins, ends]]
        under_way = np.vstack([under_way[~has_arrived], np.column_stack(hired)])

        # A dispatcher knows only the expected arrivals. An overdue cab is due in the next step.
        due = np.maximum(under_way[:, 2] - step, 1)
        free = np.vstack([idle, np.zeros((due.max(initial=0), zones), np.int64)])
        np.add.at(free, (due, under_way[:, 0]), 1)
        moves = policy(roads, free, seen[: step + 1])
        idle -= moves.sum(axis=1)
        origins, ends = np.repeat(np.nonzero(moves), moves[moves > 0], axis=1)
        due = step + roads.steps[origins, ends]
        under_way = np.vstack([under_way, np.column_stack([ends, due, due])])
        trips += len(served)
        empty_minutes += roads.minutes[origins, ends].sum()
    return {
        "requests": len(requests.steps),
        "lost_pct": 100 * (1 - trips / len(requests.steps)),
        "empty_minutes_per_trip": empty_minutes / max(trips, 1),
    }


def stay(roads: Roads, free: np.ndarray, seen: np.ndarray) -> np.ndarray:
    return np.zeros(roads.minutes.shape, np.int64)


def react(roads: Roads, free: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Spread the idle cabs like the last half hour's requests, in the fewest minutes."""
    moves, recent = stay(roads, free, seen), seen[-_RECENT_STEPS:].sum(axis=0)
    if not recent.any():
        return moves
    surplus = free[0] - apportion(free[0].sum(), recent)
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


def persist(roads: Roads, free: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """The optimiser with no forecast: it expects the last half hour's requests to go on."""
    return rebalance(roads, free, np.tile(seen[-_RECENT_STEPS:].mean(axis=0), (OUTLOOK_STEPS, 1)))


def list_nowcasts(predictor: IntradayPredictor, trips: Trips, midnight: int) -> np.ndarray:
    """From each step since `midnight`, as origins × leads × zones. None sees a later step."""
    demand, own = predictor.demand, trips.recode(predictor.history.zones)
    counts = Counts(own.zones, own.zone_codes, own.times, np.ones(len(own), np.int64))
    counts = counts.select(own.zone_codes != NO_ZONE)
    first, last = (demand.find_step(time) for time in trips.times[[0, -1]].view("M8[s]"))
    start = int(demand.find_times(np.array(first)).astype(int))
    later = counts.to_grid(start, last + 1 - first, demand.step_seconds)
    gap = np.full((first - len(demand.pickups), len(own.zones)), np.nan)
    demand = replace(demand, pickups=np.vstack([demand.pickups, gap, later]))
    origins = np.arange(demand.find_step(np.datetime64(midnight, "s")), len(demand.pickups) + 1)
    return predictor.intraday.predict(predictor.model, predictor.history, demand, origins).mean


def _list_requests(trips: Trips, roads: Roads, midnight: int) -> Requests:
    """A trip to no known place stays in its zone, and one with no duration takes the usual."""
    origins = trips.zone_codes
    ends = np.where(trips.dropoff_codes == NO_ZONE, origins, trips.dropoff_codes)
    ends = np.where(np.isinf(roads.minutes[origins, ends]), origins, ends)
    usual = np.minimum(roads.minutes[origins, ends], LONGEST_TRIP_SECONDS / 60)
    minutes = np.where(trips.durations < 0, usual, trips.durations / 60)
    return Requests((trips.times - midnight) // STEP_SECONDS, origins, ends, count_steps(minutes))


def _rank_within(groups: np.ndarray) -> np.ndarray:
    """How many earlier values equal each."""
    order = np.argsort(groups, kind="stable")
    return (np.arange(len(groups)) - np.searchsorted(groups[order], groups[order]))[order.argsort()]
