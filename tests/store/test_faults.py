import errno
import itertools
import os

import duckdb
import pytest

import cabcast
from cabcast import CabcastError
from tests.support import faults
from tests.support.faults import EARLY, LATE, LOG, expect_demand, read_demand
from tests.support.logs import between, save


@pytest.fixture
def store(tmp_path):
    """Holds the early edition of an export, whose late edition waits to be ingested."""
    faults.ingest(tmp_path / "store", save(EARLY, tmp_path / "export.csv"))
    save(LATE, tmp_path / "export.csv")
    return tmp_path / "store"


@pytest.mark.slow
def test_an_ingest_killed_at_fifty_moments(tmp_path):
    faults.check_killed_ingest(tmp_path, tmp_path, moments=50)


@pytest.mark.slow
def test_a_training_killed_at_fifty_moments(store, tmp_path):
    left_old = faults.kill_at_random_moments(
        store, tmp_path / "copy", faults.train, [], faults.read_forecast, moments=50
    )
    assert left_old > 0


@pytest.mark.slow
def test_an_ingest_that_dies_before_each_of_its_renames(store, tmp_path):
    states = []
    for renames in itertools.count():
        faults.copy_store(store, tmp_path / "copy")
        arguments = (tmp_path / "copy", tmp_path / "export.csv", renames)
        process = faults.PROCESSES.Process(target=faults.ingest_and_die, args=arguments)
        process.start()
        process.join()
        states.append(
            [expect_demand(EARLY), expect_demand(LOG)].index(read_demand(tmp_path / "copy"))
        )
        faults.ingest(tmp_path / "copy", tmp_path / "export.csv")
        assert len(list((tmp_path / "copy").glob("demand/*/*.parquet"))) == 4
        assert not (tmp_path / "copy" / "pending").exists()
        if process.exitcode == 0:
            break
    assert states == sorted(states)
    assert states.count(0) > 1 < states.count(1)


@pytest.mark.slow
def test_writers_at_once_lose_nothing(tmp_path):
    faults.check_writers_at_once(tmp_path / "store", tmp_path)


@pytest.mark.slow
def test_a_reader_never_sees_two_editions_mixed(tmp_path):
    faults.check_reader_during_writes(tmp_path / "store", tmp_path)


@pytest.mark.parametrize("writes_left", range(5))
def test_a_disk_that_fills_leaves_the_old_store(store, tmp_path, monkeypatch, writes_left):
    writes, flush = itertools.count(), os.fsync

    def flush_until_full(descriptor):
        if next(writes) >= writes_left:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        flush(descriptor)

    before = sorted(store.rglob("*"))
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", flush_until_full)
        with pytest.raises(CabcastError, match="is full"):
            faults.ingest(store, tmp_path / "export.csv")
    assert sorted(store.rglob("*")) == before
    assert read_demand(store) == expect_demand(EARLY)


@pytest.mark.parametrize("damage", [lambda file: file.write_bytes(b"PAR1"), os.remove])
def test_a_damaged_month_is_named_and_can_be_loaded_again(store, tmp_path, damage):
    for table in ("demand", "records"):
        damage(store / table / "service=fleet" / "2024-02.parquet")
    with pytest.raises(CabcastError, match=r"2024-02\.parquet is damaged.*cabcast.repair"):
        read_demand(store)
    advice, _ = cabcast.repair(store)
    assert "export.csv" in advice
    assert read_demand(store) == expect_demand(EARLY.drop(between(LOG, "2024-02", "2024-03").index))
    faults.ingest(store, save(EARLY, tmp_path / "export.csv"))
    assert read_demand(store) == expect_demand(EARLY)


def test_a_months_counts_outlive_its_damaged_records(store, tmp_path):
    (store / "records/service=fleet/2024-02.parquet").write_bytes(b"PAR1")
    [advice] = cabcast.repair(store)
    assert "rebuilt from the counts of 2024-02, which stay" in advice
    assert read_demand(store) == expect_demand(EARLY)
    faults.ingest(store, tmp_path / "export.csv")
    assert read_demand(store) == expect_demand(LOG)
    faults.ingest(store, save(EARLY, tmp_path / "export.csv"))
    assert read_demand(store) == expect_demand(LOG)


def test_a_tlc_months_counts_outlive_its_damaged_measures(tmp_path):
    month = save(between(LOG, "2024-02", "2024-03"), tmp_path / "city_tripdata_2024-02.csv")
    faults.ingest(tmp_path / "store", month)
    before = read_demand(tmp_path / "store")
    (tmp_path / "store/measures/service=city/2024-02.parquet").write_bytes(b"PAR1")
    assert "the counts stay" in cabcast.repair(tmp_path / "store")[0]
    assert read_demand(tmp_path / "store") == before
    assert cabcast.ingest(tmp_path / "store", month)[0].changed


@pytest.mark.parametrize(
    "path",
    ["catalog.json", "daily/service=fleet/days.parquet", "demand/service=fleet/2024-02.parquet"],
)
def test_what_is_derived_is_rebuilt(store, path):
    (store / path).write_bytes(b"\xff{")
    with pytest.raises(CabcastError, match=f"{path} is damaged"):
        read_demand(store)
    assert len(cabcast.repair(store)) == 1
    assert read_demand(store) == expect_demand(EARLY)
    assert cabcast.repair(store) == []


@pytest.mark.parametrize("name", ["catalog.json", "catalog.copy.json"])
def test_repair_notices_a_catalog_that_differs_from_its_copy(store, name):
    whole = (store / name).read_text()
    (store / name).write_text(whole.replace('"delay_days":null', '"delay_days":9'))
    [advice] = cabcast.repair(store)
    assert advice.startswith(f"{name} differed")
    assert (store / name).read_text() == whole


@pytest.mark.slow
def test_a_remove_that_dies_before_each_of_its_renames_finishes_when_run_again(store, tmp_path):
    faults.ingest(store, tmp_path / "export.csv")
    copy = tmp_path / "copy"
    for renames in itertools.count():
        faults.copy_store(store, copy)
        process = faults.PROCESSES.Process(target=faults.remove_and_die, args=(copy, renames))
        process.start()
        process.join()
        if process.exitcode == 0:
            break
        cabcast.remove(copy, "export.csv", load="last")
        facts = duckdb.execute(f"select sum(pickups) from '{copy}/demand/*/*.parquet'")
        assert facts.fetchone() == (len(EARLY),)
        assert cabcast.repair(copy) == []
    assert renames > 5
