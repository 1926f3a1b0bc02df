"""Tables of unusual episodes: those of one series, and the latest in every zone."""

import numpy as np
import pandas as pd

from cabcast.analytics.alerts.bands import Band, Bands
from cabcast.core.history import History

LEARNING_DAYS = 56


def list_episodes(times: np.ndarray, values: np.ndarray, band: Band) -> pd.DataFrame:
    """Each episode's lane, first and last breach, and its row that lies furthest out of the band.

    `values` and `band` are rows × lanes, earliest first.
    """
    beyond = np.maximum(band.lo - values, values - band.hi)
    lanes, rows = np.nonzero(beyond.T > 0)
    breaches = pd.DataFrame({"row": rows, "beyond": beyond[rows, lanes]})
    episodes = breaches.groupby(band.alert[rows, lanes].cumsum())
    worst = episodes["beyond"].idxmax().to_numpy(int)
    peak = rows[worst], lanes[worst]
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
        }
    )


def find_latest_episodes(history: History, days: int = 14) -> pd.DataFrame:
    """The episodes that reach into the last `days` of the history, newest first.

    They are found by the hour, or by the day where the history has no hours. The columns are
    `zone`, `start`, `end`, `peak`, and the `value`, `baseline`, `lo` and `hi` at the peak.
    """
    counts = history.daily[:, None] if history.hourly is None else history.hourly
    seen = np.flatnonzero(history.is_known)[-(LEARNING_DAYS + days) :]
    steps = counts.shape[1]
    times = (history.days[seen, None] + np.arange(steps).astype("m8[h]")).ravel().astype("M8[s]")
    values = counts[seen].reshape(len(times), len(history.zones)).astype(float)
    holiday = np.isin(history.days[seen], history.holidays.dates).repeat(steps)
    band = Bands(len(history.zones)).observe_all(times.view(np.int64), values, holiday)

    episodes = list_episodes(times, values, band)
    episodes.insert(0, "zone", np.array(history.zones, object)[episodes.pop("lane")])
    latest = episodes[episodes["end"] >= history.days[-1] - (days - 1)]
    return latest.sort_values("start", ascending=False, kind="stable", ignore_index=True)
