"""Why a forecast is what it is."""

import numpy as np
import pandas as pd

from cabcast.core.zone_ids import label_zones
from cabcast.forecasting.predictor import Predictor
from cabcast.forecasting.rounding import label_rows

_CAUSES = ("event", "covariate", "weather", "holiday")


def attribute(predictor: Predictor, forecast: np.ndarray) -> pd.DataFrame:
    """Each zone-day's `forecast` as `usual` pickups, plus those of each cause, plus `other`.

    The causes are taken away in turn: bookings, events, covariates, weather, then holidays.
    `other` is what is left, chiefly the season, the trend and the latest days.
    """
    history = predictor.history
    tables = predictor.join_zones(_split_causes)
    tables |= {"forecast": forecast, "bookings": forecast - tables["forecast"]}
    holidays = predictor.timeline.calendar.holiday[predictor.days]
    return pd.DataFrame(
        {
            **label_rows(predictor.dates, label_zones(history.zones)),
            **{name: table.ravel() for name, table in tables.items()},
            "holiday_name": holidays.repeat(len(history.zones)),
            "event_name": _name_events(predictor).ravel(),
        }
    )


def _split_causes(predictor: Predictor) -> dict[str, np.ndarray]:
    full, uneventful, unadjusted, normal, ordinary = (
        np.rint(predictor.predict(without=_CAUSES[:count]).median)
        for count in range(len(_CAUSES) + 1)
    )
    usual = np.rint(predictor.find_usual())
    return {
        "forecast": full,
        "usual": usual,
        "holiday": normal - ordinary,
        "weather": unadjusted - normal,
        "covariate": uneventful - unadjusted,
        "event": full - uneventful,
        "other": ordinary - usual,
    }


def _name_events(predictor: Predictor) -> np.ndarray:
    first = predictor.days[0]
    names = np.full((len(predictor.days), len(predictor.history.zones)), "", object)
    spellings: dict[str, str] = {}
    for occurrence, _ in predictor.adjustment.occurrences:
        name = spellings.setdefault(occurrence.key, occurrence.event.name)
        cells = np.ix_(occurrence.days[occurrence.days >= first] - first, occurrence.zones)
        names[cells] = np.frompyfunc(_join, 2, 1)(names[cells], name)
    return names


def _join(names: str, name: str) -> str:
    if not names:
        return name
    return names if names.endswith(name) else f"{names}, {name}"
