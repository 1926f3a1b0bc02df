"""Training and validation in a throw-away folder."""

import datetime as dt

from cabcast.engine import LocalEngine
from cabcast.forecasting.forecast import complete_periods
from cabcast.forecasting.model import Model
from cabcast.forecasting.settings import TrainingSettings

QUICK = TrainingSettings(workers=1, rounds=1)
PROCESS_ALONE = TrainingSettings(model="gp")


def train_model(history, settings=QUICK):
    engine = LocalEngine()
    with engine.scratch() as checkpoints:
        return Model.fit(history, settings, engine, checkpoints)


def find_next_day(history):
    return history.days[-1].item() + dt.timedelta(days=1)


def forecast(model, history, start, days, every="day", total=False, **options):
    return model.predict_ahead(history, start, complete_periods(start, days, every)).table(
        every, total, **options
    )


def forecast_next(history, days=7, model=None, **options):
    """From the day after the history, by a model trained on it unless one is given."""
    model = model or train_model(history)
    return forecast(model, history, find_next_day(history), days, **options)


def forecast_quickly(history, days=7, **options):
    """With no network to train."""
    return forecast_next(history, days, train_model(history, PROCESS_ALONE), **options)


def spread_zones(table, column="forecast"):
    return table[column].to_numpy().reshape(-1, table["zone"].nunique())
