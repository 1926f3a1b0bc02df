"""What looks like stored trips is refused, and the hint leads to the count that it names."""

import pandas as pd
import pytest

import cabcast
from cabcast import CabcastError
from tests.support.logs import count_trips, read_counts, save, simulate_log, trips_at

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


@pytest.mark.parametrize("name", ["all.csv", "town.csv"])
def test_an_extract_withdraws_only_with_replace(store, tmp_path, name):
    extract = EAST[EAST["zone"] != "port"]
    cabcast.ingest(store, save(EAST, tmp_path / "all.csv"))
    [receipt] = cabcast.ingest(store, save(extract, tmp_path / name))
    assert f"lacks {len(EAST) - len(extract)} stored trips of its span, which stay" in str(receipt)
    assert stored(store) == count_trips(EAST)
    cabcast.ingest(store, tmp_path / name, replace=True)
    assert stored(store) == count_trips(extract)
    cabcast.remove(store, name, load="last")
    assert stored(store) == count_trips(EAST)


def test_a_remembered_answer_corrects_trips_and_withdraws_none(store, tmp_path):
    path, first, second = tmp_path / "export.csv", EAST.copy(), EAST.copy()
    first.iloc[100:130, 1] = second.iloc[100:160, 1] = "quay"
    cabcast.ingest(store, save(EAST, path))
    with pytest.raises(CabcastError, match=r"30 of .* other zones.*have 1,230.*True`: 1,200\."):
        cabcast.ingest(store, save(first, path))
    cabcast.ingest(store, path, replace=True)
    [receipt] = cabcast.ingest(store, save(second.drop(second.index[500:900:2]), path))
    assert (receipt.outcome.corrected, receipt.outcome.withdrawn) == (30, 0)
    assert stored(store) == count_trips(second)


@pytest.mark.parametrize("column", ["zone", "dropoff_time", "pickup_time", "both times"])
def test_one_changed_row_with_no_id_is_asked_about(store, column):
    log = EAST.assign(dropoff_time=EAST["pickup_time"] + pd.to_timedelta(EAST.index + 60, "s"))
    edition, row = log.copy(), log.index[600]
    if column == "zone":
        edition.loc[row, column] = "quay"
    else:
        edition.loc[row, [column] if column in log else ["pickup_time", "dropoff_time"]] += (
            pd.Timedelta(seconds=50)
        )
    cabcast.ingest(store, log)
    with pytest.raises(CabcastError, match=r"1 of its 1,200 rows .*have 1,201"):
        cabcast.ingest(store, edition)


def test_the_same_trips_under_other_ids_are_asked_about(store):
    cabcast.ingest(store, EAST.assign(trip_id=[f"a{n}x" for n in EAST.index]))
    with pytest.raises(CabcastError, match="they have other ids"):
        cabcast.ingest(store, EAST.assign(trip_id=[f"b{n}x" for n in EAST.index]))


def test_equal_rows_count_as_often_as_in_the_file_that_has_most(store, tmp_path):
    x, y, z = "2024-03-01 08:00", "2024-03-01 08:20", "2024-03-01 08:41"
    for times in ([x, x, y], [x, x, x, z], [x, y]):
        cabcast.ingest(store, save(trips_at(*times), tmp_path / "export.csv"))
    assert stored(store) == count_trips(trips_at(x, x, x, y, z))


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
