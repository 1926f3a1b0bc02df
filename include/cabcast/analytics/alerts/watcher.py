"""Alert bands for one live series."""

from typing import Any, NamedTuple, Self

import numpy as np

from cabcast.analytics.alerts.bands import Band, Bands
from cabcast.analytics.alerts.spread import WARM_UP_ROWS, Tails
from cabcast.analytics.series.series import (
    FilePath,
    Moment,
    Series,
    read_observation,
    reading_state,
    save_state,
)
from cabcast.sources.holidays import list_holidays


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
        """Whether any row has had a band. Until then, the lack of an alert means nothing."""
        return bool(self.bands.errors.rows[0] > WARM_UP_ROWS)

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
        save_state(self, path)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        watcher = cls()
        with reading_state(path, "Watcher") as saved:
            if "caution" in (episodes := saved["bands"]["episodes"]):
                # Release 0.1.0 had no tails. Its half-width was five spreads, widened by caution.
                watcher.bands.tails.peaks[:] = 5 * (1 + episodes["caution"]) / Tails.margin
                saved["bands"]["tails"] = vars(watcher.bands.tails)
            _restore(watcher, saved)
        return watcher


def _restore(owner: object, saved: dict[str, Any]) -> None:
    for name, value in vars(owner).items():
        if isinstance(saved[name], dict):
            _restore(value, saved[name])
        else:
            setattr(owner, name, saved[name])
