"""The cabs of each day, shift and area: those that are needed, or a fixed fleet's best places."""

import datetime as dt
from dataclasses import dataclass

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
from cabcast.planning.sums import LOOK_BACK_DAYS, AreaForecaster, AreaSteps
from cabcast.store.dataset import PRIOR_TRIPS, read_cab_hours
from cabcast.store.measures import advise_on_coarse_loads, require_measure
from cabcast.store.snapshot import Snapshot
from cabcast.store.spans import to_seconds

_PEAK_NOISE = 0.42  # the Gumbel scale that best fits the noise in the root of an hour's load
_HALF_LIFE_DAYS = 7  # of trip lengths. New York's are a sixth shorter in January than in autumn.
_MORE_CABS = 10
_WORST_NAMED = 3


class NoDurationsError(CabcastError):
    def __init__(self, service: str, advice: str = "") -> None:
        super().__init__(
            f"The store does not know how long the latest trips of {service} took. Give their "
            f"usual length, such as {option('trip-minutes', '15')}. "
            + (advice or "Or ingest a log with drop-off times.")
        )


class Loads:
    """The work that each area's requests make, in each hour.

    A load is cab-hours divided by the area's usual trip, so that it has about the noise of a count.
    """

    def __init__(
        self, forecaster: AreaForecaster, cab_hours: History | None, settings: RosterSettings
    ) -> None:
        self.forecaster, self.past, minutes = forecaster, forecaster.past, settings.trip_minutes
        pickups = forecaster.read_past(forecaster.history)
        if cab_hours is None:
            hours = pickups * (minutes or 0) / 60
        elif not np.nansum(hours := forecaster.read_past(cab_hours)):
            raise NoDurationsError(cab_hours.service)
        pickups, hours = pickups + 0 * hours, hours + 0 * pickups  # NaN where either is unknown
        trip_hours = _average_trip_hours(pickups, hours, minutes)
        self.per_cab = settings.utilisation / trip_hours[-1]  # the load that a cab takes in an hour
        self.past_loads = hours / trip_hours[:-1, None]

        is_weekend = self._is_weekend(self.past)
        trips, loads = (
            np.stack([np.nansum(each[is_weekend == kind], axis=0) for kind in (0, 1)])
            for each in (pickups, self.past_loads)
        )
        # A trend in trip lengths would raise or lower all hours, so it is divided out.
        bias = (loads.sum(axis=(0, 1)) + PRIOR_TRIPS) / (trips.sum(axis=(0, 1)) + PRIOR_TRIPS)
        # A trip's length in usual trips, as (weekday, weekend) × steps × areas.
        self.lengths = (loads / bias + PRIOR_TRIPS) / (trips + PRIOR_TRIPS)

    def count_cabs(self, ahead: AreaSteps, shifts: Shifts, levels: np.ndarray) -> np.ndarray:
        """Enough for each shift's busiest hour with its probability, as days × shifts × areas."""
        whole = shifts.widen()
        peaks = whole.reduce(self.past_loads, np.maximum)
        calibration = calibrate(self._expect_peak(self.past, whole), peaks)
        expected = self._expect_peak(ahead, whole)
        quantiles = [calibration.find_quantile(expected, p)[:, n] for n, p in enumerate(levels)]
        cabs = np.ceil(np.stack(quantiles, axis=1) / self.per_cab).clip(1)
        chance_of_none = np.exp(-shifts.reduce(ahead.mean))
        return np.where(chance_of_none >= levels[:, None], 0, cabs).astype(np.int64)

    def list_shortages(self, ahead: AreaSteps) -> list[Shortage]:
        """One for each area."""
        past, lengths = self.past, self.lengths[self._is_weekend(ahead)]
        before = past.expect(HOURS.reduce(past.mean * self.lengths[self._is_weekend(past)]), HOURS)
        scales = calibrate(before, HOURS.reduce(self.past_loads)).scales
        hours = Shifts(tuple((hour, hour + 1) for hour in range(lengths.shape[1])))
        expected = ahead.expect(ahead.mean * lengths, hours)
        mean = expected.mean.clip(1e-9)
        variance = (np.resize(scales, mean.shape[1:]) * expected.deviation) ** 2 + 1e-3 * mean
        tables = (np.moveaxis(each, -1, 0) for each in (mean, variance, lengths))
        return list(map(Shortage, *tables, self.per_cab))

    def _expect_peak(self, steps: AreaSteps, shifts: Shifts) -> Expected:
        """The busiest hour's load: a soft maximum of the means, since any hour may be the peak."""
        loads = steps.mean * self.lengths[self._is_weekend(steps)]
        peak = (_PEAK_NOISE * shifts.reduce(np.sqrt(loads) / _PEAK_NOISE, np.logaddexp)) ** 2
        return steps.expect(np.minimum(peak, shifts.reduce(loads)), shifts)

    def _is_weekend(self, steps: AreaSteps) -> np.ndarray:
        return (find_weekday(self.forecaster.find_dates(steps)) >= 5).astype(int)


