"""A validation as one file: a zip of its plan and its Parquet tables."""

import io
import zipfile

import msgspec
import pandas as pd

from cabcast.forecasting.backtest.plan import ValidationPlan
from cabcast.forecasting.backtest.scoring import Validation
from cabcast.store import Store
from cabcast.store.artifacts import save_artifact

VALIDATIONS = "validations"

_PLAN = "plan.json"
_TABLES = ("forecasts", "scores", "groups", "rounds")  # those that the report draws


def pack_validation(validation: Validation, plan: ValidationPlan) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(_PLAN, msgspec.json.encode(plan))
        for name in _TABLES:
            table = getattr(validation, name)
            archive.writestr(f"{name}.parquet", table.to_parquet(compression="zstd", index=False))
    return buffer.getvalue()


def unpack_validation(content: bytes) -> tuple[Validation, ValidationPlan]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        tables = {n: pd.read_parquet(io.BytesIO(archive.read(f"{n}.parquet"))) for n in _TABLES}
        return Validation(**tables), msgspec.json.decode(archive.read(_PLAN), type=ValidationPlan)


def save_validation(
    store: Store, service: str, validation: Validation, plan: ValidationPlan
) -> None:
    with store.writing() as change:
        save_artifact(change, VALIDATIONS, service, ".zip", pack_validation(validation, plan))
