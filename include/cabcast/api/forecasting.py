"""`train`, `models`, `validate` and `forecast`."""

import dataclasses
import datetime as dt
import logging
from collections.abc import Sequence
from typing import Any

import pandas as pd

from cabcast.core.dates import DateLike, parse_date
from cabcast.engine import choose_engine
from cabcast.forecasting.backtest import rolling_origin
from cabcast.forecasting.backtest.plan import ValidationPlan
from cabcast.forecasting.backtest.scoring import Validation
from cabcast.forecasting.backtest.storage import save_validation
from cabcast.forecasting.forecast import complete_periods
from cabcast.forecasting.registry import (
    explain_no_model,
    fit_model,
    open_checkpoints,
    publish_model,
    read_current_model,
    read_training_input,
)
from cabcast.forecasting.settings import TrainingSettings
from cabcast.forecasting.start import choose_start, find_last_known_day
from cabcast.store import StoreLike, open_store
from cabcast.store.catalog import ModelEntry
from cabcast.store.history import read_history
from cabcast.store.models import use_model

log = logging.getLogger(__name__)


def train(
    store: StoreLike = None,
    *,
    service: str | None = None,
    until: DateLike | None = None,
    engine: str | None = None,
    **settings: Any,
) -> ModelEntry:
    """Train on the days up to and including `until`; store the model and make it current.

    `settings` are those of `TrainingSettings`: workers, rounds, sample, combine and seed.
    """
    store, chosen = open_store(store), TrainingSettings(**settings)
    service = store.choose_service(service)
    history, fingerprint = store.read(lambda snapshot: read_training_input(snapshot, service))
    if until is not None:
        history = history.until(parse_date(until))
    model = fit_model(store, history, chosen, engine)
    return publish_model(store, service, model, fingerprint, dataclasses.asdict(model.held_out))


def models(
    store: StoreLike = None, *, service: str | None = None, use: str | int | None = None
) -> pd.DataFrame:
    """The stored models with their held-out scores, after making model `use` current if given."""
    store = open_store(store)
    service = store.choose_service(service)
    if use is not None:
        with store.writing() as change:
            use_model(change, service, str(use))
        log.info("Model %s of %s is current", use, service)
    entry = store.catalog().services[service]
    if not entry.models:
        raise explain_no_model(service)
    return pd.DataFrame(
        {
            "id": int(model.id),
            "current": model.id == entry.current_model,
            "trained_until": model.trained_until,
            **{name: round(score, 2) for name, score in model.scores.items()},
            **model.settings,
            "created_utc": model.created_at.replace(tzinfo=None),
        }
        for model in entry.models
    )


def validate(
    store: StoreLike = None,
    *,
    start: DateLike,
    end: DateLike | None = None,
    horizons: Sequence[int] = ValidationPlan.horizons,
    gap: int = 0,
    every: str = "day",
    service: str | None = None,
    engine: str | None = None,
    **settings: Any,
) -> Validation:
    """Train on the days before `start`, then forecast and score the rest.

    The current model stays as it is. A daily validation is kept for the report.
    """
    store, chosen = open_store(store), TrainingSettings(**settings)
    service = store.choose_service(service)
    plan = ValidationPlan(parse_date(start), parse_date(end), tuple(horizons), gap, every)
    history = store.history(service, hourly=every == "hour")
    runner = choose_engine(engine, store.root)
    with open_checkpoints(store, service, runner) as checkpoints:
        validation = rolling_origin.validate(history, plan, chosen, runner, checkpoints)
    if every == "day":
        save_validation(store, service, validation, plan)
    return validation


def forecast(
    store: StoreLike = None,
    *,
    service: str | None = None,
    start: DateLike | None = None,
    days: int = 7,
    every: str = "day",
    total: bool = False,
) -> pd.DataFrame:
    """Pickups with 80% and 95% bands, from the current model and the newest demand."""
    store = open_store(store)
    service = store.choose_service(service)
    model, history, today = store.read(
        lambda snapshot: (
            read_current_model(snapshot, service),
            read_history(snapshot, service, hourly=every == "hour"),
            snapshot.catalog.city.today(),
        )
    )
    first_day = parse_date(start) or choose_start(history, today)
    whole_days = complete_periods(first_day, days, every)
    table = model.predict_ahead(history, first_day, whole_days).table(every, total)
    last_known = find_last_known_day(history.until(first_day - dt.timedelta(1)))
    lead = (first_day - last_known).days
    ahead = f"{lead} to {lead + days - 1} days" if days > 1 else f"{lead} day" + "s" * (lead > 1)
    log.info("From %s: %s ahead of the demand, which is known to %s", first_day, ahead, last_known)
    return table