def _average_trip_hours(trips: np.ndarray, hours: np.ndarray, minutes: float | None) -> np.ndarray:
    """Each area's usual trip as it was known before each past day's week, and lastly as of now."""
    trips, hours = (np.nansum(each[:, :24], axis=1) for each in (trips, hours))
    overall = minutes / 60 if minutes else hours.sum() / trips.sum()
    usual = (hours.sum(axis=0) + PRIOR_TRIPS * overall) / (trips.sum(axis=0) + PRIOR_TRIPS)
    days = np.arange(len(trips))
    ages = np.r_[days - days % 7, len(days)][:, None] - days
    weights = (ages > 0) * 0.5 ** (np.abs(ages) / _HALF_LIFE_DAYS)
    return (weights @ hours + PRIOR_TRIPS * usual) / (weights @ trips + PRIOR_TRIPS)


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
    loads = Loads(forecaster, cab_hours, settings)
    timetable = Timetable(shifts, len(steps.days), len(forecaster.areas.ids))
    needed = _count_needed(loads, steps, timetable, settings.service_level).ravel()
    table = forecaster.label(forecaster.find_dates(steps))
    table["pickups"] = shifts.reduce(steps.mean).round(1).ravel()
    table = table.assign(cabs=needed, name=forecaster.areas.name_rows(len(table)))
    requests = timetable.periods.reduce(steps.mean).sum()
    if settings.cabs is None:
        return Roster(table, settings, requests)
    shortages = loads.list_shortages(steps)
    cabs, more = (timetable.place_fleet(shortages, settings.cabs + n) for n in (0, _MORE_CABS))
    uncovered, fewer = (timetable.expect_uncovered(shortages, each) for each in (cabs, more))
    table = table.assign(cabs=cabs.ravel(), needed=needed, uncovered=uncovered.round(2).ravel())
    return Roster(table, settings, requests, max(uncovered.sum() - fewer.sum(), 0))


def read_past_hours(snapshot: Snapshot, forecaster: AreaForecaster, measure: str) -> History:
    """The cab-hours of that measure of demand, in the forecaster's look back."""
    service = forecaster.history.service
    end = forecaster.history.days[forecaster.learn_until].item() + dt.timedelta(1)
    window = to_seconds(end - dt.timedelta(LOOK_BACK_DAYS)), to_seconds(end)
    try:
        require_measure(snapshot, service, CAB_HOURS, [window])
    except CabcastError:
        raise NoDurationsError(service, advise_on_coarse_loads(snapshot, service)) from None
    return read_cab_hours(snapshot, service, True, measure, window)


def _count_needed(loads: Loads, steps: AreaSteps, timetable: Timetable, level: float) -> np.ndarray:
    """Where shifts overlap, a shift's risk is divided among its periods by their lengths.

    A period never needs more cabs than would cover a whole shift that holds it.
    """
    shifts, periods = timetable.shifts, timetable.periods
    alone = loads.count_cabs(steps, shifts, np.full(len(shifts.spans), level))
    if set(periods.spans) == set(shifts.spans):
        return alone
    holds = shifts.hold(periods)
    longest = ((holds | shifts.hold(periods, 1)) * shifts.lengths).max(axis=1)
    needs = loads.count_cabs(steps, periods, level ** (periods.lengths / longest))
    enough = np.where(holds[..., None], alone[:, None], np.inf).min(axis=2)
    return timetable.cover_needs(np.minimum(needs, enough))
