"""The tables of docs/bookings.md: python -m benchmarks.bookings"""

import tempfile
from typing import Any

import numpy as np
import pandas as pd

import cabcast
from benchmarks.real_data import DATA
from cabcast.sources.simulation import simulate_orders

YOURCABS = {"start": "2013-05-01", "end": "2013-11-23", "horizons": (1, 2, 7)}
GREEN = {"start": "2023-07-01", "horizons": 1}
SHIFTS = "06-14,14-22,22-06"


def validate_log(log: pd.DataFrame, holidays: str, *plans: dict[str, Any]) -> list[pd.DataFrame]:
    with tempfile.TemporaryDirectory() as store:
        cabcast.configure(store, holidays=holidays)
        cabcast.ingest(store, log, DATA / "zones" / "taxi_zone_lookup.csv")
        return [cabcast.validate(store, **plan).scores for plan in plans]


def score_yourcabs() -> pd.DataFrame:
    """The whole city as one zone, with and without the times at which its rides were booked."""
    log = pd.read_csv(DATA / "bookings" / "yourcabs_2013.csv").assign(from_area="city")
    logs = {"with bookings": log, "without": log.drop(columns="booking_created")}
    scores = {name: validate_log(own, "IN-KA", YOURCABS)[0] for name, own in logs.items()}
    return pd.concat(scores)[["horizon", "mae", "cover80_pct", "naive_mae"]]


def score_green() -> pd.DataFrame:
    """Real trips of 2022 and 2023, with simulated booking times and states."""
    files = sorted((DATA / "green").glob("green_tripdata_202[23]-*.parquet"))
    names = {"lpep_pickup_datetime": "pickup_time", "PULocationID": "zone"}
    trips = pd.concat(pd.read_parquet(file, columns=[*names]) for file in files).rename(
        columns=names
    )
    trips = trips[trips["pickup_time"].dt.year.isin([2022, 2023]) & (trips["zone"] < 264)]
    plans = {
        "zone-day": GREEN,
        "zone-hour": GREEN | {"every": "hour"},
        "zone-shift": GREEN | {"shifts": SHIFTS},
        "borough-shift": GREEN | {"shifts": SHIFTS, "by": "borough"},
    }
    rows = {}
    for share in (0, 0.1, 0.5):
        is_short, random = np.zeros(len(trips), bool), np.random.default_rng(0)
        orders = simulate_orders(trips, pd.Timestamp("2024-01-01"), share, is_short, random)
        for name, scores in zip(plans, validate_log(orders, "US-NY", *plans.values()), strict=True):
            rows[name, f"{share:.0%} booked"] = scores.iloc[0][["mae", "cover80_pct"]]
    return pd.DataFrame(rows).T.sort_index()


if __name__ == "__main__":
    print(score_yourcabs().round(2), score_green().round(3), sep="\n\n")
