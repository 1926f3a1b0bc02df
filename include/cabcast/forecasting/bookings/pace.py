"""The booking pace: how much of a step's demand is usually on hand at a given lead.

It is learnt from the same step of the days before each forecast, seen from just as far ahead. This
is the pickup method of hotels and airlines, with the model's forecast as the level.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.orders import OrderBook
from cabcast.forecasting.bookings.on_hand import OnHand

_MEMORY_DAYS = 112
_HALF_LIFE_DAYS = 28
_OTHER_WEEKDAYS = 0.3  # their weight
_CITY_PICKUPS = 20  # at the city's share, added to each zone's
_KEPT_BOOKINGS = 5  # added to those whose fate is known
_PRESENT_DAYS = 0.1  # the weight of the bookings on hand themselves, which count if no past does


@dataclass(frozen=True)
class Pace:
    """Rows × zones."""

    booked: np.ndarray
    chance: np.ndarray  # that a booking is kept; one column for all zones
    unbooked: np.ndarray  # the share of the demand that is not on hand

    @property
    def on_hand(self) -> OnHand:
        return OnHand.of(self.booked, self.chance)

    def select(self, zones: np.ndarray) -> "Pace":
        return Pace(self.booked[:, zones], self.chance, self.unbooked[:, zones])


def find_pace(
    book: OrderBook,
    first_day: np.datetime64,
    demand: np.ndarray,
    starts: np.ndarray,
    cutoffs: np.ndarray,
    is_present: np.ndarray,
) -> Pace:
    """For the steps that begin at `starts`, from the bookings made before `cutoffs`, in seconds.

    `demand` is days × steps × zones, from `first_day`. A row that `is_present` is forecast now: it
    has the bookings that are still open. Any other knows nothing of what became of its bookings.
    """
    origin, zones = int(first_day.astype("M8[s]").astype(np.int64)), demand.shape[2]
    step, bookings = DAY_SECONDS // demand.shape[1], book.bookings
    cutoffs = np.where(is_present, book.as_of, cutoffs)
    days, phases = np.divmod((bookings.times - origin) // step, demand.shape[1])
    into_step = (bookings.times - origin) % step
    notices = bookings.times - into_step - bookings.booked_times
    is_coming = bookings.is_open | (bookings.times >= book.as_of)
    open_share = (bookings.is_open.sum() + _KEPT_BOOKINGS) / (is_coming.sum() + _KEPT_BOOKINGS)

    def count(chosen: np.ndarray, among: np.ndarray) -> np.ndarray:
        """The chosen bookings on each of these ascending days, by zone."""
        chosen = chosen[np.isin(days[chosen], among)]
        cells = among.searchsorted(days[chosen]) * zones + bookings.zone_codes[chosen]
        return np.bincount(cells, minlength=len(among) * zones).reshape(-1, zones)

    pace = Pace(
        np.zeros((len(starts), zones), np.float32),
        np.ones((len(starts), 1), np.float32),
        np.ones((len(starts), zones), np.float32),
    )
    asked_days, asked_phases = np.divmod((starts - origin) // step, demand.shape[1])
    for phase, of_phase in _group(asked_phases):
        own = np.flatnonzero(phases == phase)
        own = own[np.argsort(-notices[own], kind="stable")]
        for (lead, now), places in _group(np.c_[starts - cutoffs, is_present][of_phase]):
            rows, made = of_phase[places], own[: np.searchsorted(-notices[own], -lead)]
            if not len(made):
                continue
            waiting = made[into_step[made] >= -lead]
            targets, inverse = np.unique(asked_days[rows], return_inverse=True)
            booked = count(made[bookings.is_open[made]] if now else waiting, targets)[inverse]

            ends = np.minimum((cutoffs[rows] - origin) // DAY_SECONDS, len(demand))
            past = np.arange(max(ends.min() - _MEMORY_DAYS, 0), ends.max())
            weights = _weigh(asked_days[rows], ends, past)
            is_timed = origin + past * DAY_SECONDS >= book.first_time
            held, kept = count(waiting, past), count(waiting[bookings.is_kept[waiting]], past)
            chance = _find_chance(weights, demand[past, phase], held, kept)
            # Those that were cancelled early are gone already, so the others are the likelier.
            pace.chance[rows] = chance = np.minimum(chance / (open_share if now else 1), 1)
            share = _find_share(weights, demand[past, phase], is_timed, kept, booked * chance)
            pace.booked[rows], pace.unbooked[rows] = booked, 1 - share
    return pace


def _group(keys: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each distinct key, with its places."""
    distinct, inverse, sizes = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    places = np.split(np.argsort(inverse.ravel(), kind="stable"), sizes.cumsum()[:-1])
    return zip(distinct, places, strict=True)


def _weigh(days: np.ndarray, ends: np.ndarray, past: np.ndarray) -> np.ndarray:
    """Rows × past days."""
    ages = ends[:, None] - past
    weights = ((ages > 0) & (ages <= _MEMORY_DAYS)) * 0.5 ** (np.abs(ages) / _HALF_LIFE_DAYS)
    return weights * np.where((days[:, None] - past) % 7, _OTHER_WEEKDAYS, 1)


def _find_chance(
    weights: np.ndarray, demand: np.ndarray, held: np.ndarray, kept: np.ndarray
) -> np.ndarray:
    """Weekdays differ too little in this to be told apart."""
    is_known, is_past = np.isfinite(demand), weights > 0
    held, kept = (is_past @ (each * is_known).sum(axis=1, keepdims=True) for each in (held, kept))
    return (kept + _KEPT_BOOKINGS) / (held + _KEPT_BOOKINGS)


def _find_share(
    weights: np.ndarray,
    demand: np.ndarray,
    is_timed: np.ndarray,
    kept: np.ndarray,
    expected: np.ndarray,
) -> np.ndarray:
    """The share of each zone's demand that is on hand. `is_timed` days have booking times."""
    is_known, demand = np.isfinite(demand), np.nan_to_num(demand)
    usual = weights @ demand / np.maximum(weights @ is_known, 1e-9)
    ordinary = np.minimum(expected, usual + 3 * np.sqrt(usual) + 1)  # A group comes on top.
    booked, whole = (weights * is_timed) @ (kept * is_known), (weights * is_timed) @ demand
    of_city = (booked + _PRESENT_DAYS * ordinary).sum(axis=1, keepdims=True) / np.maximum(
        (whole + _PRESENT_DAYS * usual).sum(axis=1, keepdims=True), 1e-9
    )
    return np.minimum((booked + _CITY_PICKUPS * of_city) / (whole + _CITY_PICKUPS), 1)
