"""Cabs that cover each shift's busiest hour, with a chosen probability."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cabcast.core.clock import find_weekday
from cabcast.core.errors import CabcastError
from cabcast.core.history import History
from cabcast.core.orders import REQUESTS
from cabcast.core.trips import CAB_HOURS, PICKUPS
from cabcast.core.wording import option
from cabcast.forecasting.forecast import CITY
from cabcast.planning.calibration import Calibration, Expected, calibrate
from cabcast.planning.settings import RosterSettings
from cabcast.planning.sums import AreaForecaster, AreaSteps
from cabcast.store.catalog import Span
from cabcast.store.history import read_history
from cabcast.store.measures import advise_on_coarse_loads, choose_demand, require_measure
from cabcast.store.snapshot import Snapshot

_PRIOR_TRIPS = 30
_PEAK_NOISE = 0.42  # the Gumbel scale that is most like the noise in the root of an hour's load


class NoDurationsError(CabcastError):
    def __init__(self, service: str, advice: str = "") -> None:
        super().__init__(
            f"The store does not know how long the latest trips of {service} took. Give their "
            f"usual length, such as {option('trip-minutes', '15')}. "
            + (advice or "Or ingest a log with drop-off times.")
        )


@dataclass(frozen=True)
class RosterPlanner:
    """`cab_hours` is the history of that measure, or None to go by the settings' trip minutes."""

    forecaster: AreaForecaster
    cab_hours: History | None
    settings: RosterSettings

    def tabulate(self, steps: AreaSteps) -> pd.DataFrame:
        forecaster = self.forecaster
        table = forecaster.label(forecaster.history.days[0] + steps.days)
        return table.assign(
            pickups=forecaster.shifts.reduce(steps.mean).round(1).ravel(),
            cabs=self.count_cabs(steps).ravel(),
            name=np.resize(np.array(forecaster.areas.names, object), len(table)),
        )

    def count_cabs(self, steps: AreaSteps) -> np.ndarray:
        """As days × shifts × areas."""
        level = self.settings.service_level
        peak = self._calibration.find_quantile(self._expect_peak(steps), level)
        cabs = np.ceil(peak * self._trip_hours / self.settings.utilisation).clip(1)
        chance_of_none = np.exp(-self.forecaster.shifts.reduce(steps.mean))
        return np.where(chance_of_none >= level, 0, cabs).astype(np.int64)

    def _expect_peak(self, steps: AreaSteps) -> Expected:
        """The busiest hour's load, in usual trips. It is above the highest hour's mean, since any
        of several hours may turn out the busiest."""
        loads = steps.mean * self._lengths[self._is_weekend(steps)]
        shifts = self.forecaster.shifts
        peak = (_PEAK_NOISE * shifts.reduce(np.sqrt(loads) / _PEAK_NOISE, np.logaddexp)) ** 2
        return steps.expect(np.minimum(peak, shifts.reduce(loads)), shifts)

    def _is_weekend(self, steps: AreaSteps) -> np.ndarray:
        return (find_weekday(self.forecaster.history.days[0] + steps.days) >= 5).astype(int)

    @cached_property
    def _past(self) -> tuple[np.ndarray, np.ndarray]:
        """Pickups and their cab-hours, both NaN where either is unknown."""
        pickups = self.forecaster.read_past(self.forecaster.history)
        if self.cab_hours is None:
            return pickups, pickups * (self.settings.trip_minutes or 0) / 60
        hours = self.forecaster.read_past(self.cab_hours)
        if not np.nansum(hours):
            raise NoDurationsError(self.cab_hours.service)
        return pickups + 0 * hours, hours + 0 * pickups

    @cached_property
    def _trip_hours(self) -> np.ndarray:
        """Of each area's usual trip."""
        pickups, hours = (np.nansum(each, axis=(0, 1)) for each in self._past)
        minutes = self.settings.trip_minutes
        overall = minutes / 60 if minutes else hours.sum() / pickups.sum()
        return (hours + _PRIOR_TRIPS * overall) / (pickups + _PRIOR_TRIPS)

    @cached_property
    def _lengths(self) -> np.ndarray:
        """A trip against its area's usual one, as (weekday, weekend) × steps × areas."""
        is_weekend = self._is_weekend(self.forecaster.past)
        pickups, hours = (
            np.stack([np.nansum(each[is_weekend == kind], axis=0) for kind in (0, 1)])
            for each in self._past
        )
        return (hours / self._trip_hours + _PRIOR_TRIPS) / (pickups + _PRIOR_TRIPS)

    @cached_property
    def _calibration(self) -> Calibration:
        peaks = self.forecaster.shifts.reduce(self._past[1] / self._trip_hours, np.maximum)
        return calibrate(self._expect_peak(self.forecaster.past), peaks)


def plan_roster(
    forecaster: AreaForecaster, days: int, cab_hours: History | None, settings: RosterSettings
) -> pd.DataFrame:
    steps = forecaster.predict_ahead(days)
    return RosterPlanner(forecaster, cab_hours, settings).tabulate(steps)


def lay_out_roster(table: pd.DataFrame) -> pd.DataFrame:
    """Cabs, with a row for each area's name and shift, and a column for each date."""
    days = table["date"].unique()
    first = table[table["date"] == days[0]]
    names = first["name"].mask(first["zone"] == CITY, "All zones")
    rows = pd.MultiIndex.from_arrays([names, first["shift"]])
    grid = pd.DataFrame(table["cabs"].to_numpy().reshape(len(days), -1).T, rows, days)
    return grid.iloc[pd.factorize(first["zone"])[0].argsort(kind="stable")]


def read_cab_hours(snapshot: Snapshot, service: str, window: Span | None = None) -> History:
    """Those that all requests would have taken. A roster needs only its forecaster's look back."""
    entry = snapshot.catalog.services[service]
    try:
        require_measure(snapshot, service, CAB_HOURS, [window] if window else entry.covered)
    except CabcastError:
        raise NoDurationsError(service, advise_on_coarse_loads(snapshot, service)) from None
    hours = read_history(snapshot, service, hourly=True, measure=CAB_HOURS, window=window)
    if choose_demand(snapshot, service) == PICKUPS:
        return hours
    served, asked = (read_history(snapshot, service, True, n, window) for n in (PICKUPS, REQUESTS))
    trips = np.nansum(served.daily + 0 * hours.daily, axis=0)
    spent = np.nansum(hours.daily + 0 * served.daily, axis=0)
    usual = (spent + _PRIOR_TRIPS * spent.sum() / max(trips.sum(), 1)) / (trips + _PRIOR_TRIPS)
    return replace(
        hours,
        daily=hours.daily + usual * (asked.daily - served.daily),
        hourly=hours.require_hourly() + usual * (asked.require_hourly() - served.require_hourly()),
    )
