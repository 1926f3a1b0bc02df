"""Runs Airflow with cabcast's DAGs and page. `make up`, `make down` and the containers call this.

Settings come from the environment, then from `.env`. docs/airflow.md lists them.
"""

import base64
import datetime as dt
import json
import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies

import click
import psutil
import requests
from dotenv import load_dotenv

from cabcast.core.errors import CabcastError
from cabcast.filesystem import locate
from cabcast.filesystem.hdfs.location import HdfsLocation
from cabcast.filesystem.hdfs.site import name_user
from cabcast.operations.airflow.client import AirflowApi
from cabcast.operations.settings import FORECAST_DAG, INGEST_DAG, RETRAIN_DAG
from cabcast.sources.downloads.remote import find_offline_folder

load_dotenv(".env")
# Tasks call the API server, which a company's proxy could not reach.
os.environ["no_proxy"] = ",".join(filter(None, [getproxies().get("no"), "127.0.0.1,localhost"]))

CHECKOUT = Path(__file__).resolve().parents[1]
STATE = Path(os.environ.get("CABCAST_AIRFLOW_STATE") or CHECKOUT / ".services/airflow").absolute()
RUNNING = STATE / "running.json"
PROGRAMS = Path(sys.executable).parent
COMPONENTS = {
    "api-server": [],
    # Its log server would listen on every interface. The API server reads the logs from disk.
    "scheduler": ["--skip-serve-logs"],
    "dag-processor": [],
}
START_SECONDS = 300
STOP_SECONDS = 20


def keep(name: str, first_value: str) -> str:
    """The value that this state folder got when it was new."""
    file = STATE / name
    if not file.exists():
        file.write_text(first_value)
    return file.read_text().strip()


def read_given_settings() -> dict[str, str]:
    given = {k: v for k, v in os.environ.items() if k.startswith(("CABCAST_", "AIRFLOW_")) and v}
    given.pop("AIRFLOW_HOME", None)  # It may be that of the user's other Airflow.
    # Tasks do not run in the folder where `make up` did.
    for name in ("CABCAST_STORE", "CABCAST_INBOX", "CABCAST_OFFLINE_FOLDER"):
        if name in given:
            given[name] = str(locate(given[name]))
    return given


def gather_settings() -> dict[str, str]:
    """Every variable of cabcast and Airflow: the operator's, and ours where those are silent."""
    STATE.mkdir(parents=True, exist_ok=True, mode=0o700)
    given = read_given_settings()
    url = f"http://127.0.0.1:{given.get('CABCAST_AIRFLOW_PORT', 8080)}"
    password = given.get("CABCAST_AIRFLOW_PASSWORD") or keep("password", secrets.token_urlsafe(12))
    (STATE / "logins.json").write_text(json.dumps({"admin": password}))
    now = dt.datetime.now(dt.UTC).isoformat(timespec="seconds")
    settings = {
        "AIRFLOW_CONFIG": str(CHECKOUT / "make/airflow.cfg"),
        "AIRFLOW__CORE__DAGS_FOLDER": str(CHECKOUT / "dags"),
        "AIRFLOW__CORE__PLUGINS_FOLDER": str(CHECKOUT / "plugins"),
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(STATE / "logins.json"),
        "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{url}/execution/",
        "AIRFLOW__CORE__FERNET_KEY": keep("fernet-key", base64.b64encode(os.urandom(32)).decode()),
        "AIRFLOW__API__PORT": str(urlsplit(url).port),
        "AIRFLOW__API__SECRET_KEY": keep("api-key", secrets.token_hex(32)),
        "AIRFLOW__API_AUTH__JWT_SECRET": keep("token-key", secrets.token_hex(32)),
        "CABCAST_AIRFLOW_URL": url,
        "CABCAST_AIRFLOW_PASSWORD": password,
        "CABCAST_START": keep("first-start", now),
        "CABCAST_STORE": str(locate("cabcast-store")),
        "CABCAST_INBOX": str(locate("cabcast-inbox")),
        **given,
        "AIRFLOW_HOME": str(STATE),
    }
    if isinstance(store := locate(settings["CABCAST_STORE"]), HdfsLocation):
        connection = f"webhdfs://{store.user or name_user()}@{store.address}"
        settings.setdefault("AIRFLOW_CONN_WEBHDFS_DEFAULT", connection)
    return settings


def build_environment(settings: dict[str, str]) -> dict[str, str]:
    return {**os.environ, **settings, "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"}


def find_supervisor() -> psutil.Process | None:
    with suppress(FileNotFoundError, psutil.Error):
        process = psutil.Process(json.loads(RUNNING.read_text())["pid"])
        # After a reboot, the id may be another program's.
        if process.cmdline()[-1:] == ["serve"] and process.environ()["AIRFLOW_HOME"] == str(STATE):
            return process
    return None


