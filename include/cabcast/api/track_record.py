"""`scores` and `models`: how the forecasts that were issued have done."""

import logging
import math
from dataclasses import replace

import pandas as pd

from cabcast.api.contents import parse_span
from cabcast.core.dates import DateLike
from cabcast.core.errors import CabcastError
from cabcast.core.wording import command
from cabcast.forecasting.registry import explain_no_model
from cabcast.forecasting.settings import TrainingSettings
from cabcast.forecasting.track_record.scoring import TrackRecord, read_track_record
from cabcast.planning.areas import choose_areas
from cabcast.store import StoreLike, open_store
from cabcast.store.catalog import ModelEntry
from cabcast.store.models import use_model
from cabcast.tables import TableSource

log = logging.getLogger(__name__)

_HELD_OUT = "held-out days"
_MODEL_SCORES = ("mae", "wape_pct", "bias_pct", "mape_pct", "naive_mae", "naive_mape_pct")


def scores(
    store: StoreLike = None,
    *,
    service: str | None = None,
    start: DateLike | None = None,
    end: DateLike | None = None,
    by: "TableSource | None" = None,
) -> pd.DataFrame:
    """The forecasts as they were issued, against what happened and against seasonal naive.

    A row for each `lead`, with the scores of `validate` and the number of `days` scored, from
    `start` to `end`. `by` ("borough", "zone", or a table of zone and area) gives each area its own.
    """
    store, window = open_store(store), parse_span(start, end)
    service = store.choose_service(service)
    record = store.read(lambda snapshot: read_track_record(snapshot, service, window))
    if record is None:
        when = "on those days" if start or end else "yet"
        raise CabcastError(
            f"{service} has no issued forecast to score {when}. A forecast of the future is kept "
            f"when it is made, and scored once its days are ingested. {command('validate')} scores "
            "the past."
        )
    log.info("Forecasts of %s to %s, as they were issued", record.first_day, record.last_day)
    if by is None:
        return record.score_by("lead")
    areas = choose_areas(by, record.history.zones, store.zones(service).names)
    if areas.ids != record.history.zones:
        record = record.add_up(dict(zip(areas.ids, areas.members, strict=True)))
    table = replace(record, rows=record.rows.assign(is_busy=True)).score_by("lead", "zone")
    names = dict(zip(areas.ids, areas.names, strict=True))
    return table.assign(name=table["zone"].astype(str).map(names))


def models(
    store: StoreLike = None, *, service: str | None = None, use: str | int | None = None
) -> pd.DataFrame:
    """The stored models and their scores, after making model `use` current if given.

    A model is scored on the forecasts that it issued, over its newest 28 days. One with none yet
    has its scores on held-out days. `scored_on` says which.
    """
    store = open_store(store)
    service = store.choose_service(service)
    if use is not None:
        with store.writing() as change:
            use_model(change, service, str(use))
        log.info("Model %s of %s is current", use, service)
    entry = store.catalog().services[service]
    if not entry.models:
        raise explain_no_model(service)
    window = parse_span(min(model.trained_until for model in entry.models), None)
    record = store.read(lambda snapshot: read_track_record(snapshot, service, window))
    table = pd.DataFrame(
        _describe_model(model, model.id == entry.current_model, record) for model in entry.models
    )
    if table["scored_on"].eq(_HELD_OUT).any():
        log.info("Scores on held-out days date from a model's training, and say nothing of later.")
    return table


def _describe_model(
    model: ModelEntry, is_current: bool, record: TrackRecord | None
) -> dict[str, object]:
    shown, scored_on = model.scores, _HELD_OUT
    if record and len(own := record.rows[record.rows["model"] == int(model.id)]):
        record = replace(record, rows=own).keep_newest()
        shown = record.score()
        scored_on = f"issued for {record.first_day} to {record.last_day}"
    return {
        "id": int(model.id),
        "current": is_current,
        "trained_until": model.trained_until,
        **{name: round(shown[name], 2) for name in model.scores},
        **{name: value for name, value in model.settings.items() if name != "model"},
        "created_utc": model.created_at.replace(tzinfo=None),
        "model": model.settings.get("model", TrainingSettings.model),
        **{name: round(shown.get(name, math.nan), 2) for name in _MODEL_SCORES},
        "scored_on": scored_on,
        "held_out_mae": round(model.scores.get("mae", math.nan), 2),
    }
