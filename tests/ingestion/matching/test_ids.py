"""A trip is known by its id, unless the id is given to different trips."""

import uuid

import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast import CabcastError
from tests.support.logs import between, count_trips, read_counts, save, simulate_log

LOG = simulate_log("2024-03-25", "2024-04-01", per_day=100).reset_index(drop=True)
LOG = LOG.assign(
    dropoff_time=LOG["pickup_time"] + pd.to_timedelta(300 + LOG.index * 37 % 900, "s"),
    dropoff_zone=np.random.default_rng(1).choice(["north", "south", "port"], len(LOG)),
    cab=LOG.index % 7,
    trip_id=LOG.index + 5000,
)
TIMES = ["pickup_time", "dropoff_time"]


def stored(store):
    return read_counts(cabcast.demand(store, every="5min"))


def delay(trips, **by):
    return trips.assign(**{name: trips[name] + pd.Timedelta(**by) for name in TIMES})


@pytest.mark.parametrize(
    "ids",
    [
        [
            uuid.UUID(int=(0x80 + n % 100) << 120 | (0x80 + n // 100) << 112).bytes
            for n in LOG.index
        ],
        [f"a0B{n // 2}{'xX'[n % 2]}" for n in LOG.index],
    ],
    ids=["binary", "letter case"],
)
def test_ids_count_exactly_as_written(store, tmp_path, ids):
    log = LOG.assign(trip_id=ids, pickup_time=LOG["pickup_time"].dt.floor("6h"))
    for half in (0, 1):
        log[half::2][["trip_id", "pickup_time", "zone"]].to_parquet(tmp_path / "log.parquet")
        cabcast.ingest(store, tmp_path / "log.parquet", options=cabcast.ReadOptions(feed="a"))
    assert stored(store) == count_trips(log)


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("other", ["second cab", "return leg"])
def test_trips_that_share_a_bookings_id_all_count(store, tmp_path, other, together):
    first = LOG[::10]
    if other == "second cab":
        more = first.assign(cab=99, dropoff_time=first["dropoff_time"] + pd.Timedelta(seconds=41))
    else:
        more = delay(first, hours=3).assign(zone=first["dropoff_zone"], dropoff_zone=first["zone"])
    for export in [pd.concat([LOG, more])] if together else [LOG, more]:
        cabcast.ingest(store, save(export, tmp_path / "export.csv"))
    assert stored(store) == count_trips(LOG, more)


def test_a_row_that_a_file_repeats_or_corrects_under_its_id_counts_once(store):
    corrected = LOG[5:6].assign(zone="quay")
    [receipt] = cabcast.ingest(store, pd.concat([LOG, LOG[:3], corrected]))
    assert (receipt.outcome.new, receipt.outcome.known) == (len(LOG), 4)
    assert stored(store) == count_trips(LOG.drop(5), corrected)


@pytest.mark.parametrize("days", [2, 100])
def test_a_trip_moved_to_another_month_counts_once_until_the_move_is_removed(store, tmp_path, days):
    cabcast.ingest(store, save(LOG, tmp_path / "export.csv"))
    moved = delay(LOG[-1:], days=days)
    for name in ("patch.csv", "patch again.csv"):
        cabcast.ingest(store, save(pd.concat([moved, LOG[:1]][: len(name) // 7]), tmp_path / name))
        assert sum(stored(store).values()) == len(LOG)
    assert stored(store) == count_trips(LOG[:-1], moved)
    cabcast.remove(store, "patch.csv")
    assert sum(stored(store).values()) == len(LOG)
    cabcast.remove(store, "patch again.csv")
    assert stored(store) == count_trips(LOG)


def test_a_whole_new_edition_may_change_all_of_a_row(store):
    log = LOG[["trip_id", "pickup_time", "zone"]]
    edition = log.copy()
    edition.loc[250, ["pickup_time", "zone"]] = log["pickup_time"][420], "quay"
    cabcast.ingest(store, log)
    [receipt] = cabcast.ingest(store, edition)
    assert receipt.outcome.corrected == 1
    assert stored(store) == count_trips(edition)


def test_an_older_version_does_not_win(store, tmp_path):
    log = LOG.assign(updated_at=LOG["dropoff_time"])
    newer = log[:20].assign(zone="quay", updated_at=pd.Timestamp("2024-04-02"))
    cabcast.ingest(store, save(newer, tmp_path / "newer.csv"))
    [receipt] = cabcast.ingest(store, save(log, tmp_path / "older.csv"))
    assert receipt.outcome.corrected == 0
    assert stored(store) == count_trips(newer, log[20:])
    cabcast.remove(store, "newer.csv")
    assert stored(store) == count_trips(log)


def test_a_counter_that_starts_again_each_day_merges_no_trips(store, tmp_path):
    log = between(LOG, "2024-03-25", "2024-03-28")[::8][["pickup_time", "zone"]]
    log["job_no"] = 500 + log.groupby(log["pickup_time"].dt.day).cumcount()
    for _, export in log.groupby(log["pickup_time"].dt.floor("8h")):
        cabcast.ingest(store, save(export, tmp_path / "export.csv"))
    assert stored(store) == count_trips(log)


def test_where_every_trip_has_the_same_places_a_move_is_asked_about(store):
    log = LOG[["trip_id", "pickup_time"]].assign(zone="airport")
    cabcast.ingest(store, log)
    with pytest.raises(CabcastError, match=r"other times.*have 1,400.*replace=True`: 700"):
        cabcast.ingest(store, log.assign(pickup_time=log["pickup_time"] + pd.Timedelta(minutes=7)))
