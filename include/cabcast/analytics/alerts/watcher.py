"""Alert bands for one live series."""

from typing import NamedTuple, Self

import numpy as np

from cabcast.analytics.alerts.bands import Band, Bands
from cabcast.analytics.alerts.spread import SETTLING_ROWS, Tails
from cabcast.analytics.series.series import (
    FilePath,
    Moment,
    Series,
    read_observation,
    reading_state,
    restore,
    save_state,
)
from cabcast.core.serialization import Arrays
from cabcast.sources.holidays import list_holidays

# The names in a saved file, by the part of the watcher that holds them.
_PARTS = {
    "bands": "method mean level lowest highest is_whole",
    "bands.season": (
        "day rows phase sums counts any_day by_kind by_weekday profiles errors usual slopes"
    ),
    "bands.network": "prototypes wins stretch winner lanes",
    "bands.departures": "rows variance",
    "bands.errors": "rows variance",
    "bands.mismatches": "rows variance",
    "bands.tails": "peaks pending",
    "bands.drift": "carried spread.rows spread.variance",
    "bands.hours": "rows squares",
    "bands.pace": "last step",
    "bands.episodes": "is_open calm_rows last_stir",
}
_SAVED = {"holidays": "holidays"} | {
    f"{part}.{name}": f"{part}.{name}" for part, names in _PARTS.items() for name in names.split()
}


class AlertRow(NamedTuple):
    time: np.datetime64
    value: float
    baseline: float
    lo: float
    hi: float
    alert: int


class Watcher:
    """Takes one observation at a time. Its time and memory per row do not grow with the history.

    `holidays` is a region such as "US-NY", or an array of dates; the band is wider on those days.
    """

    def __init__(self, method: str = "combined", holidays: str | np.ndarray | None = None) -> None:
        dates = list_holidays(holidays).dates if isinstance(holidays, str) else holidays
        self.holidays = np.array([] if dates is None else dates, "datetime64[D]")
        self.bands = Bands(1, method)

    @property
    def has_judged(self) -> bool:
        """Whether any row has had a band. Until then, no alert is no all-clear."""
        return bool(self.bands.errors.rows[0] > SETTLING_ROWS)

    def observe(self, time: Moment, value: float | None) -> AlertRow:
        """The band that earlier rows give this one, and whether it opens an episode."""
        moment, number = read_observation(time, value)
        if np.isnat(moment):
            return AlertRow(moment, number, np.nan, np.nan, np.nan, 0)
        holiday = moment.astype("datetime64[D]") in self.holidays
        band = self.bands.observe(int(moment.astype(np.int64)), np.array([number]), holiday)
        baseline, lo, hi, alert = (column.item() for column in band)
        return AlertRow(moment, number, baseline, lo, hi, int(alert))

    def observe_series(self, series: Series) -> Band:
        """`observe` for each row of a series that is in order. The band is rows × 1."""
        holiday = np.isin(series.times.astype("datetime64[D]"), self.holidays)
        return self.bands.observe_all(series.seconds, series.values[:, None], holiday)

    def save(self, path: FilePath) -> None:
        save_state(self, _SAVED, path)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        watcher = cls()
        with reading_state(path, "Watcher") as arrays:
            restore(watcher, _SAVED, _migrate(arrays))
        return watcher


def _migrate(arrays: Arrays) -> Arrays:
    """Release 0.1.0 kept no tails. They start at its band: five spreads, widened by caution."""
    if "bands.episodes.caution" not in arrays:
        return arrays
    tails = Tails(1)
    tails.start_at(5 * (1 + arrays["bands.episodes.caution"]))
    return arrays | {"bands.tails.peaks": tails.peaks, "bands.tails.pending": tails.pending}
