"""The store as other programs, and later releases, see it."""

import json
import shutil
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import cabcast
from cabcast import CabcastError
from tests.support.logs import count_trips, simulate_log

VERSION_1 = Path(__file__).parent / "simulated_store_v1"
LOG = simulate_log("2024-01-20", "2024-02-10", per_day=50)


def test_duckdb_reads_the_tables_as_they_are(tmp_path):
    cabcast.ingest(tmp_path, LOG, service="Night Cabs/2")
    facts = duckdb.execute(
        "select service, time, zone, sum(pickups)::int from read_parquet(?) group by all",
        [f"{tmp_path}/demand/*/*.parquet"],
    ).fetchall()
    assert {row[0] for row in facts} == {"night cabs/2"}
    assert {(pd.Timestamp(time), zone): n for _, time, zone, n in facts} == count_trips(LOG)


@pytest.mark.parametrize("service", ["../../out", "..", "<b>'x\"", "=1+1", "a\\b", "%2e"])
def test_no_service_name_leaves_its_folder(tmp_path, service):
    store = tmp_path / "deep" / "store"
    cabcast.ingest(store, LOG, service=service)
    assert all(store in path.parents for path in tmp_path.rglob("*.parquet"))
    assert len(list((store / "demand").iterdir())) == 1
    assert cabcast.demand(store, service=service)["pickups"].sum() == len(LOG)


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    (tmp_path / "catalog.json").write_text(json.dumps({"format_version": 4, "services": 7}))
    for command in (cabcast.status, cabcast.repair, lambda store: cabcast.ingest(store, LOG)):
        with pytest.raises(CabcastError, match=r"format version 4.*Upgrade"):
            command(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["catalog.json"]


def test_a_store_of_format_version_1_opens_whole(tmp_path):
    store = shutil.copytree(VERSION_1, tmp_path / "store")
    recorded = json.loads((VERSION_1.parent / "simulated_store_v1.json").read_text())
    assert cabcast.repair(store) == []
    assert cabcast.status(store).is_simulated
    assert cabcast.demand(store, every="5min")["pickups"].sum() == recorded["pickups"]
    assert cabcast.weather(store)["rain_mm"].sum() == pytest.approx(recorded["rain_mm"])
    assert cabcast.Store(store).zones().names["1"].name == recorded["first_zone"]
    assert [event.name for event in cabcast.Store(store).history().events] == recorded["events"]
    forecast = cabcast.forecast(store, start=recorded["start"], days=2)
    assert forecast["forecast"].tolist() == recorded["forecast"]
    assert forecast["hi95"].tolist() == pytest.approx(recorded["hi95"], rel=0.15)
    assert "simulated" in cabcast.report(store, output=tmp_path / "report.html").read_text().lower()
