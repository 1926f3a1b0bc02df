"""Why a forecast is what it is, and what the network is given."""

import datetime as dt
from dataclasses import replace

import numpy as np
import pandas as pd

from cabcast.history import History
from cabcast.model.calendar import FAR
from cabcast.model.events import locate_events
from cabcast.model.forecasting import Question, pose_question
from cabcast.model.inputs import gather_inputs
from cabcast.model.predicting import Predictor
from cabcast.model.tables import label_rows, round_days
from cabcast.model.timeline import read_cells
from cabcast.model.trained import Model
from cabcast.model.training_set import draw_rows, list_target_days, prepare_training_set
from cabcast.zone_ids import label_zones

_MOST_TABLE_GROUPS = 2000


def explain(model: Model, history: History, start: dt.date, days: int) -> pd.DataFrame:
    """Each zone-day's `forecast` as `usual` + `holiday` + `weather` + `event` + `other` pickups.

    The causes are taken away in turn: events, then weather, then holidays. `other` is what is left,
    chiefly the season and the latest days.
    """
    question = pose_question(model, history, start, days)
    full = question.predictor
    uneventful = replace(full, event_effects=np.zeros_like(full.event_effects))
    normal = uneventful.with_normal_weather()
    outlooks = [
        predictor.predict(question.origins, question.days)
        for predictor in (full, uneventful, normal, _drop_holidays(normal, question.days))
    ]
    steps = [round_days(outlook).forecast.ravel() for outlook in outlooks]
    usual = np.rint(outlooks[0].usual).ravel()
    return pd.DataFrame(
        {
            **label_rows(question.dates, label_zones(history.zones)),
            "forecast": steps[0],
            "usual": usual,
            "holiday": steps[2] - steps[3],
            "weather": steps[1] - steps[2],
            "event": steps[0] - steps[1],
            "other": steps[3] - usual,
            "holiday_name": full.timeline.calendar.holiday[question.days].repeat(
                len(history.zones)
            ),
            "event_name": _name_events(question).ravel(),
        }
    )


def tabulate_inputs(history: History) -> pd.DataFrame:
    """A sample of training rows: each input that varies, and last the `target`, which is the log
    ratio of the day's pickups to the usual."""
    training_set = prepare_training_set(history)
    timeline, encoding = training_set.timeline, training_set.encoding
    rows = draw_rows(timeline, list_target_days(timeline), 1, np.random.default_rng(0))
    rows = rows[:_MOST_TABLE_GROUPS]
    inputs = gather_inputs(timeline, rows, encoding.holidays, encoding.longest_lead)
    columns = {name: values.ravel() for name, values in inputs.of_zone.items()}
    columns |= {name: values.repeat(rows.zones.shape[1]) for name, values in inputs.of_day.items()}
    is_used = np.concatenate([encoding.zone_scaling[1], encoding.day_scaling[1]]) != 0
    table = pd.DataFrame(columns, dtype=float).loc[:, is_used]
    table = table.fillna(table.mean())
    target = read_cells(timeline.levels.actual, rows.days, rows.zones) - inputs.usual
    return table.assign(target=target.ravel().astype(float)).dropna().reset_index(drop=True)


def _drop_holidays(predictor: Predictor, days: np.ndarray) -> Predictor:
    calendar = predictor.timeline.calendar
    holiday, offset = calendar.holiday.copy(), calendar.offset.copy()
    holiday[days], offset[days] = "", FAR
    calendar = replace(calendar, holiday=holiday, offset=offset)
    return replace(predictor, timeline=replace(predictor.timeline, calendar=calendar))


def _name_events(question: Question) -> np.ndarray:
    names = np.full((len(question.days), len(question.history.zones)), "", object)
    for name, (days, zones) in locate_events(question.history, question.days[-1] + 1):
        asked = days >= question.days[0]
        cells = days[asked] - question.days[0], zones[asked]
        names[cells] = [f"{others}, {name}" if others else name for others in names[cells]]
    return names
