"""Runs Airflow with cabcast's DAGs and page. `make up`, `make down` and the containers call this.

docs/airflow.md lists the settings.
"""

import datetime as dt
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import getproxies

import click
import psutil
import requests
from airflow_settings import (
    DOTENV,
    STATE,
    gather_settings,
    read_given,
    read_remembered,
    remember,
)

from cabcast.core.errors import CabcastError
from cabcast.filesystem import is_url
from cabcast.operations.airflow.client import AirflowApi
from cabcast.operations.settings import DAGS

# The rest of .env, such as a proxy, is for every program.
os.environ.update(
    {k: v for k, v in DOTENV.items() if not k.startswith(("CABCAST_", "AIRFLOW_"))} | os.environ
)
# Tasks call the API server, which a company's proxy could not reach.
os.environ["no_proxy"] = ",".join(filter(None, [getproxies().get("no"), "127.0.0.1,localhost"]))

RUNNING = STATE / "running.json"
COMPONENT_ENDED = STATE / "component-ended"
PROGRAMS = Path(sys.executable).parent
COMPONENTS = {
    "api-server": [],
    # Its log server would listen on every interface. The API server reads the logs from disk.
    "scheduler": ["--skip-serve-logs"],
    "dag-processor": [],
}
START_SECONDS = 300
STOP_SECONDS = 20


def build_environment(settings: dict[str, str]) -> dict[str, str]:
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("CABCAST_", "AIRFLOW_"))}
    return {**inherited, **settings, "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"}


def find_supervisor() -> psutil.Process | None:
    with suppress(FileNotFoundError, psutil.Error):
        process = psutil.Process(json.loads(RUNNING.read_text())["pid"])
        # After a reboot, the id may be another program's.
        if "serve" in process.cmdline() and process.environ()["AIRFLOW_HOME"] == str(STATE):
            return process
    return None


def read_running_settings() -> dict[str, str]:
    return json.loads(RUNNING.read_text())["settings"]


def restart(settings: dict[str, str]) -> None:
    """If Airflow cannot start with these, it is left running with those that it had."""
    earlier = read_running_settings() if find_supervisor() else {}
    port = settings["AIRFLOW__API__PORT"]
    if port != earlier.get("AIRFLOW__API__PORT"):
        try:
            socket.create_server(("127.0.0.1", int(port))).close()
        except OSError as error:
            raise CabcastError(f"Port {port} is taken. Choose another: PORT=8081") from error
    stop()
    try:
        start(settings)
    except CabcastError as error:
        if not earlier:
            raise
        (STATE / "services.log").replace(STATE / "failed-start.log")
        start(earlier)
        message = str(error).replace("services.log", "failed-start.log")
        raise CabcastError(f"{message}\nAirflow is running with its earlier settings.") from None


def start(settings: dict[str, str]) -> None:
    click.echo("Starting Airflow", err=True)
    COMPONENT_ENDED.unlink(missing_ok=True)
    with (STATE / "services.log").open("wb") as log:
        supervisor = subprocess.Popen(
            [sys.executable, __file__, "serve", "--as-given"],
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
            if (
                supervisor.poll() is not None
                or COMPONENT_ENDED.exists()
                or time.monotonic() > deadline
            ):
                raise CabcastError(f"Airflow did not start. See {STATE / 'services.log'}")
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
            cause = failure["stack_trace"].strip().splitlines()[-1]
            raise CabcastError(f"{failure['filename']} cannot be loaded. {cause}")
    dags = api.call("GET", "dags")["dags"]
    parsed = {
        d["dag_id"] for d in dags if dt.datetime.fromisoformat(d["last_parsed_time"]) > started
    }
    scheduler = api.call("GET", "monitor/health")["scheduler"]
    return scheduler["status"] == "healthy" and parsed >= set(DAGS)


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
    if not find_supervisor() or read_running_settings() != settings:
        restart(settings)
    remember()
    click.echo(f"Airflow   {settings['CABCAST_AIRFLOW_URL']}")
    click.echo("User      admin")
    if "CABCAST_AIRFLOW_PASSWORD" in read_given():
        click.echo("Password  as in CABCAST_AIRFLOW_PASSWORD")
    else:
        click.echo(f"Password  in {STATE / 'password'}")
    click.echo(f"Store     {settings['CABCAST_STORE']}")
    click.echo(f"Inbox     {settings['CABCAST_INBOX']}")
    if folder := settings.get("CABCAST_OFFLINE_FOLDER"):
        click.echo(f"Data      {folder}, with no network")
    if kept := read_remembered():
        click.echo(f"Kept      {', '.join(sorted(kept))}. NAME= forgets one.")


@main.command()
def down() -> None:
    """Stop Airflow. Its history stays."""
    stop()


@main.command()
@click.option("--as-given", is_flag=True, help="The environment holds every setting already.")
def serve(as_given: bool) -> None:
    """Run Airflow in the foreground, and start again any component that ends."""
    environment = dict(os.environ) if as_given else build_environment(gather_settings())
    airflow = str(PROGRAMS / "airflow")
    logins = {"admin": environment["CABCAST_AIRFLOW_PASSWORD"]}
    (STATE / "logins.json").write_text(json.dumps(logins))
    if not is_url(environment["CABCAST_INBOX"]):
        Path(environment["CABCAST_INBOX"]).mkdir(parents=True, exist_ok=True)
    subprocess.run([airflow, "db", "migrate"], env=environment, check=True)
    running: dict[str, subprocess.Popen[bytes]] = {}
    while True:
        for name, options in COMPONENTS.items():
            if name in running and running[name].poll() is not None:
                COMPONENT_ENDED.touch()  # During a start, this ends the wait.
                del running[name]
            if name not in running:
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
    if others := [name for name, value in read_given().items() if running.get(name) != value]:
        raise click.ClickException(
            f"Airflow is running with another {', '.join(others)}. Run `make up` with these first."
        )


if __name__ == "__main__":
    try:
        main()
    except CabcastError as error:
        sys.exit(f"Error: {error}")
