"""Demand read a block at a time."""

import numpy as np
import pytest

import cabcast
from cabcast.store import demand
from cabcast.store.dataset import read_dataset
from cabcast.store.history import read_history
from cabcast.store.spans import to_seconds
from tests.support.towns import simulate_trips


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = cabcast.Store(tmp_path_factory.mktemp("history"))
    cabcast.ingest(store, simulate_trips("2024-01-28", "2024-02-04", 100), service="fleet")
    return store


def test_the_size_of_a_block_changes_nothing(store, monkeypatch):
    whole = store.history(hourly=True)
    monkeypatch.setattr("cabcast.core.blocks.BLOCK_CELLS", 50)
    monkeypatch.setattr("cabcast.store.facts._BATCH_ROWS", 2)
    cut = store.history(hourly=True)
    assert cut.zones == whole.zones
    np.testing.assert_array_equal(cut.daily, whole.daily)
    np.testing.assert_array_equal(cut.hourly, whole.hourly)
    np.testing.assert_array_equal(cut.hourly.sum(axis=1), cut.daily)


@pytest.mark.parametrize("measure", ["pickups", "cab-hours"])
def test_a_window_holds_its_days_of_the_whole(store, measure):
    whole = store.history(hourly=True, measure=measure)
    window = tuple(map(to_seconds, whole.days[[2, 5]].tolist()))
    part = store.read(lambda snapshot: read_history(snapshot, "fleet", True, measure, window))
    for name in ("days", "daily", "hourly"):
        np.testing.assert_array_equal(getattr(part, name), getattr(whole, name)[2:5])


@pytest.mark.parametrize("hourly", [False, True])
def test_a_dataset_of_cab_hours_reads_each_measures_days_once(store, monkeypatch, hourly):
    read, read_days = [], demand.read_days

    def note(snapshot, service, measure="pickups", window=None):
        read.append(measure)
        return read_days(snapshot, service, measure, window)

    monkeypatch.setattr(demand, "read_days", note)
    store.read(lambda snapshot: read_dataset(snapshot, "fleet", hourly, "cab-hours"))
    assert read == ["pickups", "cab-hours"]
