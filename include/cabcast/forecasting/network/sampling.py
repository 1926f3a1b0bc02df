"""The rows that training learns from, and those that it keeps back.

A row is a zone-day seen from some days before. Each day of a zone gives `LEADS_PER_DAY` of them.
"""

import math

import numpy as np

from cabcast.forecasting.features.timeline import Rows, Timeline

GROUP_ZONES = 16
LEADS_PER_DAY = 6
MOST_GROUPS = 20_000  # more rows than these add time, and nothing that a small network can hold
LONGEST_LEAD = 364
_WARM_UP_DAYS = 7  # known days up to the first origin
_HELD_OUT_EVERY_WEEKS = 7
_MOST_HELD_OUT_ZONES = 100


def draw_rows(
    timeline: Timeline, share: float, rng: np.random.Generator, with_held_out: bool = True
) -> Rows:
    """A random share of the rows, with short leads and busy zones the more likely."""
    known = timeline.known_days
    days = known[_WARM_UP_DAYS:]
    if not with_held_out:
        days = np.setdiff1d(days, _list_held_out_days(timeline))
    width = min(GROUP_ZONES, timeline.city)
    groups = len(days) * LEADS_PER_DAY * math.ceil(timeline.city / width)
    days = rng.choice(days, math.ceil(share * min(groups, MOST_GROUPS)))
    longest = np.minimum(days - known[_WARM_UP_DAYS - 1], min(LONGEST_LEAD, len(known) // 2))
    leads = ((longest + 1) ** (rng.random(len(days)) ** 1.5)).astype(int)
    zones = rng.choice(timeline.city, (len(days), width), p=weigh_zones(timeline))
    return Rows(timeline.find_origins(days - leads), days, zones)


def list_held_out_rows(timeline: Timeline, lead: int) -> Rows:
    """A group for each held-out day that can be seen from so far, all with the same zones."""
    days = _list_held_out_days(timeline)
    days = days[days - lead >= timeline.known_days[_WARM_UP_DAYS - 1]]
    by_size = np.argsort(-weigh_zones(timeline), kind="stable")
    zones = by_size[:: math.ceil(len(by_size) / _MOST_HELD_OUT_ZONES)]
    return Rows(timeline.find_origins(days - lead), days, np.tile(zones, (len(days), 1)))


def weigh_zones(timeline: Timeline) -> np.ndarray:
    """The chance that each zone is drawn."""
    weights = np.exp(0.4 * np.nanmean(timeline.levels.actual[:, :-1], axis=0, dtype=float))
    return weights / weights.sum()


def _list_held_out_days(timeline: Timeline) -> np.ndarray:
    return choose_held_out(timeline.known_days[_WARM_UP_DAYS:])


def choose_held_out(days: np.ndarray) -> np.ndarray:
    """Whole weeks, spread over the seasons, the last week among them. Of one week, half."""
    weeks_back = np.arange(len(days))[::-1] // min(7, math.ceil(len(days) / 2))
    return days[weeks_back % _HELD_OUT_EVERY_WEEKS == 0]
