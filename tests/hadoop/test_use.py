"""The cluster as its users meet it."""

import os
import subprocess
import sys
import sysconfig
import time
import venv
from pathlib import Path

import pandas as pd
import pytest

import cabcast
from cabcast.filesystem.hdfs.site import find_hadoop
from tests.support.logs import save, simulate_log

CHECKOUT = Path(__file__).parents[2]

pytestmark = pytest.mark.hadoop


def test_commands_print_on_hdfs_what_they_do_on_a_disk(cli, folder, data, tmp_path):
    export = save(simulate_log("2023-01-01", "2023-04-15", per_day=200), tmp_path / "export.csv")
    (folder / "incoming" / "weather.csv").write_bytes(
        (data / "weather/central_park.csv").read_bytes()
    )
    commands = [
        ["configure", "--timezone", "America/New_York", "--holidays", "US-NY"],
        ["ingest", export, folder / "incoming"],
        ["demand", "--every", "hour"],
        ["weather", "--from", "2023-01-01"],
        ["validate", "--from", "2023-04-01", "--horizon", 7, "--rounds", 1, "--workers", 1],
        ["train", "--rounds", 1, "--workers", 1],
        ["forecast", "--start", "2023-04-15"],
        ["drivers"],
        ["cluster"],
        ["alerts", "--in-zone", "north"],
        ["repair"],
    ]
    store = folder / "store"
    for command in commands:
        assert cli("--store", store, *command).stdout == cli(*command).stdout
    assert "export.csv" in cli("--store", store, "status").stdout
    assert "1,true,2023-04-14" in cli("--store", store, "models", "--use", 1).stdout
    cli("--store", store, "report", "--output", "page.html")
    assert "north" in (tmp_path / "page.html").read_text()
    cli("--store", store, "remove", export)
    assert "export.csv" not in cli("--store", store, "status").stdout


def test_a_job_on_a_plain_file_runs_from_a_wheel(data, tmp_path):
    uv, python = Path(sys.executable).with_name("uv"), tmp_path / "venv" / "bin" / "python"
    subprocess.run([uv, "build", "--wheel", "--out-dir", tmp_path, CHECKOUT], check=True)
    venv.create(tmp_path / "venv", symlinks=True)
    install = [uv, "pip", "install", "--no-deps", "--python", python, *tmp_path.glob("*.whl")]
    subprocess.run(install, check=True)
    # It borrows the dependencies. The checkout's own .pth file is not followed from there.
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    taps = data / "points" / "shenzhen_bus_taps.csv"

    done = subprocess.run(
        [python.with_name("cabcast"), "--engine", "hadoop", "stops", taps, "--output", "s.parquet"],
        cwd=tmp_path,
        env=os.environ | {"HADOOP_HOME": str(find_hadoop().resolve().parents[1]), "PYTHONPATH": ""},
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stderr
    assert "application_" in done.stderr
    expected = cabcast.stops(taps, engine="local")["stop"]
    assert pd.read_parquet(tmp_path / "s.parquet")["stop"].tolist() == expected.tolist()


@pytest.mark.skipif(
    "CABCAST_HADOOP_STATE" not in os.environ, reason="it stops the cluster: use `make test-hadoop`"
)
def test_a_stopped_cluster_is_reported_and_keeps_its_data(cli, folder, tmp_path):
    def cluster(command):
        subprocess.run([CHECKOUT / "hadoop" / "cluster", command], check=True)

    def read_pids():
        return {f.read_text() for f in Path(os.environ["CABCAST_HADOOP_STATE"]).glob("pids/*")}

    export = save(simulate_log("2024-01-01", "2024-01-09"), tmp_path / "export.csv")
    cli("--store", folder, "ingest", export)
    before, pids = cli("--store", folder, "demand").stdout, read_pids()
    cluster("up")
    assert read_pids() == pids

    cluster("down")
    try:
        started = time.monotonic()
        refusal = cli("--store", folder, "--engine", "hadoop", "train", fails=True)
        assert time.monotonic() - started < 30
        assert "HDFS is down" in refusal.stderr
    finally:
        cluster("up")
    assert cli("--store", folder, "demand").stdout == before
