"""How long people wait: each command on the real green store, from the CLI and from Python."""

import statistics
import tempfile
from functools import partial
from pathlib import Path

import cabcast
from benchmarks.comparison import Comparison, run_cabcast, run_command, time_median
from benchmarks.real_data import DATA

IMPORT = "import pandas, pyarrow"
TURNS = 9
# The most that each command may take, as a multiple of that import.
ALLOWED = {"--help": 0.5, "status": 2, "forecast": 3}


def measure() -> list[Comparison]:
    with tempfile.TemporaryDirectory() as scratch:
        store = Path(scratch, "store")
        cabcast.ingest(store, DATA / "green", DATA / "weather" / "central_park.csv", DATA / "zones")
        cabcast.train(store)
        return _compare_with_import(store) + _compare_interfaces(store, Path(scratch))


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


def _compare_interfaces(store: Path, scratch: Path) -> list[Comparison]:
    page, prices = scratch / "report.html", DATA / "tables" / "price_classes.csv"
    points = DATA / "points" / "uber_nyc_2014_04.csv.gz"
    taps = DATA / "points" / "shenzhen_bus_taps.csv"
    flow, taxi = DATA / "series" / "pems_train.csv", DATA / "series" / "nyc_taxi.csv"
    calls = {
        ("demand", "--every", "hour"): partial(cabcast.demand, store, every="hour"),
        ("forecast", "--days", 365): partial(cabcast.forecast, store, days=365),
        ("forecast", "--every", "hour"): partial(cabcast.forecast, store, every="hour"),
        ("report", "--output", page): partial(cabcast.report, store, output=page),
        ("drivers",): partial(cabcast.drivers, store=store),
        ("cluster",): partial(cabcast.cluster, store),
        ("classify", prices, "--target", "price_range"): partial(
            cabcast.classify, prices, target="price_range"
        ),
        ("hotspots", points): partial(cabcast.hotspots, points),
        ("stops", taps): partial(cabcast.stops, taps),
        ("nowcast", flow): partial(cabcast.nowcast, flow),
        ("alerts", taxi): partial(cabcast.alerts, taxi),
    }
    rows = []
    for arguments, call in calls.items():
        seconds, megabytes = run_cabcast("--store", store, *arguments)
        typed = " ".join(a.name if isinstance(a, Path) else str(a) for a in arguments)
        in_python = time_median(call, repeats=1)
        note = f"{megabytes:,} MB"
        rows.append(
            Comparison(f"`{typed}`", seconds, "the same from Python", in_python, None, note)
        )
    return rows
