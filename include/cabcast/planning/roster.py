"""The cabs of each day, shift and area: those that are needed, or a fixed fleet's best places."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cabcast.core.errors import CabcastError
from cabcast.core.history import History
from cabcast.core.trips import CAB_HOURS
from cabcast.forecasting.forecast import CITY
from cabcast.planning.covering import Timetable
from cabcast.planning.loads import Loads, NoDurationsError
from cabcast.planning.settings import RosterSettings
from cabcast.planning.sums import AreaForecaster
from cabcast.store.cab_hours import read_cab_hours
from cabcast.store.measures import advise_on_coarse_loads, require_measure
from cabcast.store.snapshot import Snapshot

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
