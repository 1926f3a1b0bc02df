"""What looks like stored trips is refused, and the hint leads to the count that it names."""

import pandas as pd
import pytest

import cabcast
from cabcast import CabcastError
from tests.support.logs import count_trips, read_counts, save, simulate_log

EAST, WEST = (simulate_log("2024-03-01", "2024-03-04", seed=seed) for seed in (0, 1))


def stored(store):
    return read_counts(cabcast.demand(store, every="5min"))


@pytest.mark.parametrize("hours", [5, -1])
def test_the_same_trips_on_another_clock(store, tmp_path, hours):
    wrong = EAST.assign(pickup_time=EAST["pickup_time"] + pd.Timedelta(hours=hours))
    cabcast.ingest(store, save(wrong, tmp_path / "export.csv"))
    with pytest.raises(CabcastError, match=rf"differ by {abs(hours)} h.*replace=True`: 1,200\."):
        cabcast.ingest(store, save(EAST, tmp_path / "export.csv"))
    cabcast.ingest(store, tmp_path / "export.csv", replace=True)
    assert stored(store) == count_trips(EAST)


def test_an_added_depot_does_not_make_rounded_trips_add_up(store, tmp_path):
    cabcast.ingest(store, save(EAST, tmp_path / "export.csv"))
    cabcast.ingest(store, save(WEST, tmp_path / "export.csv"), add=True)
    rounded = WEST.assign(pickup_time=WEST["pickup_time"].dt.floor("min"))
    with pytest.raises(CabcastError, match="rounded differently"):
        cabcast.ingest(store, save(rounded, tmp_path / "resaved.csv"))
    cabcast.ingest(store, tmp_path / "resaved.csv", replace=True)
    assert stored(store) == count_trips(EAST, WEST)


@pytest.mark.parametrize("answer", ["add", "replace"])
@pytest.mark.parametrize("column", ["zone", "cab"])
def test_an_extract_withdraws_nothing_unasked(store, tmp_path, column, answer):
    log = EAST.assign(cab=["port", "b", "c"] * 400)
    log.loc[log.index[-1], ["zone", "cab"]] = "north", "b"  # or it may be an older export
    extract = log[log[column] != "port"]
    cabcast.ingest(store, save(log, tmp_path / "all.csv"))
    with pytest.raises(CabcastError, match=rf"all 1,200 stay.*replace=True`: {len(extract)} stay"):
        cabcast.ingest(store, save(extract, tmp_path / "town.csv"))
    cabcast.ingest(store, tmp_path / "town.csv", **{answer: True})
    assert stored(store) == count_trips(log if answer == "add" else extract)


@pytest.mark.parametrize("fault", ["pickup", "date"])
def test_one_corrected_row_is_known_by_its_id(store, fault):
    ends = EAST["pickup_time"] + pd.Timedelta(seconds=1237)
    log = EAST.assign(dropoff_time=ends, trip_id=EAST.index + 7000)
    wrong = log.copy()
    if fault == "pickup":
        wrong.loc[9, ["pickup_time", "zone"]] = log["pickup_time"][8], "elsewhere"
    else:
        wrong.loc[9, ["pickup_time", "dropoff_time"]] += pd.Timedelta(days=2)
    cabcast.ingest(store, wrong)
    cabcast.ingest(store, log.loc[[9]])
    assert stored(store) == count_trips(log)
