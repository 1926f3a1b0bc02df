"""Count tables are upserted by time and zone."""

import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast import CabcastError
from tests.support.logs import read_counts, save


def count_table(pickups, start="2024-01-01", periods=10, freq="D", zones=("mill", "quay")):
    times = pd.date_range(start, periods=periods, freq=freq)
    return pd.DataFrame(
        {"time": times.repeat(len(zones)), "zone": list(zones) * periods, "pickups": pickups}
    )


def total(store):
    return cabcast.demand(store)["pickups"].sum()


@pytest.mark.parametrize("freq", ["D", "h"])
def test_one_corrected_row_leaves_the_other_cells(store, tmp_path, freq):
    cabcast.ingest(store, save(count_table(10, periods=48, freq=freq), tmp_path / "counts.csv"))
    patch = count_table([7, None], "2024-01-02", periods=1)
    cabcast.ingest(store, save(patch, tmp_path / "counts.csv"))
    assert total(store) == 960 - 3


def test_another_files_different_count_needs_an_answer(store, tmp_path):
    cabcast.ingest(store, save(count_table(10), tmp_path / "counts_20240110.csv"))
    cabcast.ingest(store, save(count_table(10, "2024-01-09", 3), tmp_path / "counts_20240111.csv"))
    revised = save(count_table(4, "2024-01-11", 2), tmp_path / "counts_20240112.csv")
    with pytest.raises(CabcastError, match=r"add=True`: those cells .* 28\..*replace=True`: 8\."):
        cabcast.ingest(store, revised)
    cabcast.ingest(store, revised, replace=True)
    cabcast.ingest(store, save(count_table(5, "2024-01-12", 2), tmp_path / "counts_20240113.csv"))
    assert total(store) == 200 + 8 + 20


def test_add_adds_at_the_same_path_and_replace_touches_one_depot(store, tmp_path):
    east, west, path = count_table(np.arange(20)), count_table(100), tmp_path / "counts.csv"
    cabcast.ingest(store, save(east, path))
    cabcast.ingest(store, save(west, path), add=True)
    assert total(store) == 190 + 2000
    west.loc[3, "pickups"] = 50
    cabcast.ingest(store, save(west, path), replace=True)
    assert total(store) == 190 + 1950


def test_a_blank_is_unknown_until_a_count_comes(store, tmp_path):
    cabcast.ingest(store, save(count_table([10] * 19 + [None]), tmp_path / "a.csv"))
    assert np.argwhere(np.isnan(store.history().daily)).tolist() == [[9, 1]]
    assert len(cabcast.demand(store)) == 19
    cabcast.ingest(store, save(count_table(10, "2024-01-10", 2), tmp_path / "b.csv"))
    assert store.history().daily.sum() == 220


def test_hours_and_their_daily_sums_count_once(store):
    cabcast.ingest(store, count_table(48, periods=2))
    cabcast.ingest(store, hours := count_table(2, periods=72, freq="h"))
    cabcast.ingest(store, count_table(48, periods=3))
    assert read_counts(cabcast.demand(store, every="hour")) == read_counts(hours)


def test_citywide_counts_do_not_silently_add_to_zones(store):
    cabcast.ingest(store, count_table(10))
    with pytest.raises(CabcastError, match="add=True"):
        cabcast.ingest(store, count_table(20, zones=[""]).drop(columns="zone"))


@pytest.mark.parametrize(("name", "days"), [("west.csv", 10), ("east.csv", 9)])
def test_add_adds_equal_counts_and_only_once(store, tmp_path, name, days):
    cabcast.ingest(store, save(count_table(1), tmp_path / "east.csv"))
    for _ in range(2):
        cabcast.ingest(store, save(count_table(1, periods=days), tmp_path / name), add=True)
    assert total(store) == 20 + 2 * days


def test_an_added_table_that_grows_is_one_table(store, tmp_path):
    for days in (10, 11):
        for name, count in (("east.csv", 1), ("west.csv", 100)):
            cabcast.ingest(store, save(count_table(count, periods=days), tmp_path / name), add=True)
    assert total(store) == 22 * 101


@pytest.mark.parametrize("answer", ["add", "replace"])
def test_another_depots_table_at_the_same_path_is_asked_about(store, tmp_path, answer):
    cabcast.ingest(store, save(count_table(10), tmp_path / "counts.csv"))
    with pytest.raises(CabcastError, match=r"20 of the 20 cells.*have 260\..*replace=True`: 60\."):
        cabcast.ingest(store, save(count_table(3), tmp_path / "counts.csv"))
    cabcast.ingest(store, tmp_path / "counts.csv", **{answer: True})
    assert total(store) == {"add": 260, "replace": 60}[answer]


def test_a_feeds_own_table_may_correct_a_few_cells(store, tmp_path):
    cabcast.ingest(store, save(count_table(10), tmp_path / "counts_20240110.csv"))
    revised = count_table([10] * 17 + [4] * 3)
    [receipt] = cabcast.ingest(store, save(revised, tmp_path / "counts_20240111.csv"))
    assert (receipt.outcome.corrected, total(store)) == (3, 182)
