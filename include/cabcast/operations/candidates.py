"""What a retraining sets out to train, and the days that it will be scored on."""

import datetime as dt
import logging
from dataclasses import dataclass
from functools import partial

from cabcast.core.errors import CabcastError
from cabcast.forecasting.backtest.plan import ValidationPlan
from cabcast.forecasting.settings import MIN_TRAINING_DAYS, TrainingSettings
from cabcast.operations.decisions import has_new_data
from cabcast.store import Store

log = logging.getLogger(__name__)

HELD_OUT_DAYS = 28
HORIZON_DAYS = 7
_EXPERIMENT_HORIZONS = (1, 7, 91, 365)


@dataclass(frozen=True)
class Candidate:
    """`plan` is None where the history is too short to hold any days out."""

    service: str
    settings: TrainingSettings
    cut_off: dt.date
    plan: ValidationPlan | None
    is_experiment: bool = False


def choose_services(store: Store, service: str | None, is_scheduled: bool) -> list[str]:
    """The one named, or else all. An empty store is an error, except for a scheduled run."""
    services = store.catalog().list_services()
    if service or not (services or is_scheduled):
        return [store.choose_service(service)]
    return services


def describe_shortfall(store: Store, service: str) -> str | None:
    """Why the service cannot have a model yet, if it cannot."""
    days = len(list_known_days(store, service))
    if days >= MIN_TRAINING_DAYS:
        return None
    return (
        f"{service} has {days} of the {MIN_TRAINING_DAYS} days it needs for a model. The daily run "
        "trains one as soon as the rest are loaded."
    )


def plan_retraining(
    store: Store, service: str | None, settings: TrainingSettings, only_if_new: bool
) -> list[Candidate]:
    """A candidate for the service, or for each one, that has enough data."""
    candidates = []
    for name in choose_services(store, service, is_scheduled=True):
        if only_if_new and not store.read(partial(has_new_data, service=name)):
            log.info("%s has no new data", name)
        elif shortfall := describe_shortfall(store, name):
            log.warning("%s", shortfall)
        else:
            known = list_known_days(store, name)
            plan = _hold_out(known, store.catalog().delay_days(name))
            cut_off = plan.start - dt.timedelta(1) if plan else known[-1]
            candidates.append(Candidate(name, settings, cut_off, plan))
    return candidates


def choose_for_experiment(
    store: Store, service: str | None, cut_off: dt.date, end: dt.date
) -> list[str]:
    """Those of the chosen services that have days both to train and to validate on."""
    services = choose_services(store, service, is_scheduled=False)
    known = {name: list_known_days(store, name) for name in services}
    if able := [
        name
        for name, days in known.items()
        if sum(day <= cut_off for day in days) >= MIN_TRAINING_DAYS
        and any(cut_off < day <= end for day in days)
    ]:
        return able
    held = "".join(f" {name} has {d[0]} to {d[-1]}." for name, d in known.items() if d)
    raise CabcastError(
        f"The experiment needs {MIN_TRAINING_DAYS} days up to {cut_off}, and some from then to "
        f"{end}.{held} Backfill them, or change the form's Train until and Validate until."
    )


def plan_experiment(
    store: Store, service: str, settings: TrainingSettings, cut_off: dt.date, end: dt.date
) -> Candidate:
    """Train until `cut_off`, and validate from there to `end` at each horizon that fits."""
    [name] = choose_for_experiment(store, service, cut_off, end)
    span = (max(day for day in list_known_days(store, name) if day <= end) - cut_off).days
    horizons = tuple(horizon for horizon in _EXPERIMENT_HORIZONS if horizon <= span)
    plan = ValidationPlan(cut_off + dt.timedelta(1), end, horizons)
    return Candidate(name, settings, cut_off, plan, is_experiment=True)


def list_known_days(store: Store, service: str) -> list[dt.date]:
    return store.history(service).known_days.tolist()


def _hold_out(known: list[dt.date], delay_days: int) -> ValidationPlan | None:
    start = known[-1] - dt.timedelta(HELD_OUT_DAYS - 1)
    # In a short history the delay is cut, so that HELD_OUT_DAYS days stay before the first origin.
    longest_delay = (start - known[:HELD_OUT_DAYS][-1]).days - 1
    if longest_delay < 0:
        return None
    return ValidationPlan(start, known[-1], (HORIZON_DAYS,), min(delay_days, longest_delay))
