"""The operator's settings, from the environment. The DAG files load this, so it stays light."""

import datetime as dt
import os

import msgspec

from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_FORECAST_DAYS
from cabcast.forecasting.settings import TrainingSettings

INGEST_DAG = "cabcast_ingest"
RETRAIN_DAG = "cabcast_retrain"
FORECAST_DAG = "cabcast_forecast"
NOWCAST_DAG = "cabcast_nowcast"
DAGS = (INGEST_DAG, RETRAIN_DAG, FORECAST_DAG, NOWCAST_DAG)
WAITING_TASK = "load.wait_for_month"
# The run on 1 April is for January, which TLC publishes about two months after its end.
MONTHS_BEHIND = 3


def read_training() -> TrainingSettings:
    text = os.environ.get("CABCAST_TRAINING") or "{}"
    try:
        return msgspec.json.decode(text, type=TrainingSettings)
    except (CabcastError, msgspec.DecodeError) as error:
        cause = str(error).replace("--", "").rstrip(".")
        raise CabcastError(
            f'CABCAST_TRAINING is {text!r}: {cause}. Write it as {{"rounds": 5}}.'
        ) from None


def read_poll_seconds() -> int:
    return read_number("CABCAST_POLL_SECONDS", 6 * 3600, most=30 * 24 * 3600)


def read_forecast_days() -> int:
    return read_number("CABCAST_FORECAST_DAYS", 7, most=MAX_FORECAST_DAYS)


def read_forecast_schedule() -> str:
    return os.environ.get("CABCAST_FORECAST_SCHEDULE") or "0 5 * * *"


def read_forecast_connection() -> str | None:
    return os.environ.get("CABCAST_FORECAST_CONNECTION", "").strip() or None


def read_forecast_table() -> str:
    return os.environ.get("CABCAST_FORECAST_TABLE", "").strip() or "cabcast_forecast"


def read_nowcast_schedule() -> str:
    return os.environ.get("CABCAST_NOWCAST_SCHEDULE") or "*/15 * * * *"


def read_start() -> dt.datetime | None:
    """No run is scheduled for a time before this."""
    text = os.environ.get("CABCAST_START")
    try:
        start = dt.datetime.fromisoformat(text) if text else None
    except ValueError:
        raise CabcastError(f"CABCAST_START is {text!r}. Write it as 2019-01-31.") from None
    return start and start.replace(tzinfo=start.tzinfo or dt.UTC)


def read_number(name: str, default: int, most: int) -> int:
    text = os.environ.get(name, "").strip() or str(default)
    if not (text.isdecimal() and 1 <= int(text) <= most):
        raise CabcastError(
            f"{name} is {text!r}. Give a whole number from 1 to {most}, such as {default}."
        )
    return int(text)
