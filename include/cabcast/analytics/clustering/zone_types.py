"""Types of zones, by the shape of their week."""

import io
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cabcast.analytics.clustering.job import check_k, find_clusters
from cabcast.analytics.clustering.seeding import Search
from cabcast.core.clock import find_weekday
from cabcast.core.errors import CabcastError
from cabcast.core.history import History
from cabcast.core.zone_ids import label_zones
from cabcast.engine import Engine

ZONE_TYPES = "zone-types"  # the kind of artifact

_RECENT_DAYS = 364
_MOST_TYPES = 6
# A zone is clustered only if the variance between zones is this many times its counting noise.
_SIGNAL_TO_NOISE = 3
# That variance is measured on zones with this many pickups for each hour or day of the week.
_ENOUGH_PICKUPS = 10
# A part of the week stands out where its share is this many times the usual one.
_STANDS_OUT = 1.05


@dataclass(frozen=True)
class ZoneTypes:
    """Types are numbered from 0, the commonest first.

    A quiet zone has too few pickups for its weekly shape to stand out from counting noise. It is
    left out of the clustering, and gets the likeliest type.
    """

    zones: tuple[str, ...]
    types: np.ndarray  # for each zone
    is_quiet: np.ndarray  # for each zone
    descriptions: tuple[str, ...]  # for each type
    profiles: np.ndarray  # types × 168 hours or 7 days, from Monday: shares of the week's pickups

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "zone": label_zones(self.zones),
                "cluster": self.types,
                "description": np.array(self.descriptions)[self.types],
                "quiet": self.is_quiet.astype(int),
            }
        )


