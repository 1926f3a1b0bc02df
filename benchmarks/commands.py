"""How long people wait: the usual commands, from the CLI and from Python.

Each run gets its own copy of the real green store. From Python the imports are done beforehand,
and the table is kept in memory where the CLI writes it out.
"""

import contextlib
import pkgutil
import shlex
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

import cabcast
from benchmarks.comparison import Comparison, Timing, run_cabcast, time_median
from benchmarks.mlforecast_peer import PEER, forecast_with_mlforecast
from benchmarks.real_data import DATA

STORE = "cabcast-store"
NOVEMBER, DECEMBER = "green_tripdata_2023-11.parquet", "green_tripdata_2023-12.parquet"
MANHATTAN = "manhattan_daily_2017_2019.csv.gz"

COMMANDS: dict[str, Callable[[], object]] = {
    "demo": cabcast.demo,
    f"ingest {DECEMBER}": partial(cabcast.ingest, STORE, DECEMBER),
    "status": cabcast.status,
    "train": cabcast.train,
    "validate --from 2023-01-01": partial(cabcast.validate, start="2023-01-01"),
    "forecast": cabcast.forecast,
    "forecast --every hour": partial(cabcast.forecast, every="hour"),
    "forecast --every 15min": partial(cabcast.forecast, every="15min"),
    "explain": cabcast.explain,
    "nowcast": cabcast.nowcast,
    "roster --by borough": partial(cabcast.roster, by="borough"),
    "roster --by borough --cabs 60": partial(cabcast.roster, by="borough", cabs=60),
    "moves cabs.csv": partial(cabcast.moves, STORE, "cabs.csv"),
    "replay rush-hour.parquet --cabs 150": partial(
        cabcast.replay, STORE, "rush-hour.parquet", cabs=150
    ),
    "report": cabcast.report,
}


def measure() -> list[Comparison | Timing]:
    with tempfile.TemporaryDirectory() as scratch:
        desk = Path(scratch, "desk")
        _set_up(desk)
        import_everything()
        return [
            *(_time_interfaces(desk, typed, call) for typed, call in COMMANDS.items()),
            _compare_frames(desk / MANHATTAN),
        ]


def import_everything() -> None:
    for module in pkgutil.walk_packages(cabcast.__path__, "cabcast."):
        if not {"airflow", "hadoop", "hdfs", "operations"} & set(module.name.split(".")):
            import_module(module.name)


def _set_up(desk: Path) -> None:
    """Green trips to November 2023, with both models and the forecast that was issued for it."""
    store, green = desk / STORE, DATA / "green"
    earlier = [file for file in sorted(green.glob("*.parquet")) if file.name < NOVEMBER]
    cabcast.ingest(store, *earlier, DATA / "weather" / "central_park.csv", DATA / "zones")
    cabcast.train(store)
    cabcast.forecast(store, days=28)
    cabcast.ingest(store, green / NOVEMBER)
    cabcast.nowcast(store=store)
    for name in (DECEMBER, MANHATTAN):
        shutil.copy(next(DATA.rglob(name)), desk)
    trips = pd.read_parquet(green / DECEMBER)
    trips = trips[trips["lpep_pickup_datetime"].dt.floor("h") == "2023-12-01 17:00"]
    trips.to_parquet(desk / "rush-hour.parquet")
    idle = np.random.default_rng(0).integers(1, 264, 150)
    pd.DataFrame({"zone": idle}).to_csv(desk / "cabs.csv", index=False)


def _time_interfaces(desk: Path, typed: str, call: Callable[[], object]) -> Timing:
    """A run may leave a model or its checkpoints behind, which would make the next one quicker."""
    with tempfile.TemporaryDirectory() as scratch:
        with contextlib.chdir(shutil.copytree(desk, Path(scratch, "cli"))):
            seconds, megabytes = run_cabcast(*shlex.split(typed))
        with contextlib.chdir(shutil.copytree(desk, Path(scratch, "python"))):
            in_python = time_median(call, repeats=1)
    return Timing(f"`{typed}`", seconds, megabytes, in_python)


def _compare_frames(counts: Path) -> Comparison:
    frame = pd.read_csv(counts, parse_dates=["date"])
    frame = frame.rename(columns={"zone": "unique_id", "date": "ds", "pickups": "y"})
    past, tables = frame[frame["ds"] < "2019-10-01"], []
    ours = time_median(lambda: tables.append(cabcast.forecast(past, days=28)), repeats=1)
    peers = time_median(lambda: tables.append(forecast_with_mlforecast(past, 28)), repeats=1)
    scored = [table.merge(frame, on=["unique_id", "ds"]) for table in tables]
    if len(scored[0]) != len(scored[1]):
        raise AssertionError("cabcast and mlforecast forecast different zone-days")
    errors = [(rows["forecast"] - rows["y"]).abs().mean() for rows in scored]
    note = "MAE {:.0f} against {:.0f}".format(*errors)
    return Comparison("`forecast(frame)`, Manhattan, 28 days", ours, PEER, peers, note)
