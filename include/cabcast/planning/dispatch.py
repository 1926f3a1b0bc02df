"""From the nowcast and a file of cabs to a table of moves."""

import datetime as dt
import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.history import History
from cabcast.core.zone_ids import label_zones
from cabcast.forecasting.intraday.registry import IntradayPredictor
from cabcast.planning.cabs import CabRows
from cabcast.planning.rebalancing import OUTLOOK_STEPS, Fleet, rebalance
from cabcast.planning.roads import STEP_SECONDS, Roads, count_steps
from cabcast.tables.text import list_columns

log = logging.getLogger(__name__)

PAST_STEPS = 12  # whose trips may still be under way
_USUAL_DAYS = 28
_OUTLOOK_SECONDS = OUTLOOK_STEPS * STEP_SECONDS
LONGEST_WAIT_SECONDS = DAY_SECONDS - _OUTLOOK_SECONDS  # a nowcast reaches a day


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


def expect_pickups(predictor: IntradayPredictor, clock: dt.datetime) -> tuple[PickupRates, int]:
    """The latest pickups and the nowcast, and the time to plan for: the clock's, if it reaches."""
    demand, step = predictor.demand, predictor.demand.step_seconds
    end = demand.find_times(np.array(len(demand.pickups)))
    wait = max(int((clock - end.item()).total_seconds()), 0)
    known = f"The demand is complete up to {end.item():%Y-%m-%d %H:%M}"
    if wait > LONGEST_WAIT_SECONDS:
        log.warning("%s. That is too long ago to plan for now, so these moves are for then.", known)
        wait = 0
    else:
        log.info("%s, %d minutes ago", known, wait // 60)
    past = demand.pickups[-(PAST_STEPS * STEP_SECONDS // step) :]
    coming = predictor.predict(math.ceil((wait + _OUTLOOK_SECONDS) / step)).booked_mean[0]
    pickups = np.vstack([past, coming])
    rates = PickupRates(-len(past) * step, step, predictor.history.zones, pickups)
    return rates, wait


def count_usual_pickups(history: History, zones: Sequence[str]) -> np.ndarray:
    """In the last four weeks that are known."""
    usual = np.nansum(history.daily[history.is_known][-_USUAL_DAYS:], axis=0)
    return pd.Series(usual, list(history.zones)).reindex(list(zones), fill_value=0).to_numpy()


def plan_moves(
    roads: Roads, cabs: CabRows, rates: PickupRates, now: int, names: Mapping[str, str]
) -> pd.DataFrame:
    """Where the file does not tell which cabs are about to come free, the latest pickups do."""
    places = roads.find(cabs.zones)
    is_cut_off = np.isfinite(roads.minutes[places]).sum(axis=1) <= 1
    if len(roads.zones) > 1 and is_cut_off.any():
        listed = list_columns(list(dict.fromkeys(cabs.zones[is_cut_off])))
        log.warning(
            "No trip or shape shows a way out of these zones, so their cabs stay: %s", listed
        )

    pickups = rates.resample(roads, now - PAST_STEPS * STEP_SECONDS, PAST_STEPS + OUTLOOK_STEPS)
    past, coming = pickups[:PAST_STEPS], pickups[PAST_STEPS:]
    minutes = np.zeros(len(places)) if cabs.free_in_minutes is None else cabs.free_in_minutes
    free = np.zeros((count_steps(minutes).max(initial=1) + 1, len(roads.zones)), np.int64)
    np.add.at(free, (count_steps(minutes) * (minutes > 0), places), cabs.cabs)
    arriving = free[1:]
    if cabs.free_in_minutes is None:
        arriving = roads.deliver(np.vstack([past, 0 * coming]))[PAST_STEPS:]

    moves = rebalance(roads, Fleet(free[0], arriving), coming)
    origins, destinations = np.nonzero(moves)
    labels = label_zones(roads.zones)
    called = pd.Index([names.get(zone, zone) for zone in roads.zones], dtype="str")
    return pd.DataFrame(
        {
            "from_zone": labels[origins],
            "to_zone": labels[destinations],
            "cabs": moves[origins, destinations],
            "minutes": roads.minutes[origins, destinations].round(1),
            "from_name": called.take(origins),
            "to_name": called.take(destinations),
        }
    )
