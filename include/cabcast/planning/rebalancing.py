"""Where idle cabs should go: a linear program over the next steps, of which the first is kept.

Cabs flow through zones and steps, as in Iglesias and others (arXiv 1709.07032). A zone's k-th cab
is worth the chance of a k-th request. If it is hired it goes where that zone's trips go, and if
not it may stay or move. After the last step a cab is worth the chance that its zone needs it in
the following hours, which is what draws cabs back from the edges. Values are in trips.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linprog
from scipy.sparse import coo_array
from scipy.special import betainc

from cabcast.core.errors import CabcastError
from cabcast.planning.roads import Roads

OUTLOOK_STEPS = 15  # of expected requests, of which the first _STEPS are planned one by one
_STEPS = 3
_EMPTY_MINUTE_COST = 0.03
_LATER_WORTH = 3  # of a cab that is needed after the last step, which then serves several trips
_LATE_STEP_COST = 0.075  # of each step by which it comes after the last
# A later move is discounted, since it may prove needless. One that would end after the last step
# is not, or a distant cab would put off its move for ever.
_WAITING_SHARE, _MOST_WAITING_GAIN = 0.1, 0.06
_FORECAST_ERROR, _LATER_ERROR = 0.12, 0.25  # as shares of the requests, and of the later needs
_ARRIVAL_NOISE = 1.0  # variance per request that chance arrivals add after the first step
_BREAKS = np.array([-1.5, -0.75, 0, 0.6, 1.2, 1.8, 2.6])  # of the worth curve, in deviations
# To keep the program sparse, a zone has moves to so many near and busy zones, and trips to so many.
_NEAREST, _BUSIEST, _COMMONEST = 10, 6, 10
# Beyond the busiest so many zones, those that expect fewer requests in the outlook get no cab.
_QUIET_REQUESTS, _MANY_ZONES = 0.3, 40
_LARGE_NODES = 1_500  # from here, presolving pays, and the interior-point method is the quicker


class FlowProgram:
    """A minimum-cost flow, in which an arc may split among several nodes, or leave the network."""

    def __init__(self) -> None:
        self._supplies = np.zeros(0)
        self._costs, self._capacities = np.zeros(0), np.zeros(0)
        self._entries: list[list[np.ndarray]] = []

    def add_nodes(self, *shape: int) -> np.ndarray:
        nodes = len(self._supplies) + np.arange(np.prod(shape)).reshape(shape)
        self._supplies = np.pad(self._supplies, (0, nodes.size))
        return nodes

    def supply(self, nodes: np.ndarray, cabs: np.ndarray) -> None:
        np.add.at(self._supplies, nodes, cabs)

    def add_arcs(
        self, sources: np.ndarray, cost: ArrayLike, capacity: ArrayLike = np.inf
    ) -> np.ndarray:
        arcs = len(self._costs) + np.arange(len(sources))
        self._costs = np.append(self._costs, np.broadcast_to(cost, arcs.shape))
        self._capacities = np.append(self._capacities, np.broadcast_to(capacity, arcs.shape))
        self.lead(arcs, sources, -1)
        return arcs

    def lead(self, arcs: np.ndarray, nodes: np.ndarray, shares: ArrayLike = 1) -> None:
        self._entries.append(list(np.broadcast_arrays(nodes, arcs, np.negative(shares))))

    def solve(self) -> np.ndarray:
        """The flow on each arc."""
        nodes, arcs, weights = map(np.concatenate, zip(*self._entries, strict=True))
        is_large = len(self._supplies) >= _LARGE_NODES
        solution = linprog(
            self._costs,
            A_eq=coo_array((weights, (nodes, arcs)), (len(self._supplies), len(self._costs))),
            b_eq=self._supplies,
            bounds=np.column_stack([np.zeros(len(self._costs)), self._capacities]),
            method="highs-ipm" if is_large else "highs-ds",
            options={"presolve": is_large},
        )
        if not solution.success:
            raise CabcastError(f"The solver found no moves: {solution.message}")
        return solution.x.clip(0)


def apportion(cabs: int, weights: np.ndarray) -> np.ndarray:
    """Whole cabs in proportion to the weights, by the largest remainders."""
    exact = cabs * weights / weights.sum()
    whole = np.floor(exact).astype(np.int64)
    whole[np.argsort(whole - exact, kind="stable")[: cabs - whole.sum()]] += 1
    return whole


def rebalance(roads: Roads, free: np.ndarray, requests: np.ndarray) -> np.ndarray:
    """Whole cabs to send now, as origins × destinations.

    `free` is steps × zones: the idle cabs, and then those that come free in each later step.
    `requests` are those expected, as steps × zones from the next step on.
    """
    zones = len(roads.zones)
    moves = np.zeros((zones, zones), np.int64)
    if not free[0].any():
        return moves
    program = FlowProgram()
    # Cabs that were not hired in each step, the present one first. The last holds all that end up
    # in a zone, however late.
    left = program.add_nodes(_STEPS + 1, zones)
    waiting, hired = program.add_nodes(2, _STEPS, zones)
    landing = np.vstack([left[0], waiting, left[-1]])  # by steps from now
    program.supply(landing[np.arange(len(free)).clip(max=_STEPS + 1)], free)

    total = requests.sum(axis=0)
    is_busy = total >= min(_QUIET_REQUESTS, np.sort(total)[-_MANY_ZONES:][0])
    _add_requests(program, waiting, hired, left[1:], requests[:_STEPS])
    _add_trips(program, roads, hired, landing, requests[:_STEPS].sum(axis=0), is_busy)
    _add_later_needs(program, roads, left[-1], requests[_STEPS:])

    def add_moves(step: int, is_pair: np.ndarray) -> np.ndarray:
        origins, destinations = np.nonzero(is_pair)
        stays = origins == destinations
        ends = step + np.where(stays, 1, roads.steps[is_pair])
        cost = _EMPTY_MINUTE_COST * np.where(stays, 0, roads.minutes[is_pair])
        cost -= step * (ends <= _STEPS) * np.minimum(_WAITING_SHARE * cost, _MOST_WAITING_GAIN)
        cost += _LATE_STEP_COST * (ends - _STEPS).clip(0)
        arcs = program.add_arcs(left[step, origins], cost)
        program.lead(arcs, landing[ends.clip(max=_STEPS + 1), destinations])
        return arcs

    is_pair = _choose_pairs(roads, total, is_busy)
    is_first = is_pair & (free[0] > 0)[:, None]
    first = add_moves(0, is_first)
    # Before the last step, a quiet zone has only the cabs that are there or on their way.
    for step in range(1, _STEPS):
        add_moves(step, is_pair & (is_busy | free[: step + 1].any(axis=0))[:, None])
    add_moves(_STEPS, is_pair)

    flows = np.zeros(moves.shape)
    flows[is_first] = program.solve()[first]
    for zone in np.flatnonzero(free[0]):
        moves[zone] = apportion(int(free[0, zone]), flows[zone])
    np.fill_diagonal(moves, 0)
    return moves


def find_chances(mean: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A zone's worth curve in pieces: their numbers of cabs, and each cab's chance of a request.

    The pieces lie along a new last axis, and the last is endless. Requests are negative binomial.
    """
    mean = np.maximum(mean, 1e-9)[..., None]
    variance = np.maximum(variance[..., None], 1.001 * mean)
    cabs = np.ceil(mean + _BREAKS * np.sqrt(variance)).clip(1)
    size, odds = mean**2 / (variance - mean), mean / variance
    below = np.where(cabs > 1, betainc(size + 1, np.maximum(cabs - 1, 1), odds), 0)
    served = mean * below + cabs * (1 - betainc(size, cabs, odds))
    widths = np.diff(cabs, prepend=0, append=np.inf)
    return widths, np.diff(served, prepend=0, append=served[..., -1:]) / np.maximum(widths, 1)


