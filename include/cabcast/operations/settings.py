"""The operator's settings, from the environment. The DAG files load this, so it stays light."""

import datetime as dt
import os
from pathlib import Path
from typing import TypeVar

import msgspec

from cabcast.core.errors import CabcastError
from cabcast.forecasting.settings import TrainingSettings

Value = TypeVar("Value")

INGEST_DAG = "cabcast_ingest"
RETRAIN_DAG = "cabcast_retrain"
FORECAST_DAG = "cabcast_forecast"
# The run on 1 April is for January, which TLC publishes about two months after its end.
MONTHS_BEHIND = 3


def read_training() -> TrainingSettings:
    return _read_json("CABCAST_TRAINING", TrainingSettings, TrainingSettings())


def read_poll_seconds() -> int:
    return _read_json("CABCAST_POLL_SECONDS", int, 6 * 3600)


def read_forecast_days() -> int:
    return _read_json("CABCAST_FORECAST_DAYS", int, 7)


def read_forecast_schedule() -> str:
    return os.environ.get("CABCAST_FORECAST_SCHEDULE") or "0 5 * * *"


def read_inbox() -> Path:
    return Path(os.environ.get("CABCAST_INBOX") or "cabcast-inbox").absolute()


def read_start() -> dt.datetime | None:
    """No run is scheduled for a time before this."""
    text = os.environ.get("CABCAST_START")
    try:
        return dt.datetime.fromisoformat(text) if text else None
    except ValueError:
        raise CabcastError(f"CABCAST_START is {text!r}. Write it as 2019-01-31.") from None


def _read_json(name: str, kind: type[Value], default: Value) -> Value:
    text = os.environ.get(name)
    try:
        return msgspec.json.decode(text, type=kind) if text else default
    except msgspec.DecodeError as error:
        raise CabcastError(f"{name} is {text!r}: {error}. See docs/airflow.md.") from None
