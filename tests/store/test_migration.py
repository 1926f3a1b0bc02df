"""A store of format version 1 takes its fleet's next exports."""

import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast import CabcastError
from cabcast.operations.handover import read_rows
from cabcast.store.snapshot import take_checksum
from tests.support import faults
from tests.support.logs import between, count_trips, read_counts, save, simulate_log

VERSION_1 = Path(__file__).parent / "simulated_store_v1"


def rebuild_log():
    """Trips that the recorded sums could have come from, and a week that follows them."""
    cells = cabcast.demand(VERSION_1, every="5min").rename(columns={"time": "pickup_time"})
    old = cells.loc[cells.index.repeat(cells.pop("pickups"))]
    seconds = np.random.default_rng(0).integers(30, size=len(old))
    old = old.assign(pickup_time=old["pickup_time"] + pd.to_timedelta(seconds, "s"))
    new = simulate_log("2024-05-21", "2024-05-28", 30, zones=old["zone"].unique())
    return pd.concat([old, new], ignore_index=True).assign(fare=10)


@pytest.fixture
def store(tmp_path):
    return shutil.copytree(VERSION_1, tmp_path / "store")


def test_reading_writes_nothing_and_says_what_to_ingest_again(store):
    before = {file: file.read_bytes() for file in store.rglob("*.*")}
    assert "Ingest again: DataFrame f0a28b7f" in cabcast.status(store).services[0].advice
    with pytest.raises(CabcastError, match="Ingest again"):
        cabcast.demand(store, measure="revenue")
    cabcast.Store(store).history(hourly=True)
    assert {file: file.read_bytes() for file in store.rglob("*.*")} == before


def test_the_next_overlapping_export_counts_once_and_fills_in_the_measures(store, tmp_path):
    log = rebuild_log()
    export = between(log, "2024-05-14", "2024-06")
    cabcast.ingest(store, save(export, tmp_path / "export.csv"), service="simulated")
    assert json.loads((store / "catalog.json").read_text())["format_version"] == 3
    assert read_counts(cabcast.demand(store, every="5min")) == count_trips(log)
    assert cabcast.demand(store, measure="revenue")["revenue"].sum() == 10 * len(export)
    cabcast.remove(store, "export.csv")
    assert cabcast.demand(store).equals(cabcast.demand(VERSION_1))
    cabcast.ingest(store, log, service="simulated")
    assert cabcast.demand(store, measure="revenue")["revenue"].sum() == 10 * len(log)
    assert cabcast.status(store).services[0].advice == ""


@pytest.mark.slow
def test_a_migration_that_dies_before_each_of_its_renames(store, tmp_path):
    log = rebuild_log()
    export = save(between(log, "2024-04-25", "2024-06"), tmp_path / "simulated_tripdata.csv")
    for renames in itertools.count():
        faults.copy_store(VERSION_1, store)
        process = faults.PROCESSES.Process(
            target=faults.ingest_and_die, args=(store, export, renames)
        )
        process.start()
        process.join()
        assert cabcast.demand(store)["pickups"].sum() in (1500, len(log))
        faults.ingest(store, export)
        assert faults.read_demand(store) == faults.expect_demand(log)
        if process.exitcode == 0:
            break


def test_its_stored_forecasts_enter_the_track_record(store, tmp_path):
    catalog = json.loads((store / "catalog.json").read_text())
    (store / "forecasts/service=simulated").mkdir(parents=True)
    for hour, forecast in (("04", 0), ("05", 20)):  # The later one of a day counts.
        path = f"forecasts/service=simulated/20240521T{hour}0000000000Z.csv"
        content = b"date,zone,forecast,lo80,hi80,lo95,hi95\n2024-05-21,1,%d,0,25,0,30\n" % forecast
        catalog["checksums"][path] = take_checksum(content)
        (store / path).write_bytes(content)
    for name in ("catalog.json", "catalog.copy.json"):
        (store / name).write_text(json.dumps(catalog))
    [row] = cabcast.Store(store).read(
        lambda snapshot: read_rows(snapshot, "forecast", ["simulated"])
    )
    assert (row["forecast"], row["mean"]) == (20, 20)

    cabcast.ingest(store, between(rebuild_log(), "2024-05-21", "2024-06"), service="simulated")
    pickups = cabcast.demand(store).set_index(["date", "zone"])["pickups"]
    actual, week_before = pickups["2024-05-21", 1], pickups["2024-05-14", 1]
    [scores] = cabcast.scores(store).to_dict("records")
    assert (scores["mae"], scores["naive_mae"]) == (abs(20 - actual), abs(week_before - actual))
