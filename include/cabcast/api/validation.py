"""`validate`."""

import dataclasses
from collections.abc import Sequence
from functools import partial
from typing import Any

from cabcast.api.forecasting import as_list
from cabcast.api.intraday import validate_by_lead
from cabcast.core.dates import DateLike, parse_date
from cabcast.core.errors import CabcastError
from cabcast.engine import choose_engine
from cabcast.forecasting.backtest import rolling_origin
from cabcast.forecasting.backtest.plan import ValidationPlan
from cabcast.forecasting.backtest.scoring import Validation
from cabcast.forecasting.backtest.storage import VALIDATIONS, pack_validation
from cabcast.forecasting.effects.events import needs_hours
from cabcast.forecasting.forecast import name_zones
from cabcast.forecasting.registry import (
    fit_model,
    open_checkpoints,
)
from cabcast.forecasting.settings import TrainingSettings
from cabcast.planning.areas import choose_areas
from cabcast.planning.backtest import validate_areas
from cabcast.planning.shifts import choose_shifts
from cabcast.store import StoreLike, open_store
from cabcast.store.artifacts import keep_artifact
from cabcast.store.bookings import add_bookings
from cabcast.tables import TableSource


def validate(
    store: StoreLike = None,
    *,
    start: DateLike,
    end: DateLike | None = None,
    horizons: int | Sequence[int] = ValidationPlan.horizons,
    gap: int = 0,
    every: str | None = None,
    leads: int | Sequence[int] = (),
    by_round: bool = False,
    by: "TableSource | None" = None,
    shifts: str | Sequence[str] | None = None,
    service: str | None = None,
    engine: str | None = None,
    **settings: Any,
) -> Validation:
    """Train on the days before `start`, then forecast and score the rest.

    The current model stays as it is. A daily validation is kept for the report.
    `by_round` also scores the network as it stood after each round of training.
    `by` and `shifts` are as in `forecast`. With `leads`, or `every` 15min or 30min, the next hours
    are scored instead: from every step, the forecast so many steps on.
    """
    store, chosen = open_store(store), TrainingSettings(**settings)
    service = store.choose_service(service)
    plan = ValidationPlan(parse_date(start), parse_date(end), tuple(as_list(horizons)), gap)
    if as_list(leads) or every in ("15min", "30min"):
        for_days = {
            "--horizon": plan.horizons != ValidationPlan.horizons,
            "--gap": gap,
            "--scores rounds": by_round,
            "--by": by is not None,
            "--shifts": shifts,
        }
        if given := " and ".join(option for option, is_given in for_days.items() if is_given):
            raise CabcastError(
                f"The next hours are scored by --lead, in each zone. Leave out {given}."
            )
        span = plan.start, plan.end
        return validate_by_lead(store, service, span, every, as_list(leads), chosen, engine)
    every = every or "day"
    plan = dataclasses.replace(plan, every=every)
    spans = choose_shifts(shifts, every)
    history = store.history(service, hourly=spans.is_hourly)
    if not spans.is_hourly and needs_hours(history.events):
        history = store.history(service, hourly=True)
    history = store.read(partial(add_bookings, history=history, start=plan.start))
    if by is not None or shifts is not None:
        if by_round:
            raise CabcastError("--scores rounds is for zones' days. Leave out --by and --shifts.")
        areas = choose_areas(by, history.zones, store.zones(service).names)
        fit = partial(fit_model, store, settings=chosen, engine=engine)
        return validate_areas(history, plan, areas, spans, store.catalog().city.timezone, fit)
    runner = choose_engine(engine, store.root)
    with open_checkpoints(store, service, runner) as checkpoints:
        validation = rolling_origin.validate(history, plan, chosen, runner, checkpoints, by_round)
    if every == "day":
        content = pack_validation(validation, plan, history)
        keep_artifact(store, VALIDATIONS, service, ".zip", content)
    forecasts = name_zones(validation.forecasts, store.zone_names(service))
    return dataclasses.replace(validation, forecasts=forecasts)
