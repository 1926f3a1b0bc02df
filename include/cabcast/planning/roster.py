"""The cabs of each day, shift and area: those that are needed, or a fixed fleet's best places."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cabcast.core.clock import find_weekday
from cabcast.core.errors import CabcastError
from cabcast.core.history import History
from cabcast.core.trips import CAB_HOURS
from cabcast.core.wording import option
from cabcast.forecasting.forecast import CITY
from cabcast.planning.calibration import Expected, calibrate
from cabcast.planning.covering import Shortage, Timetable
from cabcast.planning.settings import RosterSettings
from cabcast.planning.shifts import HOURS, Shifts
from cabcast.planning.sums import AreaForecaster, AreaSteps
from cabcast.store.dataset import PRIOR_TRIPS, read_cab_hours
from cabcast.store.measures import advise_on_coarse_loads, require_measure
from cabcast.store.snapshot import Snapshot

_PEAK_NOISE = 0.42  # the Gumbel scale that is most like the noise in the root of an hour's load
_HALF_LIFE_DAYS = 7  # of trip lengths. New York's are a sixth shorter in January than in autumn.


class NoDurationsError(CabcastError):
    def __init__(self, service: str, advice: str = "") -> None:
        super().__init__(
            f"The store does not know how long the latest trips of {service} took. Give their "
            f"usual length, such as {option('trip-minutes', '15')}. "
            + (advice or "Or ingest a log with drop-off times.")
        )


@dataclass(frozen=True)
class Loads:
    """`cab_hours` is the history of that measure, or None to go by the settings' trip minutes."""

    forecaster: AreaForecaster
    ahead: AreaSteps
    cab_hours: History | None
    settings: RosterSettings

    def count_cabs(self, shifts: Shifts, levels: np.ndarray) -> np.ndarray:
        """Enough for each shift's busiest hour with its probability, as days × shifts × areas."""
        whole = shifts.widen()
        peaks = whole.reduce(self._past_loads, np.maximum)
        calibration = calibrate(self._expect_peak(self.forecaster.past, whole), peaks)
        expected = self._expect_peak(self.ahead, whole)
        quantiles = [calibration.find_quantile(expected, p)[:, n] for n, p in enumerate(levels)]
        cabs = np.ceil(np.stack(quantiles, axis=1) / self._per_cab).clip(1)
        chance_of_none = np.exp(-shifts.reduce(self.ahead.mean))
        return np.where(chance_of_none >= levels[:, None], 0, cabs).astype(np.int64)

    @cached_property
    def shortages(self) -> list[Shortage]:
        """One for each area."""
        past, lengths = self.forecaster.past, self._find_lengths(self.ahead)
        before = past.expect(HOURS.reduce(past.mean * self._find_lengths(past)), HOURS)
        scales = calibrate(before, HOURS.reduce(self._past_loads)).scales
        hours = Shifts(tuple((hour, hour + 1) for hour in range(lengths.shape[1])))
        expected = self.ahead.expect(self.ahead.mean * lengths, hours)
        mean = expected.mean.clip(1e-9)
        variance = (np.resize(scales, mean.shape[1:]) * expected.deviation) ** 2 + 1e-3 * mean
        tables = (np.moveaxis(each, -1, 0) for each in (mean, variance, lengths))
        return list(map(Shortage, *tables, self._per_cab))

    def _expect_peak(self, steps: AreaSteps, shifts: Shifts) -> Expected:
        """The busiest hour's load. It is above the highest hour's mean, since any of several hours
        may turn out the busiest."""
        loads = steps.mean * self._find_lengths(steps)
        peak = (_PEAK_NOISE * shifts.reduce(np.sqrt(loads) / _PEAK_NOISE, np.logaddexp)) ** 2
        return steps.expect(np.minimum(peak, shifts.reduce(loads)), shifts)

    def _find_lengths(self, steps: AreaSteps) -> np.ndarray:
        return self._lengths[self._is_weekend(steps)]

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
        """Each area's usual trip, as known before each past day's week, and lastly now."""
        pickups, hours = (np.nansum(each[:, :24], axis=1) for each in self._past)
        minutes = self.settings.trip_minutes
        overall = minutes / 60 if minutes else hours.sum() / pickups.sum()
        usual = (hours.sum(axis=0) + PRIOR_TRIPS * overall) / (pickups.sum(axis=0) + PRIOR_TRIPS)
        days = np.arange(len(pickups))
        ages = np.r_[days - days % 7, len(days)][:, None] - days
        weights = (ages > 0) * 0.5 ** (np.abs(ages) / _HALF_LIFE_DAYS)
        return (weights @ hours + PRIOR_TRIPS * usual) / (weights @ pickups + PRIOR_TRIPS)

    @property
    def _per_cab(self) -> np.ndarray:
        return self.settings.utilisation / self._trip_hours[-1]

    @cached_property
    def _past_loads(self) -> np.ndarray:
        return self._past[1] / self._trip_hours[:-1, None]

    @cached_property
    def _lengths(self) -> np.ndarray:
        """A trip against its area's usual one, as (weekday, weekend) × steps × areas."""
        is_weekend = self._is_weekend(self.forecaster.past)
        pickups, loads = (
            np.stack([np.nansum(each[is_weekend == kind], axis=0) for kind in (0, 1)])
            for each in (self._past[0], self._past_loads)
        )
        # Weeks that were all slower than those before them say nothing of an hour.
        bias = (loads.sum(axis=(0, 1)) + PRIOR_TRIPS) / (pickups.sum(axis=(0, 1)) + PRIOR_TRIPS)
        return (loads / bias + PRIOR_TRIPS) / (pickups + PRIOR_TRIPS)


