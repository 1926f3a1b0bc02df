"""Flows of cabs at the least cost, solved by HiGHS, and their rounding to whole cabs."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linprog
from scipy.sparse import coo_array

from cabcast.core.errors import CabcastError

_LARGE_NODES = 1_500  # from here, presolving pays, and the interior-point method is the quicker


class FlowProgram:
    """All that enters a node leaves it along arcs. An arc may lead to several nodes, or to none."""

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
