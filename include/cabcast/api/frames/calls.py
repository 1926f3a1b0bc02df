"""`forecast` and `validate` as Python callers get them: of a store, or of a DataFrame."""

import datetime as dt
import inspect
import logging
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

import pandas as pd

from cabcast.api import forecasting, validation
from cabcast.api.frames.loading import LoadedFrame, is_frame, open_frame
from cabcast.core.dates import parse_date
from cabcast.core.errors import CabcastError
from cabcast.forecasting.backtest.scoring import Validation
from cabcast.forecasting.registry import fit_model, publish_model, read_training_input
from cabcast.forecasting.settings import TrainingSettings
from cabcast.forecasting.start import find_last_known_day
from cabcast.store import StoreLike

log = logging.getLogger(__name__)

Call = Callable[..., Any]

_SETTINGS = {field.name: field.default for field in fields(TrainingSettings)}
_OF_A_FRAME = {"timezone": None, "holidays": None, "options": None, "engine": None, **_SETTINGS}
_DOC = """
    A DataFrame may stand in for the store: `unique_id`, `ds` and `y`, a lone `ds` and `y`, or any
    table of trips or counts that `ingest` reads. Further columns are covariates. `timezone`,
    `holidays` (a region such as "US-NY", or a table of days) and the settings of `train` then
    apply, and nothing is left on disk.
    """


def _or_on_a_frame(on_store: Call) -> Callable[[Call], Call]:
    """One function for both, with the signature of `on_store` and what a frame adds to it."""
    signature = inspect.signature(on_store)
    own = {name: p for name, p in signature.parameters.items() if p.kind != p.VAR_KEYWORD}
    keyword = inspect.Parameter.KEYWORD_ONLY
    added = {n: inspect.Parameter(n, keyword, default=d) for n, d in _OF_A_FRAME.items()}
    parameters = own | {name: added[name] for name in added if name not in own}
    for_stores = {*own, *(_SETTINGS if "settings" in signature.parameters else ())}

    def join(on_frame: Call) -> Call:
        def call(store: "StoreLike | pd.DataFrame" = None, **given: Any) -> Any:
            if unknown := [name for name in given if name not in parameters]:
                raise TypeError(
                    f"{on_store.__name__}() has no argument {unknown[0]!r}. "
                    f"It takes {', '.join(parameters)}."
                )
            if is_frame(store):
                return on_frame(store, given)
            if misplaced := [name for name in given if name not in for_stores]:
                raise CabcastError(
                    f"`{misplaced[0]}` goes with a DataFrame. A store has its own, from "
                    "`configure`, `ingest` or `train`."
                )
            return on_store(store, **given)

        call.__name__ = call.__qualname__ = on_store.__name__
        call.__doc__ = f"{on_store.__doc__}".rstrip(" ") + _DOC
        vars(call)["__signature__"] = signature.replace(parameters=list(parameters.values()))
        return call

    return join


@_or_on_a_frame(forecasting.forecast)
def forecast(frame: pd.DataFrame, given: dict[str, Any]) -> pd.DataFrame:
    settings = TrainingSettings(**{name: given.pop(name) for name in _SETTINGS if name in given})
    engine = given.pop("engine", None) or "local"
    with open_frame(frame, given) as loaded:
        store, service, panel = loaded.store, loaded.store.choose_service(), loaded.panel
        history, fingerprint = store.read(lambda snapshot: read_training_input(snapshot, service))
        following = find_last_known_day(history) + dt.timedelta(1)
        start = parse_date(given.get("start")) or following
        if start < following:
            log.warning(
                "The model has learnt from the days from %s on, which flatters its forecast of "
                "them. `cabcast.validate` forecasts the past fairly.",
                start,
            )
        asked: dict[str, Any] = _choose_every(loaded, given) | {"start": start}
        days = asked.setdefault("days", forecasting.DEFAULT_DAYS)
        loaded.covariates.warn_of_blanks(start, days)
        publish_model(store, service, fit_model(store, history, settings, engine), fingerprint, {})
        # A frame of hours that stops during a day goes on from its last hour, for as many days.
        resumes = asked.get("every") == "hour" and not given.get("start")
        if panel and resumes and panel.last_time.date() >= start and days > 0:
            end = panel.last_time + pd.Timedelta(days=days)
            asked["days"] = (end.date() - start).days + 1
            table = forecasting.forecast(store, **asked)
            table = table[table["time"].between(panel.last_time, end, inclusive="right")]
        else:
            table = forecasting.forecast(store, **asked)
    return panel.relabel(table) if panel else table


@_or_on_a_frame(validation.validate)
def validate(frame: pd.DataFrame, given: dict[str, Any]) -> Validation:
    with open_frame(frame, given) as loaded:
        if names := loaded.covariates.names:
            log.warning("Each forecast is given the true %s of its days.", ", ".join(names))
        given.pop("options", None)
        asked = given if forecasting.as_list(given.get("leads")) else _choose_every(loaded, given)
        asked.setdefault("engine", "local")
        result = validation.validate(loaded.store, **asked)
    panel = loaded.panel
    return replace(result, forecasts=panel.relabel(result.forecasts)) if panel else result


def _choose_every(loaded: LoadedFrame, given: dict[str, Any]) -> dict[str, Any]:
    """Rows that are called `ds` come back in the step that they came in, unless asked otherwise."""
    if not loaded.panel or given.get("every") or given.get("shifts"):
        return given
    return given | {"every": loaded.panel.name_step()}
