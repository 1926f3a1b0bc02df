"""A year of monthly ingests and retrainings on the green trips, through the functions that the
DAGs call. Prints each decision and the store's size."""

import os
import tempfile
from pathlib import Path

import cabcast
from benchmarks.real_data import DATA
from cabcast.forecasting.settings import TrainingSettings
from cabcast.ingestion.fetching.steps import download_month, merge_month
from cabcast.operations import candidates, daily, monthly, retraining
from cabcast.operations.decisions import Verdict
from cabcast.sources.downloads.months import TripMonth, list_months
from cabcast.store import Store
from tests.support.publishers import Publishers


def retrain(store: Store) -> Verdict:
    [candidate] = candidates.plan_retraining(store, None, TrainingSettings(), only_if_new=True)
    verdict = retraining.validate(store, candidate)
    retraining.promote(store, candidate, verdict)
    daily.publish_zone_types(store, candidate.service)
    retraining.report(store, candidate)
    return verdict


def measure_megabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Publishers(DATA) as publishers:
        os.environ.update(publishers.settings)
        store = Store(folder)
        cabcast.fetch(store, start="2021-01", end="2022-12", service="green")
        print("2022-12", retrain(store).reason, flush=True)
        for name in list_months("2023-01", "2023-12"):
            month = TripMonth("green", name)
            monthly.fetch_zones_and_weather(store, month)
            merge_month(store, download_month(store, month))
            monthly.revisit_earlier_months(store, month, catch_up=True)
            verdict = retrain(store)
            print(
                name, "promoted:" if verdict.is_promoted else "refused:", verdict.reason, flush=True
            )
        for part in sorted(Path(folder).glob("*/")):
            print(f"{part.name}: {measure_megabytes(part):.1f} MB")
        print(f"In all: {measure_megabytes(Path(folder)):.1f} MB")


if __name__ == "__main__":
    main()
