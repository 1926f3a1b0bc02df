"""A store that release 0.2.0 recorded opens whole, and takes its fleet's next exports."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import cabcast
from cabcast.store.snapshot import take_checksum
from tests.support.logs import count_trips, read_counts, read_quarter_hours, save
from tests.support.old_exports import COUNTS, EAST, EXTRACT, GREEN, TRUE_EAST, WEST

VERSION_2 = Path(__file__).parent / "simulated_store_v2"
RECORDED = json.loads(VERSION_2.with_suffix(".json").read_text())


@pytest.fixture
def store(tmp_path):
    return shutil.copytree(VERSION_2, tmp_path / "store")


def stored(store):
    return read_counts(cabcast.demand(store, service="fleet", every="5min"))


def read_advice(store):
    return cabcast.status(store, service="fleet").services[0].advice


def check_figures(store):
    for service, pickups in RECORDED["pickups"].items():
        assert cabcast.demand(store, service=service)["pickups"].sum() == pickups
    assert stored(store) == count_trips(TRUE_EAST, EXTRACT)
    revenue = cabcast.demand(store, service="fleet", measure="revenue")["revenue"]
    assert revenue.sum() == RECORDED["revenue"]
    assert str(read_quarter_hours(cabcast.Store(store)).end) == RECORDED["complete_until"]
    assert cabcast.scores(store, service="fleet")["mae"].tolist() == RECORDED["mae"]
    assert len(cabcast.models(store, service="fleet")) == 2
    [fleet] = cabcast.status(store, service="fleet").services
    assert ([feed.name for feed in fleet.feeds], len(fleet.loads)) == (["east", "west"], 6)
    assert "load 6 (/exports/cards.csv) withdrew 196 trips" in fleet.advice
    assert "load 5" not in fleet.advice  # It only moved a trip.


def test_it_reads_the_same_before_and_after_its_first_change(store):
    before = {file: file.read_bytes() for file in store.rglob("*.*")}
    check_figures(store)
    assert cabcast.repair(store) == []
    assert {file: file.read_bytes() for file in before} == before

    forecast = cabcast.forecast(store, service="fleet", days=2)
    assert forecast["forecast"].tolist() == RECORDED["forecast"]
    cabcast.configure(store, location=(40.7, -74.0))
    assert json.loads((store / "catalog.json").read_text())["format_version"] == 3
    check_figures(store)
    assert cabcast.repair(store) == []


def test_the_stored_hashes_go_on_matching(store, tmp_path):
    later = TRUE_EAST[-300:].copy()
    later.loc[1100, "zone"] = "quay"
    [receipt] = cabcast.ingest(store, save(later, tmp_path / "east.csv"))
    assert (receipt.outcome.new, receipt.outcome.corrected, receipt.feeds) == (0, 1, ("east",))
    assert stored(store) == count_trips(TRUE_EAST[:-300], later, EXTRACT)


@pytest.mark.parametrize("way", ["the log again", "the extract again", "remove", "a later export"])
def test_withdrawn_trips_come_back(store, tmp_path, way):
    if way == "remove":
        cabcast.remove(store, "cards.csv", load=6)
    else:
        log = {"the log again": WEST, "the extract again": EXTRACT}.get(way, WEST[::-1])
        cabcast.ingest(store, save(log, tmp_path / "again.csv"))
    assert stored(store) == count_trips(TRUE_EAST, WEST)
    assert read_advice(store) == ""
    if way == "a later export":
        cabcast.remove(store, "cards.csv")
        assert stored(store) == count_trips(TRUE_EAST, WEST)


def test_a_withdrawal_can_be_confirmed(store, tmp_path):
    cabcast.ingest(store, save(EXTRACT, tmp_path / "cards.csv"), replace=True)
    assert (stored(store), read_advice(store)) == (count_trips(TRUE_EAST, EXTRACT), "")


def test_removing_an_old_patch_undoes_its_move(store):
    cabcast.remove(store, "east.csv", load=5)
    assert stored(store) == count_trips(EAST, EXTRACT)


def test_counts_and_months_are_known_and_can_be_corrected(store, tmp_path):
    for table, name in ((COUNTS, "counts.csv"), (GREEN[::-1], "green_tripdata_2024-03.csv")):
        service = "counted" if name == "counts.csv" else None
        [receipt] = cabcast.ingest(store, save(table, tmp_path / name), service=service)
        assert not receipt.changed
    filled = pd.concat([COUNTS[:-1], COUNTS[-1:].assign(pickups=5)])
    cabcast.ingest(store, filled, service="counted")
    assert cabcast.demand(store, service="counted")["pickups"].sum() == 366


def test_rows_that_were_in_the_future_become_bookings(store):
    """The store is made to say that its loads came while its last trips were still to come."""
    log = pd.concat([TRUE_EAST, EXTRACT])
    loaded = log["pickup_time"].max() - pd.Timedelta("30h")
    catalog = json.loads((store / "catalog.json").read_text())
    stamp = loaded.tz_localize(catalog["city"]["timezone"]).isoformat()
    for page in (store / "loads/service=fleet").iterdir():
        loads = {key: n | {"loaded_at": stamp} for key, n in json.loads(page.read_text()).items()}
        page.write_text(json.dumps(loads))
        catalog["checksums"][str(page.relative_to(store))] = take_checksum(page.read_bytes())
    (store / "catalog.json").write_text(json.dumps(catalog))
    for _ in ("as it is", "after its first change"):
        assert stored(store) == count_trips(log[log["pickup_time"] <= loaded])
        booked = cabcast.demand(store, service="fleet", measure="booked")["booked"]
        assert booked.sum() == (log["pickup_time"] > loaded).sum() > 0
        assert cabcast.status(store, service="fleet").services[0].last_day == loaded.date()
        cabcast.configure(store, holidays="US-NJ")


def test_covariates_by_the_day_go_on_beside_newer_ones(store, tmp_path):
    """The store is given a table of covariates as release 0.2.0 wrote it, with no hours."""
    days, path = pd.date_range("2024-03-01", periods=2).date, "sources/covariates/old.parquet"
    cells = {"name": "fare", "date": days, "zone": "", "value": [1.0, 2.0], "revision": 1}
    (store / path).parent.mkdir(parents=True)
    pd.DataFrame(cells).astype({"name": object, "zone": object}).to_parquet(store / path)
    catalog = json.loads((store / "catalog.json").read_text())
    catalog["checksums"][path] = take_checksum((store / path).read_bytes())
    table = {"source": "old.csv", "kind": "covariates", "path": path, "originals": [], "rows": 2}
    catalog["side_tables"].append(table | {"reading": "", "loaded_at": "2024-03-01T00:00:00Z"})
    (store / "catalog.json").write_text(json.dumps(catalog))

    def read_fares():
        [fare] = cabcast.Store(store).history("fleet").covariates
        return fare.values.tolist()

    assert read_fares() == [1, 2]
    newer = pd.DataFrame({"date": days[1:], "fare": 3})
    cabcast.ingest(store, newer, options=cabcast.ReadOptions(kind="covariates"))
    assert read_fares() == [1, 3]