_MORE_CABS = 10
_WORST_NAMED = 3


@dataclass(frozen=True)
class Roster:
    """With a fixed fleet, the table also has `needed` and `uncovered`."""

    table: pd.DataFrame
    settings: RosterSettings
    requests: float  # in all shifts, each counted once
    gain: float = 0  # the requests that _MORE_CABS would cover

    def lay_out(self, column: str = "cabs") -> pd.DataFrame:
        """With a row for each area's name and shift, and a column for each date."""
        days = self.table["date"].unique()
        first = self.table[self.table["date"] == days[0]]
        names = first["name"].mask(first["zone"] == CITY, "All zones")
        rows = pd.MultiIndex.from_arrays([names, first["shift"]])
        grid = pd.DataFrame(self.table[column].to_numpy().reshape(len(days), -1).T, rows, days)
        return grid.iloc[pd.factorize(first["zone"])[0].argsort(kind="stable")]

    def describe_shortage(self) -> list[str]:
        """Sentences on what a fixed fleet leaves uncovered, and on what more cabs would do."""
        if self.settings.cabs is None:
            return []
        total = self.table["uncovered"].sum()
        worst = self.table[self.table["uncovered"] >= 0.5].nlargest(_WORST_NAMED, "uncovered")
        places = [
            f"{row['uncovered']:,.0f} on {row['date']:%a %-d %b} {row['shift']}"
            + f" in {row['name']}" * (row["zone"] != CITY)
            for row in worst.to_dict("records")
        ]
        return [
            f"With a fleet of {self.settings.cabs:,}, about {total:,.0f} of {self.requests:,.0f} "
            f"requests ({total / max(self.requests, 1e-9):.1%}) will find no cab.",
            *[f"The most: {'; '.join(places)}."] * bool(places),
            f"{_MORE_CABS} more cabs would cover {self.gain:,.0f} of them.",
        ]


def plan_roster(
    forecaster: AreaForecaster, days: int, cab_hours: History | None, settings: RosterSettings
) -> Roster:
    """`cab_hours` is as `read_past_hours` gives it, or None to go by the settings' trip minutes."""
    steps, shifts = forecaster.predict_ahead(days), forecaster.shifts
    loads = Loads(forecaster, steps, cab_hours, settings)
    timetable = Timetable(shifts, len(steps.days), len(forecaster.areas.ids))
    needed = _count_needed(loads, timetable).ravel()
    table = forecaster.label(forecaster.history.days[0] + steps.days)
    table = table.assign(
        pickups=shifts.reduce(steps.mean).round(1).ravel(),
        cabs=needed,
        name=np.resize(np.array(forecaster.areas.names, object), len(table)),
    )
    requests = timetable.periods.reduce(steps.mean).sum()
    if settings.cabs is None:
        return Roster(table, settings, requests)
    shortages = loads.shortages
    cabs, more = (timetable.place_fleet(shortages, settings.cabs + n) for n in (0, _MORE_CABS))
    uncovered, fewer = (timetable.expect_uncovered(shortages, each) for each in (cabs, more))
    table = table.assign(cabs=cabs.ravel(), needed=needed, uncovered=uncovered.round(2).ravel())
    return Roster(table, settings, requests, max(uncovered.sum() - fewer.sum(), 0))


def read_past_hours(snapshot: Snapshot, forecaster: AreaForecaster, measure: str) -> History:
    """The cab-hours of that measure of demand, in the forecaster's look back."""
    service, window = forecaster.history.service, forecaster.look_back
    try:
        require_measure(snapshot, service, CAB_HOURS, [window])
    except CabcastError:
        raise NoDurationsError(service, advise_on_coarse_loads(snapshot, service)) from None
    return read_cab_hours(snapshot, service, True, measure, window)


def _count_needed(loads: Loads, timetable: Timetable) -> np.ndarray:
    """Where shifts overlap, each period gets its part of a shift's risk. It never gets more cabs
    than would do for a whole shift that holds it."""
    shifts, periods, level = timetable.shifts, timetable.periods, loads.settings.service_level
    alone = loads.count_cabs(shifts, np.full(len(shifts.spans), level))
    if set(periods.spans) == set(shifts.spans):
        return alone
    holds = shifts.hold(periods)
    longest = ((holds | shifts.hold(periods, 1)) * shifts.lengths).max(axis=1)
    needs = loads.count_cabs(periods, level ** (periods.lengths / longest))
    enough = np.where(holds[..., None], alone[:, None], np.inf).min(axis=2)
    return timetable.cover_needs(np.minimum(needs, enough))