def find_zone_types(history: History, engine: Engine, k: int | None = None) -> ZoneTypes:
    """Cluster the zones by their mean week in the last year: by hour if known, else by day."""
    shares, pickups = _find_shares(history)
    # The square root gives every hour's share the same counting noise.
    shapes = np.sqrt(shares)
    noise = (shapes.shape[1] - 1) / (4 * np.maximum(pickups, 1))
    is_busy = pickups >= min(_ENOUGH_PICKUPS * shapes.shape[1], pickups.max())
    signal = shapes[is_busy].var(axis=0).sum() - noise[is_busy].mean()
    is_clear = (pickups > 0) & (signal >= _SIGNAL_TO_NOISE * noise)
    # If no zone stands out from the noise, all are of one type.
    most = min(_MOST_TYPES, max(2, int(is_clear.sum()) // 2)) if is_clear.any() else 1
    # Two types only ever separate work from leisure, so a city with enough zones gets three.
    search = Search(k or (3 if most == _MOST_TYPES else min(2, most)), k or most)
    if is_clear.sum() < max(2, search.fewest):
        is_clear = pickups > 0
    if k is not None:
        check_k(k, shapes[is_clear], "weekly shapes among the busy zones")

    clusters, labels = find_clusters(shapes[is_clear], search, engine)
    # A quiet zone's type is the likeliest under a multinomial, with the types' sizes as the prior.
    profiles = _average_types(shares[is_clear], labels)
    likelihoods = shares * pickups[:, None] @ np.log(profiles.T + 1e-6)
    types = np.argmax(likelihoods + np.log(clusters.counts), axis=1)
    types[is_clear] = labels
    return _describe_types(history, shares, types, is_clear)


def restore_zone_types(history: History, content: bytes) -> ZoneTypes | None:
    """From `ZoneTypes.to_frame` as CSV, with no clustering. None if the zones have changed."""
    table = pd.read_csv(io.BytesIO(content), dtype={"zone": str}, keep_default_na=False)
    if tuple(table["zone"]) != history.zones:
        return None
    types, is_quiet = table["cluster"].to_numpy(), table["quiet"].to_numpy(bool)
    return _describe_types(history, _find_shares(history)[0], types, ~is_quiet)


def _describe_types(
    history: History, shares: np.ndarray, types: np.ndarray, is_clear: np.ndarray
) -> ZoneTypes:
    profiles = _average_types(shares[is_clear], types[is_clear])
    descriptions = describe_weeks(profiles, shares[is_clear].mean(axis=0))
    return ZoneTypes(history.zones, types, ~is_clear, descriptions, profiles)


def _average_types(shares: np.ndarray, types: np.ndarray) -> np.ndarray:
    return np.array([shares[types == number].mean(axis=0) for number in range(types.max() + 1)])


def _find_shares(history: History) -> tuple[np.ndarray, np.ndarray]:
    """Each zone's mean week by hour or by day, as shares, and its pickups in the last year."""
    weekdays = find_weekday(history.days)
    for counts in (history.hourly, history.daily[:, None]):
        if counts is None:
            continue
        days = np.flatnonzero([not np.isnan(day).all() for day in counts])
        days = days[days > days.max(initial=0) - _RECENT_DAYS]
        by_weekday = [counts[days[weekdays[days] == weekday]] for weekday in range(7)]
        if all(map(len, by_weekday)):
            break
    else:
        raise CabcastError(
            f"Zone types need every day of the week, and {history.service} lacks one. "
            "Ingest at least seven whole days in a row."
        )
    sums = np.concatenate([np.nansum(day, axis=0, dtype=float) for day in by_weekday]).T
    if not sums.any():
        raise CabcastError(f"{history.service} has no pickups in its last year, so no zone types.")
    week = sums / np.concatenate([(~np.isnan(day)).sum(axis=0) for day in by_weekday]).T.clip(1)
    return week / np.maximum(week.sum(axis=1, keepdims=True), 1e-12), sums.sum(axis=1)


def _mark_hours(days: Iterable[int], start: int, end: int) -> np.ndarray:
    return np.isin(np.arange(168), [(24 * d + h) % 168 for d in days for h in range(start, end)])


# A night runs past midnight, and belongs to the day on which it starts.
_HOURLY_PARTS = {
    "weekday mornings": _mark_hours(range(5), 5, 10),
    "weekday middays": _mark_hours(range(5), 10, 16),
    "weekday evenings": _mark_hours(range(5), 16, 22),
    "weekday nights": _mark_hours([6, 0, 1, 2, 3], 22, 29),
    "weekend days": _mark_hours([5, 6], 5, 16),
    "weekend evenings": _mark_hours([5, 6], 16, 22),
    "weekend nights": _mark_hours([4, 5], 22, 29),
}
_DAILY_PARTS = {
    "weekdays": np.isin(np.arange(7), range(5)),
    "weekends": np.isin(np.arange(7), [5, 6]),
    "Fridays and Saturdays": np.isin(np.arange(7), [4, 5]),
    "Sundays and Mondays": np.isin(np.arange(7), [6, 0]),
}


def describe_weeks(profiles: np.ndarray, usual: np.ndarray) -> tuple[str, ...]:
    """For each row of shares, the part of the week with its peak.

    If it stands out most from `usual` in another part, that is named second. Rows that would
    share a name are told apart by how much they stand out.
    """
    parts = _HOURLY_PARTS if len(usual) == 168 else _DAILY_PARTS
    masks = np.array(list(parts.values()))
    shares, usual_shares = profiles @ masks.T, np.maximum(masks @ usual, 1e-9)
    # After the arcsine transform, a gain counts the same in a large part as in a small one.
    gains = np.arcsin(np.sqrt(shares.clip(0, 1))) - np.arcsin(np.sqrt(usual_shares.clip(0, 1)))
    best = gains.argmax(axis=1)
    ratios = (shares / usual_shares)[np.arange(len(best)), best]
    has_peak = masks.T[profiles.argmax(axis=1)]
    peaks = np.where(has_peak, gains, -np.inf).argmax(axis=1)
    words = list(parts)
    names = [
        words[peak] + ("" if part == peak else f", with more on {words[part]} than most")
        for peak, part in zip(peaks, best, strict=True)
    ]
    if ratios.min() < _STANDS_OUT:
        names[ratios.argmin()] = "an average week"
    uses = Counter(names)
    return tuple(
        name if uses[name] == 1 else f"{name} ({ratio - 1:+.0%})"
        for name, ratio in zip(names, ratios, strict=True)
    )
