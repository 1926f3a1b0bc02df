"""Cabs for all days, shifts and areas at once: two mixed-integer programs, solved by HiGHS.

A period is a part of the day in which no shift starts or ends. Cabs are days × shifts × areas, and
those on the road are days × periods × areas. The last night leads into the first morning, as in a
rota that repeats.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.special import gammaincc, gammaln, xlogy

from cabcast.core.errors import CabcastError
from cabcast.planning.shifts import Shifts

_CAB_HOUR_COST = 0.001  # in requests: a cab that would cover fewer stays off the road
_REACH = 5  # pieces of a curve on either side of the cabs that the last pass chose
_MOST_NODES = 200  # of the branch and bound. A time limit would make the plan vary between runs.
_TAIL_DEVIATIONS = 6


@dataclass(frozen=True)
class Shortage:
    """The requests that one area's cabs leave uncovered. An hour's load is gamma distributed."""

    mean: np.ndarray  # of the load, as days × hours, as are the next two
    variance: np.ndarray
    lengths: np.ndarray  # of a trip, in usual ones
    per_cab: float  # the load that a cab takes in an hour

    @property
    def most_cabs(self) -> int:
        """More cabs than this would have nothing to do."""
        top = self.mean + _TAIL_DEVIATIONS * np.sqrt(self.variance)
        return int(top.max() / self.per_cab) + 2

    def expect(self, hours: np.ndarray, cabs: np.ndarray) -> np.ndarray:
        """`hours` is how much of each hour counts. `cabs` and the result are days × choices."""
        own = np.flatnonzero(hours)
        mean, scale = self.mean[:, own, None], (self.variance / self.mean)[:, own, None]
        capacity = self.per_cab * cabs[:, None]
        shape, x = mean / scale, capacity / scale
        density = np.exp(xlogy(shape, x) - x - gammaln(shape + 1))
        excess = (mean - capacity) * gammaincc(shape, x) + mean * density
        return ((hours[own] / self.lengths[:, own])[..., None] * excess.clip(0)).sum(axis=1)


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
        """The matrix that maps the flattened cabs to those on the road."""
        same_day, day_before = (self.shifts.hold(self.periods, later) for later in (0, 1))
        days = np.arange(self.days)
        yesterday = sparse.csr_array((np.ones(self.days), (days, np.roll(days, 1))))
        by_day = sparse.kron(sparse.eye(self.days), same_day) + sparse.kron(yesterday, day_before)
        return sparse.csr_array(sparse.kron(by_day, sparse.eye(self.areas)))

    def cover_needs(self, needs: np.ndarray) -> np.ndarray:
        """The fewest cab-hours that put so many cabs on the road."""
        enough = LinearConstraint(self.on_duty, lb=needs.ravel())
        return self._solve(self._hours, np.inf, [enough], is_whole=True)

    def place_fleet(self, shortages: list[Shortage], fleet: int) -> np.ndarray:
        """The cabs that leave the fewest requests uncovered, with at most `fleet` on the road.

        Each curve of uncovered requests is cut into a few straight pieces, which each pass makes
        finer around the last one's cabs.
        """
        most = np.minimum([shortage.most_cabs for shortage in shortages], fleet)
        widths = np.ceil(most / (2 * _REACH))
        on_road = _REACH * widths
        while True:
            knots = on_road[..., None] + widths[:, None] * np.arange(-_REACH - 1, _REACH + 2)
            knots[..., 0], knots[..., -1] = 0, most
            is_last = widths.max() == 1
            cabs = self._place(shortages, fleet, knots.clip(0, most[:, None]), is_whole=is_last)
            if is_last:
                return cabs
            on_road, widths = self._count_on_road(cabs), np.ceil(widths / _REACH)

    def expect_uncovered(self, shortages: list[Shortage], cabs: np.ndarray) -> np.ndarray:
        """By shift. Shifts that overlap share those of their common hours by their cabs."""
        uncovered = self._expect(shortages, self._count_on_road(cabs)[..., None])
        weights = cabs.ravel() + 1e-6
        per_cab = uncovered.ravel() / (self.on_duty @ weights)
        return (weights * (self.on_duty.T @ per_cab)).reshape(cabs.shape)

    @cached_property
    def _hours(self) -> np.ndarray:
        return np.tile(self.shifts.lengths.repeat(self.areas), self.days)

    def _count_on_road(self, cabs: np.ndarray) -> np.ndarray:
        return (self.on_duty @ cabs.ravel()).reshape(self.days, -1, self.areas)

    def _place(
        self, shortages: list[Shortage], fleet: int, knots: np.ndarray, is_whole: bool
    ) -> np.ndarray:
        """Each further cab covers less than the one before, so a curve's pieces fill in order."""
        shape = (self.days, len(self.periods.spans), self.areas, knots.shape[-1])
        knots = np.broadcast_to(knots, shape)
        widths = np.diff(knots)
        gains = -np.diff(self._expect(shortages, knots)) / widths.clip(1)
        is_piece = gains > _CAB_HOUR_COST * self.periods.lengths[:, None, None]
        cells = np.flatnonzero(is_piece) // widths.shape[-1]
        pieces = sparse.eye_array(self.on_duty.shape[0], format="csc")[:, cells]
        in_all = sparse.kron(sparse.eye(pieces.shape[0] // self.areas), np.ones((1, self.areas)))
        constraints = [
            LinearConstraint(sparse.hstack([self.on_duty, -pieces]), lb=0),
            LinearConstraint(in_all @ sparse.hstack([self.on_duty, 0 * pieces]), ub=fleet),
        ]
        costs = np.r_[_CAB_HOUR_COST * self._hours, -gains[is_piece]]
        most = np.r_[np.full(len(self._hours), fleet), widths[is_piece]]
        return self._solve(costs, most, constraints, is_whole)

    def _expect(self, shortages: list[Shortage], on_road: np.ndarray) -> np.ndarray:
        """The uncovered requests for each choice of cabs, which lie along a last axis."""
        uncovered, hours = np.zeros(on_road.shape), self.periods.weigh_hours(48)
        for period, area in np.ndindex(on_road.shape[1:3]):
            own = on_road[:, period, area]
            is_new = np.diff(own, prepend=-1).any(axis=0)  # A quiet area's choices mostly repeat.
            found = shortages[area].expect(hours[period], own[:, is_new])
            uncovered[:, period, area] = found[:, is_new.cumsum() - 1]
        return uncovered

    def _solve(
        self, costs: np.ndarray, most: ArrayLike, rules: list[LinearConstraint], is_whole: bool
    ) -> np.ndarray:
        """The first variables are the cabs."""
        is_cabs = np.arange(len(costs)) < len(self._hours)
        solution = milp(
            costs,
            integrality=is_cabs & is_whole,
            bounds=Bounds(0, most),
            constraints=rules,
            options={"node_limit": _MOST_NODES, "mip_rel_gap": 1e-5},
        )
        if solution.x is None:
            raise CabcastError(f"The solver found no roster: {solution.message}")
        return solution.x[is_cabs].round().astype(np.int64).reshape(self.days, -1, self.areas)
