"""Words for the shape of a week. A week starts on Monday, and has 168 hours or 7 days."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

# A part of the week stands out where its share is this many times the usual one.
_STANDS_OUT = 1.05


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
    # On the scale of the arcsine, a gain counts the same in a large part as in a small one.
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
