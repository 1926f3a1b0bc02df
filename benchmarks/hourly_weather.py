"""The table of docs/weather.md: python -m benchmarks.hourly_weather"""

import tempfile
from pathlib import Path

import pandas as pd

import cabcast
from benchmarks.real_data import DATA

WEATHER = DATA / "hourly" / "new_york_weather_2019.csv"
DEMAND = {
    "Citi Bike": DATA / "counts" / "citibike_hourly_2019.parquet",
    "Yellow cabs": DATA / "counts" / "manhattan_hourly_2019.csv.gz",
}
START = "2019-10-01"
WET_MM = 2


def load(folder: Path, *sources: Path | pd.DataFrame) -> cabcast.Store:
    store = cabcast.Store(folder)
    cabcast.configure(store, timezone="America/New_York", holidays="US-NY")
    cabcast.ingest(store, *sources)
    return store


def score_day_ahead(store: cabcast.Store) -> dict[str, float]:
    rows = cabcast.validate(store, start=START, every="hour", horizons=[1]).forecasts
    days = cabcast.weather(store).set_index("date")
    is_wet = rows["time"].dt.floor("D").map(days["rain_mm"]) >= WET_MM
    errors = (rows["forecast"] - rows["actual"]).abs()
    return {"day ahead": errors.mean(), "on wet days": errors[is_wet].mean()}


def score_others(store: cabcast.Store) -> dict[str, float]:
    days = cabcast.validate(store, start=START, horizons=[1]).scores
    leads = cabcast.validate(store, start=START, every="hour", leads=[1, 4]).scores
    return {"whole days": days["mae"][0], "lead 1": leads["mae"][0], "lead 4": leads["mae"][1]}


def main() -> None:
    scores = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, demand in DEMAND.items():
            hours = load(Path(scratch, name, "hours"), demand, WEATHER)
            days = load(Path(scratch, name, "days"), demand, cabcast.weather(hours))
            for weather, store in {"by day": days, "by hour": hours}.items():
                scores[name, weather] = score_day_ahead(store) | score_others(store)
    print(pd.DataFrame(scores).T.round(2))


if __name__ == "__main__":
    main()
