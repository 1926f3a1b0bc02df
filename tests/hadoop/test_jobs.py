"""The product's jobs give on YARN what they give locally."""

import os
import re
import signal
import subprocess
import sys
import zipfile
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast.analytics.clustering.job import find_clusters
from cabcast.analytics.clustering.seeding import Search
from cabcast.engine import LocalEngine
from cabcast.engine.hadoop import HadoopEngine
from cabcast.filesystem import locate
from cabcast.store import paths
from tests.support.hdfs import list_applications, wait_until
from tests.support.logs import between, count_trips, read_counts, save, simulate_log

pytestmark = pytest.mark.hadoop


def walk(folder):
    for entry in folder.children():
        yield from walk(entry) if entry.is_folder() else [entry]


def save_in_every_form(log, folder):
    """Most of it as CSV, a day as a workbook, and the last three days in two zips."""
    days = [between(log, *day) for day in pairwise(pd.date_range("2024-02-26", "2024-03-01"))]
    days[0].to_excel(folder / "day.xlsx", index=False)
    for name, members in {"one.zip": days[1:2], "two.zip": days[2:]}.items():
        with zipfile.ZipFile(folder / name, "w", zipfile.ZIP_DEFLATED) as archive:
            for number, day in enumerate(members):
                archive.writestr(f"day {number}.csv", day.to_csv(index=False))
    name = "-Dx=${user.name} $(date); 50%: 'a',b#.csv"
    export = save(between(log, "2024-01-01", "2024-02-26"), folder / name)
    return export, *(folder / name for name in ("day.xlsx", "one.zip", "two.zip"))


def test_files_of_every_form_merge_in_one_job_beside_their_blocks(
    folder, data, tmp_path, monkeypatch, caplog
):
    caplog.set_level("INFO", "cabcast")
    log = simulate_log("2024-01-01", "2024-03-01", per_day=4000, zones=("=1+1", "a,'b", "../c"))
    log["zone"] = log["zone"].where(log["pickup_time"] < "2024-02-26", "port")  # Excel adds 1+1.
    export, *others = save_in_every_form(log, tmp_path)
    monkeypatch.setattr(HadoopEngine, "split_bytes", 1 << 20)
    assert export.stat().st_size > 4 * HadoopEngine.split_bytes
    store, local = folder / "${user.name} $(date), 'a' #1", tmp_path / "local"
    jobs_before = len(list_applications("cabcast merge"))

    receipts = cabcast.ingest(store, data / "green", export, *others, engine="hadoop")

    assert len(list_applications("cabcast merge")) == jobs_before + 1
    assert re.search(r"\b([1-9]\d*) of \1 maps ran beside their data", caplog.text)
    assert receipts == cabcast.ingest(local, data / "green", export, *others, engine="local")
    assert cabcast.demand(store, service="green")["pickups"].sum() == 2_679_303
    assert read_counts(cabcast.demand(store, service="fleet", every="5min")) == count_trips(log)
    for here, there in zip(walk(locate(local) / "demand"), walk(store / "demand"), strict=True):
        assert pd.read_parquet(there.open()).equals(pd.read_parquet(here.path))
    copies = list(walk(store / paths.RAW))
    assert len(copies) == 41
    assert export.read_bytes() in [c.read_bytes() for c in copies if c.name.endswith(".csv")]


@pytest.fixture
def stores(folder, tmp_path):
    """The same demand on HDFS and on a disk."""
    export = save(simulate_log("2024-01-01", "2024-05-01", per_day=300), tmp_path / "export.csv")
    for store in (folder, tmp_path / "local"):
        cabcast.ingest(store, export, engine="local")
    return folder, tmp_path / "local"


def assert_same_model(*stores):
    pd.testing.assert_frame_equal(
        *(cabcast.forecast(store, days=14) for store in stores), rtol=1e-6
    )


def test_training_that_keeps_the_best_worker(stores):
    for store, engine in zip(stores, ("hadoop", "local"), strict=True):
        cabcast.train(store, workers=4, rounds=2, combine="best", seed=5, engine=engine)
    assert_same_model(*stores)
    checkpoints = {file.name for file in walk(stores[0] / paths.CHECKPOINTS)}
    assert checkpoints >= {"round-2-winner.msgpack", *(f"worker-{n}.msgpack" for n in range(4))}


def test_the_intraday_network_learns_alike(folder):
    cabcast.ingest(folder, simulate_log("2024-01-01", "2024-02-05"))
    options = {"start": "2024-02-02", "every": "hour", "leads": 1, "workers": 2, "rounds": 1}
    on_yarn = cabcast.validate(folder, engine="hadoop", **options)
    (folder / paths.CHECKPOINTS).remove()
    local = cabcast.validate(folder, engine="local", **options)
    pd.testing.assert_frame_equal(on_yarn.forecasts, local.forecasts)


def test_default_training_resumes_after_its_driver_is_killed(stores):
    def count_first_rounds():
        return len(list_applications("cabcast Training round 1 of"))

    def has_done_a_round():
        return any("round-1-result" in file.name for file in walk(stores[0] / paths.CHECKPOINTS))

    before = count_first_rounds()
    command = [sys.executable, "-m", "cabcast", "--store", str(stores[0]), "--engine", "hadoop"]
    with subprocess.Popen([*command, "train"], start_new_session=True) as driver:
        try:
            wait_until(has_done_a_round)
        finally:
            os.killpg(driver.pid, signal.SIGKILL)
    assert cabcast.status(stores[0]).services[0].model is None

    subprocess.run([*command, "train"], check=True)

    assert count_first_rounds() == before + 1
    cabcast.train(stores[1], engine="local")
    assert_same_model(*stores)


def test_k_means(engine):
    random = np.random.default_rng(0)
    rows = random.normal(size=(6000, 3)) + 3 * random.integers(2, size=(6000, 3))
    there, here = (find_clusters(rows, Search(8, 8), each) for each in (engine, LocalEngine()))
    np.testing.assert_array_equal(there[1], here[1])
    np.testing.assert_array_equal(there[0].centres, here[0].centres)
