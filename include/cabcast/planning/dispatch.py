"""From the nowcast and a file of cabs to a table of moves."""

import datetime as dt
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.errors import CabcastError
from cabcast.core.history import History
from cabcast.core.wording import option
from cabcast.core.zone_ids import label_zones
from cabcast.forecasting.intraday.registry import IntradayPredictor
from cabcast.planning.cabs import CabRows
from cabcast.planning.rebalancing import OUTLOOK_STEPS, rebalance
from cabcast.planning.roads import STEP_SECONDS, Roads, count_steps, measure_km
from cabcast.tables.text import list_columns

PAST_STEPS = 12  # whose trips may still be under way
_USUAL_DAYS = 28
_FEWEST_DAYS = 14  # of fine steps before a past time that is planned for
_OUTLOOK_SECONDS = OUTLOOK_STEPS * STEP_SECONDS
LONGEST_WAIT_SECONDS = DAY_SECONDS - _OUTLOOK_SECONDS  # a nowcast reaches a day
_STALE_SECONDS = 7200  # with older demand, the nowcast adds little to the day's forecast
_FARTHEST_KM = 1e5  # of a cab with no position, which goes last


@dataclass(frozen=True)
class MovePlan:
    table: pd.DataFrame
    time: dt.datetime
    idle: int
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class PickupRates:
    """Pickups as steps × zones, known or expected, in steps of any length."""

    start: int  # in seconds
    step_seconds: int
    zones: tuple[str, ...]
    pickups: np.ndarray

    def resample(self, roads: Roads, start: int, steps: int) -> np.ndarray:
        """In the planner's steps from `start`, and in the roads' zones."""
        edges = (start - self.start + STEP_SECONDS * np.arange(steps + 1)) / self.step_seconds
        # How much of each own step lies before each edge.
        before = (edges[:, None] - np.arange(len(self.pickups))).clip(0, 1)
        pickups = np.zeros((steps, len(roads.zones)))
        pickups[:, roads.find(self.zones)] = np.diff(before, axis=0) @ np.nan_to_num(self.pickups)
        return pickups


def choose_time(
    end: dt.datetime, at: dt.datetime | None, now: dt.datetime
) -> tuple[dt.datetime, list[str]]:
    """The minute to plan for, with any warning. The demand is complete up to `end`."""
    time = (at or now).replace(second=0, microsecond=0)
    known, age = f"The demand is complete up to {end:%Y-%m-%d %H:%M}", (time - end).total_seconds()
    if age > LONGEST_WAIT_SECONDS and at:
        raise CabcastError(
            f"{known}, and moves reach {LONGEST_WAIT_SECONDS // 3600} hours past that. Ingest "
            f"newer trips, or give {option('at')} an earlier time."
        )
    if age > LONGEST_WAIT_SECONDS:
        return end, [f"{known}. That is too long ago to plan for now, so these moves are for then."]
    stale = f"{known}, {age // 3600:.0f} hours earlier, so the moves miss what has happened since."
    return time, [stale] if age >= _STALE_SECONDS else []


