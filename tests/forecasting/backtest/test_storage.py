import shutil
from pathlib import Path

import pytest

import cabcast
from cabcast.forecasting.backtest.storage import read_validation
from tests.support.track_records import day, simulate_counts

VERSION_1 = Path(__file__).parents[2] / "store" / "simulated_store_v1"
FILES = {"learnt.csv": (0, 20), "middle.csv": (20, 60), "scored.csv": (60, 70)}


@pytest.fixture(scope="module")
def validated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("validated")
    store = cabcast.Store(folder / "store")
    for name, span in FILES.items():
        simulate_counts(*span).to_csv(folder / name, index=False)
        cabcast.ingest(store, folder / name, service="fleet")
    cabcast.validate(store, start=day(56), model="gp")
    return store.root.path


@pytest.fixture
def store(validated, tmp_path):
    return cabcast.Store(shutil.copytree(validated, tmp_path / "store"))


def read(store):
    history = store.history()
    return store.read(lambda snapshot: read_validation(snapshot, history))


@pytest.mark.parametrize(
    ("first", "until", "scale", "is_outdated"),
    [(70, 90, 3, False), (69, 75, 1.05, False), (60, 70, 1.2, True), (0, 20, 2, True)],
    ids=["newer days", "a few late trips", "scored days", "learnt days"],
)
def test_only_a_change_to_its_own_demand_outdates_it(store, first, until, scale, is_outdated):
    cabcast.ingest(store, simulate_counts(first, until, scale), service="fleet", replace=True)
    assert read(store).is_outdated == is_outdated


@pytest.mark.parametrize("name", FILES)
def test_removing_its_demand_outdates_it(store, name):
    cabcast.remove(store, name)
    assert read(store).is_outdated


def test_one_of_format_1_opens_and_still_holds():
    stored = read(cabcast.Store(VERSION_1))
    assert not stored.is_outdated
    assert len(stored.validation.groups)
    assert stored.validation.by_round.empty
