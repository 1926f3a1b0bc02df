"""The settings of `make up`: the operator's, those it remembers, and ours where both are silent."""

import base64
import datetime as dt
import hmac
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from croniter import croniter
from dotenv import dotenv_values

from cabcast.core.errors import CabcastError
from cabcast.engine import choose_engine
from cabcast.filesystem import locate
from cabcast.operations import settings as product
from cabcast.sources.downloads.remote import find_offline_folder

CHECKOUT = Path(__file__).resolve().parents[1]
DOTENV = {name: value or "" for name, value in dotenv_values(".env").items()}
_STATE = (DOTENV | os.environ).get("CABCAST_AIRFLOW_STATE")
STATE = Path(_STATE or CHECKOUT / ".services/airflow").absolute()

_REMEMBERED = STATE / "remembered.json"
_FOLDERS = ("CABCAST_STORE", "CABCAST_INBOX", "CABCAST_OFFLINE_FOLDER")


def read_environment() -> dict[str, str]:
    """The settings given to this command. An empty one asks for the default."""
    return _select(dict(os.environ))


def read_remembered() -> dict[str, str]:
    """What an earlier `make up` was given, unless this command or .env has changed it since."""
    stored = json.loads(_REMEMBERED.read_text()) if _REMEMBERED.exists() else {}
    return {
        name: value
        for name, (value, in_dotenv) in stored.items()
        if name not in os.environ and DOTENV.get(name) == in_dotenv
    }


def remember() -> None:
    given = read_remembered() | read_environment()
    _REMEMBERED.write_text(json.dumps({k: [v, DOTENV.get(k)] for k, v in given.items() if v}))


def read_given() -> dict[str, str]:
    given = _select(DOTENV) | read_remembered() | read_environment()
    return {name: value for name, value in given.items() if value}


def gather_settings() -> dict[str, str]:
    """Every variable of cabcast and Airflow. A wrong one is refused here, before anything stops."""
    STATE.mkdir(parents=True, exist_ok=True, mode=0o700)
    given = read_given()
    with _pretending(given):
        port = product.read_number("CABCAST_AIRFLOW_PORT", 8080, most=65535)
        _check_product_settings()
    prefix = urlsplit(given.get("AIRFLOW__API__BASE_URL", "")).path.rstrip("/")
    url = f"http://127.0.0.1:{port}{prefix}"
    password = given.get("CABCAST_AIRFLOW_PASSWORD") or _keep("password", secrets.token_urlsafe(12))
    # Logins are signed with a key that depends on the password, so a new one ends them all.
    token_key = _keep("token-key", secrets.token_hex(32)).encode()
    fernet_key = _keep("fernet-key", base64.b64encode(os.urandom(32)).decode())
    now = dt.datetime.now(dt.UTC).isoformat(timespec="seconds")
    return {
        "AIRFLOW_CONFIG": str(CHECKOUT / "make/airflow.cfg"),
        "AIRFLOW__CORE__DAGS_FOLDER": str(CHECKOUT / "dags"),
        "AIRFLOW__CORE__PLUGINS_FOLDER": str(CHECKOUT / "plugins"),
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(STATE / "logins.json"),
        "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{url}/execution/",
        "AIRFLOW__CORE__FERNET_KEY": fernet_key.replace("+", "-").replace("/", "_"),  # URL-safe
        "AIRFLOW__API__PORT": str(port),
        "AIRFLOW__API__SECRET_KEY": _keep("api-key", secrets.token_hex(32)),
        "AIRFLOW__API_AUTH__JWT_SECRET": hmac.new(
            token_key, password.encode(), "sha512"
        ).hexdigest(),
        "CABCAST_AIRFLOW_URL": url,
        "CABCAST_AIRFLOW_PASSWORD": password,
        "CABCAST_START": _keep("first-start", now),
        "CABCAST_STORE": str(locate("cabcast-store")),
        "CABCAST_INBOX": str(locate("cabcast-inbox")),
        **given,
        "AIRFLOW_HOME": str(STATE),
    }


def _select(variables: dict[str, str]) -> dict[str, str]:
    # AIRFLOW_HOME may be that of the user's other Airflow.
    chosen = {
        name: value
        for name, value in variables.items()
        if name.startswith(("CABCAST_", "AIRFLOW_")) and name != "AIRFLOW_HOME"
    }
    # Tasks do not run in the folder where `make up` did.
    return chosen | {name: str(locate(chosen[name])) for name in _FOLDERS if chosen.get(name)}


@contextmanager
def _pretending(given: dict[str, str]) -> Iterator[None]:
    """The product reads the environment, which must afterwards hold only this command's own."""
    before = dict(os.environ)
    os.environ.update(given)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _check_product_settings() -> None:
    product.read_training()
    product.read_poll_seconds()
    product.read_forecast_days()
    product.read_start()
    find_offline_folder()
    choose_engine(None, locate(os.environ.get("CABCAST_STORE") or "cabcast-store"))
    schedules = {
        "CABCAST_FORECAST_SCHEDULE": product.read_forecast_schedule(),
        "CABCAST_NOWCAST_SCHEDULE": product.read_nowcast_schedule(),
    }
    for name, schedule in schedules.items():
        if not croniter.is_valid(schedule):
            raise CabcastError(f"{name} is {schedule!r}. Write it as '0 5 * * *'.")


def _keep(name: str, first_value: str) -> str:
    """The value that this state folder got when it was new."""
    file = STATE / name
    if not file.exists():
        file.write_text(first_value)
    return file.read_text().strip()
