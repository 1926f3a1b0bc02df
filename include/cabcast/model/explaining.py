"""Why a forecast is what it is."""

import datetime as dt

import numpy as np
import pandas as pd

from cabcast.history import History
from cabcast.model.features.events import locate_events
from cabcast.model.forecasting import look_ahead
from cabcast.model.predicting import Predictor
from cabcast.model.tables import label_rows, round_days
from cabcast.model.trained import Model
from cabcast.zone_ids import label_zones

_CAUSES = ("event", "weather", "holiday")


def explain(model: Model, history: History, start: dt.date, days: int) -> pd.DataFrame:
    """Each zone-day's `forecast` as `usual` + `holiday` + `weather` + `event` + `other` pickups.

    The causes are taken away in turn: events, then weather, then holidays. `other` is what is left,
    chiefly the season, the trend and the latest days.
    """
    predictor = look_ahead(model, history, start, days)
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
