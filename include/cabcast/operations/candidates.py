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


def plan_retraining(
    store: Store, service: str | None, settings: TrainingSettings, only_if_new: bool
) -> list[Candidate]:
    """A candidate for the service, or for each one, that has enough data."""
    candidates = []
    for name in [store.choose_service(service)] if service else store.catalog().list_services():
        known = _list_known_days(store, name)
        if only_if_new and not store.read(partial(has_new_data, service=name)):
            log.info("%s has no new data", name)
        elif len(known) < MIN_TRAINING_DAYS:
            log.warning("%s has %d of the %d days it needs", name, len(known), MIN_TRAINING_DAYS)
        else:
            plan = _hold_out(known, store.catalog().delay_days(name))
            cut_off = plan.start - dt.timedelta(1) if plan else known[-1]
            candidates.append(Candidate(name, settings, cut_off, plan))
    return candidates


def plan_experiment(
    store: Store, service: str | None, settings: TrainingSettings, cut_off: dt.date, end: dt.date
) -> Candidate:
    """Train until `cut_off`, and validate from there to `end` at each horizon that fits."""
    name = store.choose_service(service)
    known = _list_known_days(store, name)
    scored = [day for day in known if cut_off < day <= end]
    if not scored or sum(day <= cut_off for day in known) < MIN_TRAINING_DAYS:
        raise CabcastError(
            f"The experiment needs {MIN_TRAINING_DAYS} days of {name} up to {cut_off}, and some "
            f"from then to {end}. Backfill them, or choose other dates."
        )
    span = (scored[-1] - cut_off).days
    horizons = tuple(horizon for horizon in _EXPERIMENT_HORIZONS if horizon <= span)
    plan = ValidationPlan(cut_off + dt.timedelta(1), end, horizons)
    return Candidate(name, settings, cut_off, plan, is_experiment=True)


def list_untrained(store: Store) -> list[str]:
    """The services that have enough data for a first model, and none yet."""
    catalog = store.catalog()
    return [
        name
        for name in catalog.list_services()
        if not catalog.services[name].current_model
        and len(_list_known_days(store, name)) >= MIN_TRAINING_DAYS
    ]


def _list_known_days(store: Store, service: str) -> list[dt.date]:
    return store.history(service).known_days.tolist()


def _hold_out(known: list[dt.date], delay_days: int) -> ValidationPlan | None:
    start = known[-1] - dt.timedelta(HELD_OUT_DAYS - 1)
    # A short history cannot bear the whole delay: the first forecast needs days to start from.
    longest_delay = (start - known[MIN_TRAINING_DAYS - 1]).days - 1
    if longest_delay < 0:
        return None
    return ValidationPlan(start, known[-1], (HORIZON_DAYS,), min(delay_days, longest_delay))