def read_running_settings() -> dict[str, str]:
    return json.loads(RUNNING.read_text())["settings"]


def start(settings: dict[str, str]) -> None:
    port = int(settings["AIRFLOW__API__PORT"])
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise click.ClickException(f"Port {port} is taken. Choose another: PORT=8081") from error
    click.echo("Starting Airflow", err=True)
    with (STATE / "services.log").open("wb") as log:
        supervisor = subprocess.Popen(
            [sys.executable, __file__, "serve"],
            env=build_environment(settings),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    RUNNING.write_text(json.dumps({"pid": supervisor.pid, "settings": settings}))
    started, deadline = dt.datetime.now(dt.UTC), time.monotonic() + START_SECONDS
    try:
        while not is_ready(settings, started):
            if supervisor.poll() is not None or time.monotonic() > deadline:
                raise click.ClickException(f"Airflow did not start. See {STATE / 'services.log'}")
            time.sleep(0.5)
    except BaseException:
        stop()
        raise


def is_ready(settings: dict[str, str], started: dt.datetime) -> bool:
    try:
        api = AirflowApi(settings["CABCAST_AIRFLOW_URL"], settings["CABCAST_AIRFLOW_PASSWORD"])
    except requests.RequestException:
        return False
    # What an earlier start parsed, perhaps with other settings, does not count.
    for failure in api.call("GET", "importErrors")["import_errors"]:
        if dt.datetime.fromisoformat(failure["timestamp"]) > started:
            raise click.ClickException(f"{failure['filename']} failed:\n{failure['stack_trace']}")
    dags = api.call("GET", "dags")["dags"]
    parsed = {
        d["dag_id"] for d in dags if dt.datetime.fromisoformat(d["last_parsed_time"]) > started
    }
    scheduler = api.call("GET", "monitor/health")["scheduler"]
    return scheduler["status"] == "healthy" and parsed >= {INGEST_DAG, RETRAIN_DAG, FORECAST_DAG}


def stop() -> None:
    if supervisor := find_supervisor():
        processes = [supervisor, *supervisor.children(recursive=True)]
        for end in (psutil.Process.terminate, psutil.Process.kill):
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    end(process)
            _, processes = psutil.wait_procs(processes, STOP_SECONDS)
    RUNNING.unlink(missing_ok=True)


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
def up() -> None:
    """Start Airflow in the background, or restart it if the settings have changed."""
    settings = gather_settings()
    find_offline_folder()  # Refuses one that is not there.
    if not find_supervisor() or read_running_settings() != settings:
        stop()
        start(settings)
    click.echo(f"Airflow   {settings['CABCAST_AIRFLOW_URL']}")
    click.echo("User      admin")
    if os.environ.get("CABCAST_AIRFLOW_PASSWORD"):
        click.echo("Password  as in CABCAST_AIRFLOW_PASSWORD")
    else:
        click.echo(f"Password  in {STATE / 'password'}")
    click.echo(f"Store     {settings['CABCAST_STORE']}")
    click.echo(f"Inbox     {settings['CABCAST_INBOX']}")


@main.command()
def down() -> None:
    """Stop Airflow. Its history stays."""
    stop()


@main.command()
def serve() -> None:
    """Run Airflow in the foreground, and start again any component that ends."""
    environment = build_environment(gather_settings())
    airflow = str(PROGRAMS / "airflow")
    Path(environment["CABCAST_INBOX"]).mkdir(parents=True, exist_ok=True)
    subprocess.run([airflow, "db", "migrate"], env=environment, check=True)
    running: dict[str, subprocess.Popen[bytes]] = {}
    while True:
        for name, options in COMPONENTS.items():
            if name not in running or running[name].poll() is not None:
                running[name] = subprocess.Popen([airflow, name, *options], env=environment)
        time.sleep(10)


@main.command(context_settings={"ignore_unknown_options": True})
@click.argument("command", nargs=-1, required=True)
def run(command: tuple[str, ...]) -> None:
    """Run a command, such as `airflow dags list`, with the settings of the running Airflow."""
    settings = read_running_settings() if find_supervisor() else gather_settings()
    os.execvpe(command[0], command, build_environment(settings))


@main.command()
def wake() -> None:
    """Start Airflow unless it is running. One that is keeps its settings."""
    if not find_supervisor():
        click.get_current_context().invoke(up)
    running = read_running_settings()
    if others := [
        name for name, value in read_given_settings().items() if running.get(name) != value
    ]:
        raise click.ClickException(
            f"Airflow is running with another {', '.join(others)}. Run `make up` with these first."
        )


if __name__ == "__main__":
    try:
        main()
    except CabcastError as error:
        sys.exit(f"Error: {error}")
