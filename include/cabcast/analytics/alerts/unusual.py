"""Tables of unusual episodes: those of one series, and the latest in every zone."""

import numpy as np
import pandas as pd

from cabcast.analytics.alerts.bands import Band, Bands
from cabcast.analytics.alerts.spread import UNJUDGED_ROWS
from cabcast.core.history import History

LEARNING_DAYS = 56
FEWEST_MISSED = 20  # by chance, a span that usually holds this many pickups is never empty


def list_episodes(
    times: np.ndarray, values: np.ndarray, band: Band, is_open: np.ndarray, first_row: int = 0
) -> pd.DataFrame:
    """Each episode's lane, first and last breach, and its row that lies furthest out of the band.

    `values` and `band` are rows × lanes, earliest first, and `is_open` tells the lanes whose last
    episode has not ended. Only a breach from `first_row` on can be a peak, or list its episode.
    """
    lanes, rows = np.nonzero(((values < band.lo) | (values > band.hi)).T)
    cells = rows, lanes
    beyond = np.maximum(band.lo[cells] - values[cells], values[cells] - band.hi[cells])
    breaches = pd.DataFrame({"row": rows, "beyond": beyond * (rows >= first_row)})
    episodes = breaches.groupby(band.alert[cells].cumsum())
    worst = episodes["beyond"].idxmax().to_numpy(int)
    peak = rows[worst], lanes[worst]
    is_last = np.diff(lanes[worst], append=-1) != 0
    return pd.DataFrame(
        {
            "lane": lanes[worst],
            "start": times[episodes["row"].first().to_numpy(int)],
            "end": times[episodes["row"].last().to_numpy(int)],
            "peak": times[rows[worst]],
            "value": values[peak],
            "baseline": band.baseline[peak],
            "lo": band.lo[peak],
            "hi": band.hi[peak],
            "is_open": is_last & is_open[lanes[worst]],
        }
    )[rows[worst] >= first_row]


def is_long_enough(history: History) -> bool:
    """Whether any of the history's rows can have a band."""
    return len(history.known_days) * _split_days(history).shape[1] > UNJUDGED_ROWS


def find_latest_episodes(history: History, days: int = 14) -> pd.DataFrame:
    """The episodes that reach into the `days` up to the history's last known one, newest first.

    They are found by the hour, or by the day where the history has no hours. The columns are
    `zone`, `start`, `end`, `peak` (within those days), the `value`, `baseline`, `lo` and `hi` at
    the peak, `is_open` and `is_silent`. A zone that is still at zero has one silent episode, from
    its first zero to the last row, with its earlier mean as the baseline and no band.
    """
    counts = _split_days(history)
    seen = np.flatnonzero(history.is_known)[-(LEARNING_DAYS + days) :]
    steps = counts.shape[1]
    times = (history.days[seen, None] + np.arange(steps).astype("m8[h]")).ravel().astype("M8[s]")
    values = counts[seen].reshape(len(times), len(history.zones)).astype(float)
    holiday = np.isin(history.days[seen], history.holidays.dates).repeat(steps)
    bands = Bands(len(history.zones))
    band = bands.observe_all(times.view(np.int64), values, holiday)

    first_row = steps * np.count_nonzero(seen <= seen.max(initial=0) - days)
    episodes = list_episodes(times, values, band, bands.episodes.is_open, int(first_row))
    episodes["is_silent"] = False
    if len(silences := list_silences(times, values)):
        # A silence replaces the episodes that peak within it.
        since = silences.set_index("lane")["start"].reindex(episodes["lane"]).to_numpy()
        episodes = pd.concat([episodes[~(episodes["peak"] >= since)], silences])
    episodes.insert(0, "zone", np.array(history.zones, object)[episodes.pop("lane")])
    return episodes.sort_values("start", ascending=False, kind="stable", ignore_index=True)


def _split_days(history: History) -> np.ndarray:
    return history.daily[:, None] if history.hourly is None else history.hourly


def list_silences(times: np.ndarray, counts: np.ndarray) -> pd.DataFrame:
    """An episode for each lane that ends in a run of zeros over twice as long as any before it.

    A band cannot show these, since it learns the zeros within days.
    """
    rows = []
    for lane, values in enumerate(counts.T):
        known = np.flatnonzero(~np.isnan(values))
        busy = np.flatnonzero(values[known])
        if not len(busy):
            continue
        *earlier, run = np.diff(busy, prepend=-1, append=len(known)) - 1
        mean = values[known[: busy[-1] + 1]].mean()
        # A mean of few pickups is uncertain, so no more count as missed than were ever seen.
        missed = min(run * mean, values[known].sum())
        if run > 2 * max(earlier) and missed >= FEWEST_MISSED:
            rows.append((lane, times[known[-run]], times[-1], times[-1], mean))
    silences = pd.DataFrame(rows, columns=["lane", "start", "end", "peak", "baseline"])
    return silences.assign(value=0.0, is_open=True, is_silent=True)
