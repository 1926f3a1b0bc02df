"""A map's combiner: sums its trips by five minutes and zone, so that no trip is shuffled."""

from cabcast.core.columns import concatenate
from cabcast.core.trips import Trips, TripSums, add_sums, sum_trips

_ROWS_PER_SUM = 1 << 17


class Combiner:
    """Gathers trips, and sums them often enough that memory follows the cells and not the rows."""

    def __init__(self) -> None:
        self._trips: list[Trips] = []
        self._sums: list[TripSums] = []

    def add(self, trips: Trips) -> None:
        self._trips.append(trips)
        if sum(map(len, self._trips)) >= _ROWS_PER_SUM:
            self._sum_rows()

    def finish(self) -> list[TripSums]:
        """A time and zone may come more than once."""
        if self._trips:
            self._sum_rows()
        return self._sums

    def _sum_rows(self) -> None:
        self._sums.append(sum_trips(concatenate(self._trips)))
        self._trips = []
        if sum(len(each.measures) for each in self._sums) > 3 * len(self._sums[0].measures):
            self._sums = [add_sums(self._sums)]
