"""How long people wait: every command but `fetch`, from the CLI and from Python.

Each run gets its own copy of the real green store. From Python the imports are done beforehand,
and the table is kept in memory where the CLI writes it out.
"""

import contextlib
import pkgutil
import shlex
import shutil
import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

import cabcast
from benchmarks.comparison import Comparison, run_cabcast, run_command, time_median
from benchmarks.mlforecast_peer import PEER, forecast_with_mlforecast
from benchmarks.real_data import DATA
from cabcast.planning.settings import THREE_SHIFTS

IMPORT = "import pandas, pyarrow"
TURNS = 5
# The most that each command may take, as a multiple of that import.
ALLOWED = {"--help": 0.5, "status": 2, "forecast": 3}

STORE = "cabcast-store"
NOVEMBER, DECEMBER = "green_tripdata_2023-11.parquet", "green_tripdata_2023-12.parquet"
MANHATTAN = "manhattan_daily_2017_2019.csv.gz"
PRICES, POINTS, TAPS = "price_classes.csv", "uber_nyc_2014_04.csv.gz", "shenzhen_bus_taps.csv"
FLOW, TAXI = "pems_train.csv", "nyc_taxi.csv"
FILES = (DECEMBER, MANHATTAN, PRICES, POINTS, TAPS, FLOW, TAXI)

COMMANDS: dict[str, Callable[[], object]] = {
    "demo": cabcast.demo,
    f"run {MANHATTAN} --store new": partial(cabcast.run, "new", MANHATTAN),
    "configure --holidays US-NJ": partial(cabcast.configure, holidays="US-NJ"),
    f"ingest {DECEMBER}": partial(cabcast.ingest, STORE, DECEMBER),
    f"remove {NOVEMBER}": partial(cabcast.remove, STORE, NOVEMBER),
    "repair": cabcast.repair,
    "status": cabcast.status,
    "demand --every hour": partial(cabcast.demand, every="hour"),
    "weather": cabcast.weather,
    "train": cabcast.train,
    "models": cabcast.models,
    "validate --from 2023-01-01": partial(cabcast.validate, start="2023-01-01"),
    "forecast --days 365": partial(cabcast.forecast, days=365),
    "forecast --every hour": partial(cabcast.forecast, every="hour"),
    f"forecast --by borough --shifts {THREE_SHIFTS}": partial(
        cabcast.forecast, by="borough", shifts=THREE_SHIFTS
    ),
    "scores": cabcast.scores,
    "nowcast": cabcast.nowcast,
    "roster --by borough": partial(cabcast.roster, by="borough"),
    "moves cabs.csv": partial(cabcast.moves, STORE, "cabs.csv"),
    "replay rush-hour.parquet --cabs 150": partial(
        cabcast.replay, STORE, "rush-hour.parquet", cabs=150
    ),
    "report": cabcast.report,
    "drivers": cabcast.drivers,
    "cluster": cabcast.cluster,
    f"classify {PRICES} --target price_range": partial(
        cabcast.classify, PRICES, target="price_range"
    ),
    f"hotspots {POINTS}": partial(cabcast.hotspots, POINTS),
    f"stops {TAPS}": partial(cabcast.stops, TAPS),
    f"nowcast {FLOW}": partial(cabcast.nowcast, FLOW),
    f"alerts {TAXI}": partial(cabcast.alerts, TAXI),
}


def measure() -> list[Comparison]:
    with tempfile.TemporaryDirectory() as scratch:
        desk = Path(scratch, "desk")
        _set_up(desk)
        for module in pkgutil.walk_packages(cabcast.__path__, "cabcast."):
            if not {"airflow", "hadoop", "hdfs", "operations"} & set(module.name.split(".")):
                import_module(module.name)
        return [
            *_compare_with_import(desk / STORE),
            *(_compare_interfaces(desk, typed, call) for typed, call in COMMANDS.items()),
            *_compare_frames(desk / MANHATTAN),
        ]


def _set_up(desk: Path) -> None:
    """Green trips to November 2023, with both models and the forecast that was issued for it."""
    store, green = desk / STORE, DATA / "green"
    earlier = [file for file in sorted(green.glob("*.parquet")) if file.name < NOVEMBER]
    cabcast.ingest(store, *earlier, DATA / "weather" / "central_park.csv", DATA / "zones")
    cabcast.train(store)
    cabcast.forecast(store, days=28)
    cabcast.ingest(store, green / NOVEMBER)
    cabcast.nowcast(store=store)
    for name in FILES:
        shutil.copy(next(DATA.rglob(name)), desk)
    trips = pd.read_parquet(green / DECEMBER)
    trips = trips[trips["lpep_pickup_datetime"].dt.floor("h") == "2023-12-01 17:00"]
    trips.to_parquet(desk / "rush-hour.parquet")
    idle = np.random.default_rng(0).integers(1, 264, 150)
    pd.DataFrame({"zone": idle}).to_csv(desk / "cabs.csv", index=False)


def _compare_with_import(store: Path) -> list[Comparison]:
    turns = [
        {IMPORT: run_command("-c", IMPORT)[0]}
        | {command: run_cabcast("--store", store, command)[0] for command in ALLOWED}
        for _ in range(TURNS)
    ]
    seconds = {name: statistics.median(turn[name] for turn in turns) for name in turns[0]}
    return [
        Comparison(f"`{command}`", seconds[command], f"`{IMPORT}`", seconds[IMPORT], 1 / allowed)
        for command, allowed in ALLOWED.items()
    ]


def _compare_interfaces(desk: Path, typed: str, call: Callable[[], object]) -> Comparison:
    """A run may leave a model or its checkpoints behind, which would make the next one quicker."""
    with tempfile.TemporaryDirectory() as scratch:
        with contextlib.chdir(shutil.copytree(desk, Path(scratch, "cli"))):
            seconds, megabytes = run_cabcast(*shlex.split(typed))
        with contextlib.chdir(shutil.copytree(desk, Path(scratch, "python"))):
            in_python = time_median(call, repeats=1)
    note = f"{megabytes:,} MB"
    return Comparison(f"`{typed}`", seconds, "the same from Python", in_python, None, note)


def _compare_frames(counts: Path) -> list[Comparison]:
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

    with tempfile.TemporaryDirectory() as store:
        cabcast.ingest(store, frame)
        stored = time_median(partial(cabcast.validate, store, start="2019-01-01"), repeats=1)
    framed = time_median(partial(cabcast.validate, frame, start="2019-01-01"), repeats=1)
    return [
        Comparison("`forecast(frame)`, Manhattan, 28 days", ours, PEER, peers, 1, note),
        Comparison("`validate(frame)`, Manhattan 2019", framed, "the same of a store", stored),
    ]


if __name__ == "__main__":
    for row in measure():
        print(f"{row.work}: {row.seconds:.2f} s; {row.peer}: {row.peer_seconds:.2f} s; {row.note}")