def expect_pickups(predictor: IntradayPredictor, time: dt.datetime) -> PickupRates:
    """The pickups before that time and the nowcast after it, with the time as second 0."""
    demand, step = predictor.demand, predictor.demand.step_seconds
    origin = demand.find_step(np.datetime64(time, "s"))
    if origin < len(demand.pickups):
        if time.date() < (earliest := demand.first_day + dt.timedelta(_FEWEST_DAYS)):
            raise CabcastError(
                f"Moves start from the latest weeks of demand. Give {option('at')} a time from "
                f"{earliest} on."
            )
        history = predictor.history.until(time.date() - dt.timedelta(1))
        book = history.order_book and replace(history.order_book, is_current=False)
        demand = demand.until(origin)
        predictor = replace(predictor, history=replace(history, order_book=book), demand=demand)
    wait = int((np.datetime64(time, "s") - demand.end).astype(int))
    past = demand.pickups[-(PAST_STEPS * STEP_SECONDS // step) :]
    coming = predictor.predict(math.ceil((wait + _OUTLOOK_SECONDS) / step)).booked_mean[0]
    start = -len(past) * step - wait
    return PickupRates(start, step, predictor.history.zones, np.vstack([past, coming]))


def count_usual_pickups(history: History, zones: Sequence[str]) -> np.ndarray:
    """In the last four weeks that are known."""
    usual = np.nansum(history.daily[history.is_known][-_USUAL_DAYS:], axis=0)
    return pd.Series(usual, list(history.zones)).reindex(list(zones), fill_value=0).to_numpy()


def warn_of_cut_off(roads: Roads, cabs: CabRows) -> list[str]:
    is_cut_off = np.isfinite(roads.minutes[roads.find(cabs.zones)]).sum(axis=1) <= 1
    if len(roads.zones) == 1 or not is_cut_off.any():
        return []
    listed = list_columns(list(dict.fromkeys(cabs.zones[is_cut_off])))
    return [f"No trip or shape shows a way out of these zones, so their cabs stay: {listed}"]


def plan_moves(
    roads: Roads, cabs: CabRows, rates: PickupRates, names: Mapping[str, str]
) -> pd.DataFrame:
    """A row for each pair of zones or, where the cabs have ids, for each cab that should move."""
    moves = _choose_moves(roads, cabs, rates)
    origins, destinations = np.nonzero(moves)
    counts = moves[origins, destinations]
    if cabs.ids is not None:
        origins, destinations = origins.repeat(counts), destinations.repeat(counts)
        counts = np.ones_like(origins)
    labels = label_zones(roads.zones)
    called = pd.Index([names.get(zone, zone) for zone in roads.zones], dtype="str")
    table = pd.DataFrame(
        {
            "from_zone": labels[origins],
            "to_zone": labels[destinations],
            "cabs": counts,
            "minutes": roads.minutes[origins, destinations].round(1),
            "from_name": called.take(origins),
            "to_name": called.take(destinations),
        }
    )
    if cabs.ids is None:
        return table
    chosen = cabs.ids[_choose_cabs(roads, cabs, origins, destinations)]
    return table.assign(cab_id=pd.array(chosen, dtype="str"))


def _choose_moves(roads: Roads, cabs: CabRows, rates: PickupRates) -> np.ndarray:
    """If the file does not say which cabs will come free, the latest pickups give an estimate."""
    places = roads.find(cabs.zones)
    pickups = rates.resample(roads, -PAST_STEPS * STEP_SECONDS, PAST_STEPS + OUTLOOK_STEPS)
    past, coming = pickups[:PAST_STEPS], pickups[PAST_STEPS:]
    if cabs.free_in_minutes is None:
        free = roads.deliver(np.vstack([past, 0 * coming]))[PAST_STEPS - 1 :]
        free[0] = np.bincount(places, cabs.cabs, len(roads.zones))
    else:
        steps = count_steps(cabs.free_in_minutes) * (cabs.free_in_minutes > 0)
        free = np.zeros((steps.max(initial=0) + 1, len(roads.zones)))
        np.add.at(free, (steps, places), cabs.cabs)
    return rebalance(roads, free, coming)


def _choose_cabs(
    roads: Roads, cabs: CabRows, origins: np.ndarray, destinations: np.ndarray
) -> np.ndarray:
    """A row of `cabs` for each move: by the least total distance, or else in the file's order."""
    chosen, places = np.empty(len(origins), int), roads.find(cabs.zones)
    for zone in np.unique(origins):
        moves = np.flatnonzero(origins == zone)
        rows = np.flatnonzero((places == zone) & cabs.is_idle)
        if cabs.points is not None and roads.centres is not None:
            km = measure_km(roads.centres[destinations[moves]], cabs.points[rows])
            rows = rows[linear_sum_assignment(np.nan_to_num(km, nan=_FARTHEST_KM))[1]]
        chosen[moves] = rows[: len(moves)]
    return chosen
