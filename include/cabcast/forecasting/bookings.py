"""Forecasts with the bookings on hand: those that will be kept, plus those yet to be made.

The booking pace is how much of a step's demand is usually on hand at a given lead. It is learnt
from the same step of earlier days, seen from just as far ahead. This is the pickup method of hotels
and airlines, with the model's forecast as the level.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.columns import Columns
from cabcast.core.orders import Bookings, OrderBook
from cabcast.forecasting.quantiles import NORMAL_EDGES

MEAN_DECIMALS = 3  # enough that the means of very quiet zones still add up

_MEMORY_DAYS = 112
_HALF_LIFE_DAYS = 28
_OTHER_WEEKDAYS = 0.3  # their weight
_CITY_PICKUPS = 20  # the prior of a zone's booked share: this many pickups, at the city's share
_KEPT_BOOKINGS = 5  # the prior of the chance: this many bookings, all of them kept
_MOST_ELASTICITY = 0.3  # 10% more bookings than usual raise the unbooked demand by at most 3%
_GROUP_RATIO = 3  # bookings this many times the usual are a group, and predict no others
_PRESENT_DAYS = 0.1  # the weight of the bookings now on hand, for a log with no past ones


@dataclass(frozen=True)
class OnHand:
    """The bookings on hand, as arrays of one shape that add up over times and zones."""

    booked: np.ndarray
    mean: np.ndarray  # of the pickups that they will bring
    variance: np.ndarray

    def apply(self, change: Callable[[np.ndarray], np.ndarray]) -> Self:
        """`change` may pick, reshape or add up."""
        return type(self)(change(self.booked), change(self.mean), change(self.variance))

    def shift_edges(self, centre: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """From the centre and the bands of the rest, to the bands of the whole."""
        own = NORMAL_EDGES * np.sqrt(self.variance)[..., None]
        distances = np.sign(NORMAL_EDGES) * np.hypot(edges - centre[..., None], own)
        return np.maximum((centre + self.mean)[..., None] + distances, 0)


def add_up_columns(values: np.ndarray) -> np.ndarray:
    return values.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class BookingPace:
    """Rows × zones."""

    booked: np.ndarray
    chance: np.ndarray  # that a booking is kept; one column may serve all zones
    unbooked: np.ndarray  # the share of the demand that is not on hand

    @property
    def on_hand(self) -> OnHand:
        mean = self.booked * self.chance.astype(float).round(MEAN_DECIMALS)
        return OnHand(self.booked, mean, mean * (1 - self.chance))

    def find_on_hand(self, zones: np.ndarray, total: bool) -> OnHand:
        on_hand = self.select(zones).on_hand
        return on_hand.apply(add_up_columns) if total else on_hand

    def find_rest_share(self, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """The share of these daily forecasts that is yet to be booked.

        Bookings that run ahead of the usual pace raise it, the more so the less certain the day's
        level is, as in the posterior of a Poisson rate.
        """
        usual = (1 - self.unbooked) * mean
        evidence = usual * (variance - mean) / np.maximum(mean**2, 1e-9)
        elasticity = np.minimum(evidence / (1 + evidence), _MOST_ELASTICITY)
        surprise = np.log((self.on_hand.mean + 1) / (usual + 1))
        trust = np.maximum(1 - (surprise / np.log(_GROUP_RATIO)) ** 2, 0)
        return self.unbooked * np.exp(elasticity * surprise * trust)

    def select(self, zones: np.ndarray) -> "BookingPace":
        chance = self.chance[:, zones] if self.chance.shape[1] > 1 else self.chance
        return BookingPace(self.booked[:, zones], chance, self.unbooked[:, zones])

    def ignore(self, cells: np.ndarray) -> "BookingPace":
        """There the bookings are still counted, but move no forecast."""
        return BookingPace(self.booked, self.chance * ~cells, np.where(cells, 1, self.unbooked))


def find_pace(
    book: OrderBook,
    first_day: np.datetime64,
    demand: np.ndarray,
    starts: np.ndarray,
    cutoffs: np.ndarray,
    is_present: np.ndarray,
) -> BookingPace:
    """For the steps that begin at `starts`, from the bookings made before `cutoffs`, in seconds.

    `demand` is days × steps × zones, from `first_day`. Each row of `starts` has one cutoff. A row
    that `is_present` is forecast now, and knows which of its bookings are still open.
    """
    width, starts = starts.size // len(cutoffs), starts.ravel()
    cutoffs, is_present = cutoffs.repeat(width), is_present.repeat(width)
    midnight, (_, steps, zones) = int(first_day.astype("M8[s]").astype(np.int64)), demand.shape
    step, cutoffs = DAY_SECONDS // steps, np.where(is_present, book.as_of, cutoffs)
    days, phases = np.divmod((starts - midnight) // step, steps)
    ends = np.minimum((cutoffs - midnight) // DAY_SECONDS, len(demand))
    nothing = np.zeros((len(starts), zones), np.float32)
    pace = BookingPace(nothing, np.ones((len(starts), 1)), nothing + 1)

    earliest = min(cutoffs.min() - (_MEMORY_DAYS + 1) * DAY_SECONDS, starts.min())
    every = book.bookings.select(book.bookings.times >= earliest)
    own_phases = ((every.times - midnight) // step % steps).astype(np.int16)
    for [phase], of_phase in _group(phases[:, None]):
        own = _StepBookings.of(every.select(own_phases == phase), midnight, step)
        for (lead, now), places in _group(np.c_[starts - cutoffs, is_present][of_phase]):
            rows, made = of_phase[places], own.made_by(lead)
            if not len(made):
                continue
            past = np.arange(max(ends[rows].min() - _MEMORY_DAYS, 0), ends[rows].max())
            actual, weights = demand[past, phase], _weigh(days[rows], ends[rows], past)
            is_waiting = made.seconds_in >= -lead
            held, kept = made.count(is_waiting, past), made.count(is_waiting & made.is_kept, past)
            booked = made.count(made.is_open if now else is_waiting, days[rows])
            chance = _find_chance(weights, actual, held, kept)
            if now:  # Early cancellations have left the count, so the rest are likelier to be kept.
                chance = np.minimum(chance / _find_open_share(book), 1)
            is_timed = midnight + past * DAY_SECONDS >= book.first_time
            share = _find_share(weights, actual, is_timed, kept, booked * chance)
            pace.booked[rows], pace.chance[rows], pace.unbooked[rows] = booked, chance, 1 - share
    return pace


@dataclass(frozen=True)
class _StepBookings(Columns):
    """Those for one step of any day, the earliest made first."""

    days: np.ndarray
    seconds_in: np.ndarray  # from the step's start to the wanted time
    booked_in: np.ndarray  # and to the booking, which mostly lies before it
    is_open: np.ndarray
    is_kept: np.ndarray

    @classmethod
    def of(cls, bookings: Bookings, midnight: int, step: int) -> Self:
        days, seconds_in = (bookings.times - midnight) // DAY_SECONDS, bookings.times % step
        booked_in = bookings.booked_times - bookings.times + seconds_in
        columns = (days, seconds_in, booked_in, bookings.is_open, bookings.is_kept)
        return cls(bookings.zones, bookings.zone_codes, *columns).select(booked_in.argsort())

    def made_by(self, lead: int) -> Self:
        """Those that were made over so many seconds before their step began."""
        made = self.booked_in.searchsorted(-lead)
        return type(self)(self.zones, *(column[:made] for column in self.arrays.values()))

    def count(self, is_chosen: np.ndarray, days: np.ndarray) -> np.ndarray:
        """As days × zones."""
        first, zones = days.min(initial=days.max(initial=0)), len(self.zones)
        length = days.max(initial=0) + 1 - first
        is_chosen = is_chosen & (self.days >= first) & (self.days < first + length)
        cells = (self.days[is_chosen] - first) * zones + self.zone_codes[is_chosen]
        return np.bincount(cells, minlength=length * zones).reshape(-1, zones)[days - first]


def _find_open_share(book: OrderBook) -> float:
    is_open = book.bookings.is_open
    coming = np.count_nonzero(is_open | (book.bookings.times >= book.as_of))
    return (np.count_nonzero(is_open) + _KEPT_BOOKINGS) / (coming + _KEPT_BOOKINGS)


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
    """The chance that a booking is kept, pooled over zones and weekdays."""
    is_known, is_past = np.isfinite(demand), weights > 0
    held, kept = (is_past @ add_up_columns(each * is_known) for each in (held, kept))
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
    ordinary = np.minimum(expected, usual + 3 * np.sqrt(usual) + 1)  # less any group
    booked, whole = (weights * is_timed) @ (kept * is_known), (weights * is_timed) @ demand
    of_city = add_up_columns(booked + _PRESENT_DAYS * ordinary)
    of_city /= np.maximum(add_up_columns(whole + _PRESENT_DAYS * usual), 1e-9)
    return np.minimum((booked + _CITY_PICKUPS * of_city) / (whole + _CITY_PICKUPS), 1)
