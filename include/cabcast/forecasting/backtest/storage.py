"""A validation as one file: a zip of its plan, its Parquet tables and the demand that it learnt."""

import io
import zipfile
from dataclasses import dataclass

import msgspec
import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from cabcast.core.conditions import look_up_days
from cabcast.core.history import History
from cabcast.forecasting.backtest.plan import ValidationPlan
from cabcast.forecasting.backtest.scoring import Validation
from cabcast.forecasting.features.timeline import read_cells
from cabcast.store import Store
from cabcast.store.artifacts import read_newest, save_artifact
from cabcast.store.snapshot import Snapshot

VALIDATIONS = "validations"

_PLAN, _MODEL = "plan.json", "model.txt"
_TABLES = ("forecasts", "scores", "groups", "rounds", "by_round")
_LEARNT = "learnt"  # each training day's pickups, in all zones
_POINTS = ["horizon", "date", "zone", "actual", "forecast", "mean"]
# A load often brings late trips of earlier days. Up to this share, they move no score.
_MOST_REVISED_SHARE = 0.01


@dataclass(frozen=True)
class StoredValidation:
    """It is outdated once the demand that it learnt or scored has been replaced or removed."""

    validation: Validation  # its forecasts have no bands
    plan: ValidationPlan
    is_outdated: bool
    model: str | None  # its kind, unless it was stored without


def save_validation(
    store: Store, history: History, validation: Validation, plan: ValidationPlan, model: str
) -> None:
    content = pack_validation(validation, plan, history, model)
    with store.writing() as change:
        save_artifact(change, VALIDATIONS, history.service, ".zip", content)


def read_validation(snapshot: Snapshot, history: History) -> StoredValidation | None:
    """The newest of the history's service."""
    content = read_newest(snapshot, VALIDATIONS, history.service)
    if content is None:
        return None
    validation, plan = unpack_validation(content, _POINTS)
    scored = validation.forecasts[validation.forecasts["horizon"] == min(plan.horizons)]
    is_outdated = _is_revised(scored["actual"], _look_up_cells(history, scored))
    learnt, totals = _read_table(content, _LEARNT), np.nansum(history.daily, 1, float)
    if len(learnt):
        days = learnt["date"].to_numpy("datetime64[D]")
        is_outdated |= _is_revised(learnt["pickups"], look_up_days(days, history.days, totals, 0))
    model = zipfile.Path(io.BytesIO(content), _MODEL)
    kind = model.read_text(encoding="utf-8") if model.exists() else None
    return StoredValidation(validation, plan, is_outdated, kind)


def unpack_validation(
    content: bytes, forecast_columns: list[str] | None = None
) -> tuple[Validation, ValidationPlan]:
    forecasts = _read_table(content, _TABLES[0], forecast_columns)
    validation = Validation(forecasts, *(_read_table(content, name) for name in _TABLES[1:]))
    plan = zipfile.Path(io.BytesIO(content), _PLAN).read_bytes()
    return validation, msgspec.json.decode(plan, type=ValidationPlan)


def pack_validation(
    validation: Validation, plan: ValidationPlan, history: History, model: str
) -> bytes:
    """With the demand that it learnt from, so that a change to that outdates it."""
    tables = {name: getattr(validation, name) for name in _TABLES}
    totals = pd.DataFrame({"date": history.days, "pickups": np.nansum(history.daily, 1, float)})
    tables[_LEARNT] = totals[history.is_known & (history.days < np.datetime64(plan.start))]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(_PLAN, msgspec.json.encode(plan))
        archive.writestr(_MODEL, model)
        for name, table in tables.items():
            archive.writestr(f"{name}.parquet", table.to_parquet(compression="zstd", index=False))
    return buffer.getvalue()


def _read_table(content: bytes, name: str, columns: list[str] | None = None) -> pd.DataFrame:
    file = zipfile.Path(io.BytesIO(content), f"{name}.parquet")
    return pq.ParquetFile(io.BytesIO(file.read_bytes())).read(columns).to_pandas()


def _look_up_cells(history: History, rows: pd.DataFrame) -> np.ndarray:
    """The pickups that each row's date and zone now have."""
    codes, zones = pd.factorize(rows["zone"])
    places = pd.Index(history.zones).get_indexer(zones.astype(str))[codes]
    days = (rows["date"].to_numpy("datetime64[D]") - history.days[0]).astype(int)
    pickups = read_cells(history.daily, days, places[:, None])[:, 0]
    return np.where(places >= 0, np.nan_to_num(pickups), 0)


def _is_revised(then: pd.Series, now: np.ndarray) -> bool:
    return bool((then - now).abs().sum() > _MOST_REVISED_SHARE * then.sum())
