"""Why a forecast is what it is."""

import numpy as np
import pandas as pd

from cabcast.core.zone_ids import label_zones
from cabcast.forecasting.features.events import locate_events
from cabcast.forecasting.predictor import Predictor
from cabcast.forecasting.rounding import label_rows, round_days

_CAUSES = ("event", "weather", "holiday")


def attribute(predictor: Predictor) -> pd.DataFrame:
    """Each zone-day's `forecast` as `usual` + `holiday` + `weather` + `event` + `other` pickups.

    The causes are taken away in turn: events, then weather, then holidays. `other` is what is left,
    chiefly the season, the trend and the latest days.
    """
    history = predictor.history
    full, uneventful, normal, ordinary = (
        round_days(predictor.predict(without=_CAUSES[:count])).forecast.ravel()
        for count in range(len(_CAUSES) + 1)
    )
    usual = np.rint(predictor.find_usual()).ravel()
    holidays = predictor.timeline.calendar.holiday[predictor.days]
    return pd.DataFrame(
        {
            **label_rows(predictor.dates, label_zones(history.zones)),
            "forecast": full,
            "usual": usual,
            "holiday": normal - ordinary,
            "weather": uneventful - normal,
            "event": full - uneventful,
            "other": ordinary - usual,
            "holiday_name": holidays.repeat(len(history.zones)),
            "event_name": _name_events(predictor).ravel(),
        }
    )


def _name_events(predictor: Predictor) -> np.ndarray:
    first, last = predictor.days[[0, -1]]
    names = np.full((len(predictor.days), len(predictor.history.zones)), "", object)
    for name, (days, zones) in locate_events(predictor.history, last + 1):
        cells = days[days >= first] - first, zones[days >= first]
        names[cells] = [f"{others}, {name}" if others else name for others in names[cells]]
    return names
