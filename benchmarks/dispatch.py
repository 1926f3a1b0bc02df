"""A dispatch system's export, small and large: each step from the CLI, from Python and in its DAG.

The orders are simulated, and end at the present, so that the next hours and the moves are planned.
Every interface starts from a copy of the same store, and takes the steps in the same order.
"""

import contextlib
import datetime as dt
import os
import shlex
import shutil
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import cabcast
from benchmarks.commands import STORE, import_everything
from benchmarks.comparison import Timing, run_cabcast, time_median
from benchmarks.real_data import DATA
from cabcast.operations.airflow.client import locate_run
from cabcast.operations.settings import FORECAST_DAG, NOWCAST_DAG
from tests.support.airflow import Airflow
from tests.support.logs import simulate_log
from tests.support.orders import export_orders
from tests.support.publishers import Publishers

DAYS = 180
FLEETS = {"small": (12, 1_000), "large": (250, 25_000)}  # zones, and orders a day
MONTH_AGO = str(dt.date.today() - dt.timedelta(28))
NEVER = "0 0 29 2 *"

# The call from Python, and the task that does the same, if there is one.
STEPS: dict[str, tuple[Callable[[], object], str | None]] = {
    "ingest orders.csv": (partial(cabcast.ingest, STORE, "orders.csv"), "empty_inbox"),
    "nowcast": (cabcast.nowcast, "service.nowcast"),
    "moves cabs.csv": (partial(cabcast.moves, STORE, "cabs.csv"), "moves"),
    "report": (cabcast.report, "forecast"),
    "explain": (cabcast.explain, None),
    "roster --cabs 20": (partial(cabcast.roster, cabs=20), None),
    f"validate --against other.csv --from {MONTH_AGO}": (
        partial(cabcast.validate, against="other.csv", start=MONTH_AGO),
        None,
    ),
}


def measure() -> list[Timing]:
    import_everything()
    return [row for size in FLEETS for row in _measure_fleet(size)]


def _measure_fleet(size: str) -> list[Timing]:
    with tempfile.TemporaryDirectory() as scratch:
        desk = Path(scratch, "desk")
        _set_up(desk, *FLEETS[size])
        with contextlib.chdir(shutil.copytree(desk, Path(scratch, "cli"))):
            commands = {typed: run_cabcast(*shlex.split(typed)) for typed in STEPS}
        with contextlib.chdir(shutil.copytree(desk, Path(scratch, "python"))):
            calls = {typed: time_median(call, repeats=1) for typed, (call, _) in STEPS.items()}
        tasks = _time_tasks(desk)
    return [
        Timing(
            f"`{typed.partition(' --from')[0]}`, {size}",
            *commands[typed],
            calls[typed],
            tasks.get(task),
        )
        for typed, (_, task) in STEPS.items()
    ]


def _set_up(desk: Path, zone_count: int, per_day: int) -> None:
    """A trained store that is an hour behind, and the export of the last two days that ends it."""
    now, random = pd.Timestamp.now("UTC").tz_localize(None), np.random.default_rng(0)
    zones = [f"zone {number}" for number in range(zone_count)]
    rides = simulate_log(now - pd.Timedelta(days=DAYS), now + pd.Timedelta(days=7), per_day, zones)
    minutes = pd.to_timedelta(random.integers(4, 25, len(rides)), "min")
    rides["dropoff_time"] = rides["pickup_time"] + minutes
    rides["dropoff_zone"] = random.choice(zones, len(rides))

    store = desk / STORE
    cabcast.configure(store, timezone="UTC")
    export_orders(rides, now - pd.Timedelta(hours=1)).to_parquet(desk / "orders.parquet")
    cabcast.ingest(store, desk / "orders.parquet")
    cabcast.train(store)
    orders = export_orders(rides, now)
    recent = orders[orders["requested_time"] > now - pd.Timedelta(days=2)]
    recent.to_csv(desk / "orders.csv", index=False)

    idle = random.choice(zones, per_day // 100)
    pd.DataFrame({"cab_id": range(len(idle)), "zone": idle}).to_csv(desk / "cabs.csv", index=False)
    other = cabcast.demand(store)[["date", "zone"]].assign(forecast=per_day / zone_count)
    other.to_csv(desk / "other.csv", index=False)


def _time_tasks(desk: Path) -> dict[str | None, float]:
    """On a real scheduler. A task's time includes its process and its imports."""
    schedules = {"CABCAST_FORECAST_SCHEDULE": NEVER, "CABCAST_NOWCAST_SCHEDULE": NEVER}
    with Publishers(DATA) as publishers:
        airflow = Airflow(desk, publishers, CABCAST_STORE=str(desk / STORE), **schedules)
        with airflow.running():
            airflow.settle()
            airflow.inbox.mkdir(exist_ok=True)
            for name in ("orders.csv", "cabs.csv"):
                # The inbox waits on a file that has only just been written.
                os.utime(shutil.copy(desk / name, airflow.inbox), (time.time() - 60,) * 2)
            seconds: dict[str | None, float] = {}
            for dag_id in (NOWCAST_DAG, FORECAST_DAG):
                airflow.finish(run := airflow.api.trigger(dag_id))
                tasks = airflow.api.call("GET", f"{locate_run(run)}/taskInstances")
                seconds = {t["task_id"]: t["duration"] for t in tasks["task_instances"]} | seconds
    return seconds