def _add_requests(
    program: FlowProgram,
    waiting: np.ndarray,
    hired: np.ndarray,
    left: np.ndarray,
    requests: np.ndarray,
) -> None:
    noise = 1 + _ARRIVAL_NOISE * (np.arange(len(requests)) > 0)[:, None]
    widths, chances = find_chances(requests, noise * requests + (_FORECAST_ERROR * requests) ** 2)
    step, zone, group = np.nonzero(widths)
    chance = chances[step, zone, group]
    arcs = program.add_arcs(waiting[step, zone], -chance, widths[step, zone, group])
    program.lead(arcs, hired[step, zone], chance)
    program.lead(arcs, left[step, zone], 1 - chance)


def _add_trips(
    program: FlowProgram,
    roads: Roads,
    hired: np.ndarray,
    landing: np.ndarray,
    requests: np.ndarray,
    is_busy: np.ndarray,
) -> None:
    """Trips to quiet zones and rarer destinations share one node, and end after the last step."""
    is_common = _mark_least(-roads.shares, _COMMONEST) & (roads.shares > 0) & is_busy
    origins, destinations = np.nonzero(is_common)
    rare, pool = np.where(is_common, 0, roads.shares), program.add_nodes(1)
    for step, nodes in enumerate(hired, 1):
        ends = step + roads.steps
        lateness = (roads.shares * np.maximum(ends - _STEPS, 0)).sum(axis=1)
        arcs = program.add_arcs(nodes, _LATE_STEP_COST * lateness)
        places = landing[ends[is_common].clip(max=_STEPS + 1), destinations]
        program.lead(arcs[origins], places, roads.shares[is_common])
        program.lead(arcs, pool, rare.sum(axis=1))
    pooled = requests @ rare
    program.lead(program.add_arcs(pool, 0), landing[-1], pooled / max(pooled.sum(), 1e-9))


def _add_later_needs(
    program: FlowProgram, roads: Roads, nodes: np.ndarray, requests: np.ndarray
) -> None:
    """A zone's need is the peak of its cumulative requests less the cabs that trips bring it."""
    needs = (requests - roads.deliver(requests)).cumsum(axis=0).max(axis=0)
    variance = needs * (1 + _ARRIVAL_NOISE) + (_LATER_ERROR * needs) ** 2
    widths, chances = find_chances(needs, variance)
    zone, group = np.nonzero(widths)
    program.add_arcs(nodes[zone], -_LATER_WORTH * chances[zone, group], widths[zone, group])


def _choose_pairs(roads: Roads, requests: np.ndarray, is_busy: np.ndarray) -> np.ndarray:
    """Staying, the nearest zones, and those with the most requests for their distance."""
    minutes = np.maximum(roads.minutes, 1)
    pull = requests / minutes**2
    is_near = _mark_least(minutes, _NEAREST)
    is_chosen = is_near | _mark_least(-pull * ~is_near, _BUSIEST)
    is_chosen &= np.isfinite(minutes) & is_busy
    np.fill_diagonal(is_chosen, True)
    return is_chosen


def _mark_least(values: np.ndarray, count: int) -> np.ndarray:
    """The `count` least of each row."""
    is_least = np.zeros(values.shape, bool)
    np.put_along_axis(is_least, np.argsort(values, kind="stable")[:, :count], True, axis=1)
    return is_least
