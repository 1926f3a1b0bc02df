"""Whole cabs for all days, shifts and areas at once: two small programs, solved by HiGHS.

A period is a part of the day in which no shift starts or ends. Cabs are days × shifts × areas, and
those on the road are days × periods × areas. The last night leads into the first morning, as in a
rota that repeats.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from cabcast.core.errors import CabcastError
from cabcast.planning.loads import Shortage
from cabcast.planning.shifts import Shifts

_CAB_HOUR_COST = 0.001  # in requests: a cab that would cover fewer stays off the road
_MOST_PIECES = 200  # of an area's curve of uncovered requests; with fewer cabs, each is a piece
_MOST_NODES = 200  # of the search for whole cabs. A limit of time would give varying plans.


@dataclass(frozen=True)
class Timetable:
    shifts: Shifts
    days: int
    areas: int

    @cached_property
    def periods(self) -> Shifts:
        return self.shifts.split()

    @cached_property
    def on_duty(self) -> sparse.csr_array:
        """From the flattened cabs to those on the road."""
        same_day, day_before = (self.shifts.hold(self.periods, later) for later in (0, 1))
        days = np.arange(self.days)
        yesterday = sparse.csr_array((np.ones(self.days), (days, np.roll(days, 1))))
        by_day = sparse.kron(sparse.eye(self.days), same_day) + sparse.kron(yesterday, day_before)
        return sparse.csr_array(sparse.kron(by_day, sparse.eye(self.areas)))

    def cover_needs(self, needs: np.ndarray) -> np.ndarray:
        """The fewest cab-hours that put so many cabs on the road."""
        enough = LinearConstraint(self.on_duty, lb=needs.ravel())
        return self._solve(self._hours, np.full(len(self._hours), np.inf), [enough])

    def place_fleet(self, shortages: list[Shortage], fleet: int) -> np.ndarray:
        """The cabs that leave the fewest requests uncovered, with at most `fleet` on the road.

        Each further cab covers less than the one before, so the pieces of a curve fill in order.
        """
        cells, gains, widths = self._list_pieces(shortages, fleet)
        pieces = sparse.csr_array(
            (np.ones(len(cells)), (cells, np.arange(len(cells)))),
            (self.on_duty.shape[0], len(cells)),
        )
        in_all = sparse.kron(sparse.eye(pieces.shape[0] // self.areas), np.ones((1, self.areas)))
        constraints = [
            LinearConstraint(sparse.hstack([self.on_duty, -pieces]), lb=0),
            LinearConstraint(in_all @ sparse.hstack([self.on_duty, 0 * pieces]), ub=fleet),
        ]
        costs = np.r_[_CAB_HOUR_COST * self._hours, -gains]
        return self._solve(costs, np.r_[np.full(len(self._hours), fleet), widths], constraints)

    def expect_uncovered(self, shortages: list[Shortage], cabs: np.ndarray) -> np.ndarray:
        """By shift. Shifts that overlap share those of their common hours by their cabs."""
        on_road = (self.on_duty @ cabs.ravel()).reshape(self.days, -1, self.areas)
        uncovered = np.zeros(on_road.shape)
        for area, shortage in enumerate(shortages):
            for period, hours in enumerate(self.periods.weigh_hours(shortage.mean.shape[1])):
                own = on_road[:, period, [area]]
                uncovered[:, period, [area]] = shortage.expect(hours, own)
        weights = cabs.ravel() + 1e-6
        per_cab = uncovered.ravel() / (self.on_duty @ weights)
        return (weights * (self.on_duty.T @ per_cab)).reshape(cabs.shape)

    @cached_property
    def _hours(self) -> np.ndarray:
        return np.tile(self.shifts.lengths.repeat(self.areas), self.days)

    def _list_pieces(self, shortages: list[Shortage], fleet: int) -> list[np.ndarray]:
        """Each one's place among the cabs on the road, what a cab of it covers, and its cabs."""
        cells = np.arange(self.on_duty.shape[0]).reshape(self.days, -1, self.areas)
        pieces = []
        for area, shortage in enumerate(shortages):
            most = min(shortage.most_cabs, fleet)
            knots = np.linspace(0, most, min(most, _MOST_PIECES) + 1).round()
            for period, hours in enumerate(self.periods.weigh_hours(shortage.mean.shape[1])):
                gains = -np.diff(shortage.expect(hours, knots[None])) / np.diff(knots)
                day, piece = np.nonzero(gains > _CAB_HOUR_COST * hours.sum())
                pieces.append((cells[day, period, area], gains[day, piece], np.diff(knots)[piece]))
        return list(map(np.concatenate, zip(*pieces, strict=True)))

    def _solve(
        self, costs: np.ndarray, most: np.ndarray, constraints: list[LinearConstraint]
    ) -> np.ndarray:
        """The first variables are the cabs."""
        is_cabs = np.arange(len(costs)) < len(self._hours)
        solution = milp(
            costs,
            integrality=is_cabs,
            bounds=Bounds(0, most),
            constraints=constraints,
            options={"node_limit": _MOST_NODES, "mip_rel_gap": 1e-5},
        )
        if solution.x is None:
            raise CabcastError(f"The solver found no roster: {solution.message}")
        return solution.x[is_cabs].round().astype(np.int64).reshape(self.days, -1, self.areas)
