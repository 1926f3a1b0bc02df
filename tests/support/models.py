"""Training and validation in a throw-away folder."""

import datetime as dt

from cabcast.jobs import LocalEngine
from cabcast.model.forecasting import forecast
from cabcast.model.settings import TrainingSettings
from cabcast.model.training import train

QUICK = TrainingSettings(workers=1, rounds=1)


def train_model(history, settings=QUICK):
    engine = LocalEngine()
    with engine.scratch() as checkpoints:
        return train(history, settings, engine, checkpoints)


def find_next_day(history):
    return history.days[-1].item() + dt.timedelta(days=1)


def forecast_next(history, days=7, model=None, **options):
    """From the day after the history, by a model trained on it unless one is given."""
    model = model or train_model(history)
    return forecast(model, history, find_next_day(history), days, **options)


def spread_zones(table, column="forecast"):
    return table[column].to_numpy().reshape(-1, table["zone"].nunique())
