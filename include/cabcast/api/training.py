"""`train`."""

import dataclasses

from cabcast.core.dates import DateLike, parse_date
from cabcast.forecasting.intraday.registry import train_if_fresh
from cabcast.forecasting.registry import fit_model, publish_model, read_training_input
from cabcast.forecasting.settings import TrainingSettings as Settings
from cabcast.store import StoreLike, open_store
from cabcast.store.catalog import ModelEntry


def train(
    store: StoreLike = None,
    *,
    service: str | None = None,
    until: DateLike | None = None,
    engine: str | None = None,
    model: str = Settings.model,
    workers: int = Settings.workers,
    rounds: int = Settings.rounds,
    sample: float = Settings.sample,
    combine: str = Settings.combine,
    seed: int = Settings.seed,
) -> ModelEntry:
    """Train on the days up to and including `until`; store the model and make it current.

    If the demand is fresh, the network for the next hours is trained too.
    """
    store, chosen = open_store(store), Settings(workers, rounds, sample, combine, seed, model)
    service = store.choose_service(service)
    history, fingerprint = store.read(lambda snapshot: read_training_input(snapshot, service))
    if until is not None:
        history = history.until(parse_date(until))
    fitted = fit_model(store, history, chosen, engine)
    entry = publish_model(store, service, fitted, fingerprint, dataclasses.asdict(fitted.held_out))
    train_if_fresh(store, service, engine)
    return entry
