"""What a load does to the loads before it, case by case."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cabcast
from cabcast import CabcastError
from tests.support.logs import between, count_trips, read_counts, save, simulate_log, trips_at

MARCH = simulate_log("2024-03-01", "2024-03-15")


def stored(store):
    return read_counts(cabcast.demand(store, every="5min"))


def tlc_month(path, log):
    trips = pd.DataFrame({"lpep_pickup_datetime": log["pickup_time"], "PULocationID": 7})
    path.parent.mkdir(exist_ok=True)
    trips.to_parquet(path) if path.suffix == ".parquet" else save(trips, path)
    return path


def test_the_same_content_under_any_name_or_format_changes_nothing(store, tmp_path):
    cabcast.ingest(store, save(MARCH, tmp_path / "log.csv"))
    before = store.catalog()
    MARCH.to_parquet(tmp_path / "log.parquet")
    for again in (
        tmp_path / "log.csv",
        save(MARCH, tmp_path / "copy.csv"),
        save(MARCH[::-1], tmp_path / "reversed.csv.gz"),
        tmp_path / "log.parquet",
        MARCH,
    ):
        [receipt] = cabcast.ingest(store, again)
        assert not receipt.changed
    assert store.catalog() == before


@pytest.mark.slow
@settings(max_examples=12)
@given(
    st.lists(st.integers(1, len(MARCH) - 1), max_size=4, unique=True), st.randoms(), st.booleans()
)
def test_any_cutting_in_any_order_gives_the_same_demand(cuts, random, one_name):
    times = MARCH["pickup_time"].to_numpy()
    edges = np.unique([times[0], *times[cuts], times[-1] + np.timedelta64(1, "s")])
    pieces = [between(MARCH, edges[n - 1], edges[n]) for n in range(1, len(edges))]
    random.shuffle(pieces)
    with tempfile.TemporaryDirectory() as folder:
        store = cabcast.Store(Path(folder, "store"))
        for number, piece in enumerate(pieces):
            cabcast.ingest(
                store, save(piece, Path(folder, f"{'export' if one_name else number}.csv"))
            )
        assert stored(store) == count_trips(MARCH)
        [service] = cabcast.status(store).services
        assert sum(load.rows_counted for load in service.loads) == len(MARCH)
        assert (service.gaps, service.partial_days) == ([], [])


def test_logs_cut_at_four_make_whole_days_despite_late_trips(store, tmp_path):
    late = trips_at("2024-03-05 04:20", "2024-03-05 19:00", "2024-03-06 11:00")
    first = pd.concat([between(MARCH, "2024-03-01", "2024-03-05 04:00"), late])
    second = between(MARCH, "2024-03-05 04:00", "2024-03-15")
    cabcast.ingest(store, save(second, tmp_path / "b.csv"))
    cabcast.ingest(store, save(first, tmp_path / "a.csv"))
    assert stored(store) == count_trips(MARCH, late)
    assert not np.isnan(store.history().daily).any()


def test_a_missing_day_can_be_filled_later(store, tmp_path):
    day = between(MARCH, "2024-03-06", "2024-03-07")
    cabcast.ingest(store, save(MARCH.drop(day.index), tmp_path / "log.csv"))
    cabcast.ingest(store, save(day, tmp_path / "found.csv"))
    assert stored(store) == count_trips(MARCH)


@pytest.mark.parametrize(
    "windows",
    [
        [("03-01", "03-08"), ("03-02", "03-09"), ("03-03", "03-10"), ("03-07 13:07", "03-15")],
        [("03-06", "03-15"), ("03-01", "03-09 17:33")],
        [("03-01", "03-01 00:40"), ("03-01", "03-01 12:00"), ("03-01", "03-15")],
        [("03-01", "03-15"), ("03-04", "03-06")],
        [("03-01", "03-06 01:30"), ("03-06", "03-10 00:47"), ("03-10", "03-15")],
    ],
    ids=["rolling", "backwards", "growing", "inside", "overlapping only in their tails"],
)
def test_editions_of_one_export_count_each_trip_once(store, tmp_path, windows):
    for start, end in windows:
        edition = between(MARCH, f"2024-{start}", f"2024-{end}")
        cabcast.ingest(store, save(edition, tmp_path / "export.csv"))
    assert stored(store) == count_trips(MARCH)


def test_a_corrected_edition_replaces_the_old_to_its_edges(store, tmp_path):
    cabcast.ingest(store, save(MARCH, tmp_path / "log.csv"))
    corrected = MARCH.drop(MARCH.index[1:-1:40]).replace({"zone": {"port": "harbour"}})
    [receipt] = cabcast.ingest(store, save(corrected, tmp_path / "log.csv"), replace=True)
    assert stored(store) == count_trips(corrected)
    assert store.history().zones == ("harbour", "north", "south")
    assert receipt.outcome.withdrawn - receipt.outcome.new == len(MARCH) - len(corrected)
    cabcast.remove(store, "log.csv", load="last")
    assert stored(store) == count_trips(MARCH)


def test_an_export_may_go_back_to_its_first_edition(store, tmp_path):
    log = MARCH.assign(trip_id=MARCH.index + 7000)
    for edition in (log, log.replace({"zone": {"port": "harbour"}}), log):
        cabcast.ingest(store, save(edition, tmp_path / "log.csv"))
    assert stored(store) == count_trips(MARCH)


def test_an_editions_tail_erases_nothing(store, tmp_path):
    cabcast.ingest(store, save(between(MARCH, "2024-03-01", "2024-03-10"), tmp_path / "log.csv"))
    straggler = between(MARCH, "2024-03-04 10:00", "2024-03-05")[:1]
    newer = pd.concat([straggler, between(MARCH, "2024-03-08", "2024-03-15")])
    cabcast.ingest(store, save(newer, tmp_path / "log.csv"))
    assert stored(store) == count_trips(MARCH)


@pytest.mark.parametrize("every", [3, 50])
def test_a_file_that_repeats_few_trips_withdraws_only_with_replace(store, tmp_path, every):
    cabcast.ingest(store, save(MARCH, tmp_path / "log.csv"))
    cabcast.ingest(store, thinned := save(MARCH[::every], tmp_path / "log.csv"))
    assert stored(store) == count_trips(MARCH)
    cabcast.ingest(store, thinned, replace=True)
    inner = lambda counts: {k: v for k, v in counts.items() if 1 < k[0].day < 14}  # noqa: E731
    assert inner(stored(store)) == inner(count_trips(MARCH[::every]))


def test_a_tlc_month_is_one_source_in_any_format_and_folder(store, tmp_path):
    old = tlc_month(tmp_path / "a" / "green_tripdata_2024-03.csv", MARCH)
    new = tlc_month(tmp_path / "b" / "green_tripdata_2024-03.parquet", MARCH[:-900])
    with pytest.raises(CabcastError, match="two editions"):
        cabcast.ingest(store, old, new)
    assert store.catalog().list_services() == []
    cabcast.ingest(store, old)
    cabcast.ingest(store, new)
    assert cabcast.demand(store)["pickups"].sum() == len(MARCH) - 900


@pytest.mark.parametrize("per_day", [400, 8])
@pytest.mark.parametrize(("name", "add"), [("west", False), ("east", False), ("east", True)])
def test_a_second_depot_adds_up_and_replace_leaves_it_alone(store, tmp_path, per_day, name, add):
    depot = simulate_log("2024-03-01", "2024-03-15", per_day, seed=1)
    cabcast.ingest(store, save(MARCH, tmp_path / "east.csv"))
    cabcast.ingest(store, save(depot, tmp_path / f"{name}.csv"), add=add)
    assert stored(store) == count_trips(MARCH, depot)
    re_export = MARCH.drop(MARCH.index[100:200])
    cabcast.ingest(store, save(re_export, tmp_path / "east.csv"), replace=True)
    assert stored(store) == count_trips(re_export, depot)


def test_a_depot_typed_in_another_width_is_the_same_depot(store, tmp_path):
    cabcast.ingest(store, save(MARCH.assign(depot="East"), tmp_path / "log.csv"))
    cabcast.ingest(store, save(MARCH.assign(depot="ｅａｓｔ"), tmp_path / "log.csv"))  # noqa: RUF001
    assert stored(store) == count_trips(MARCH)


def test_a_depots_new_edition_leaves_the_other_depot_alone(store, tmp_path):
    depot = simulate_log("2024-03-01", "2024-03-15", seed=1)
    cabcast.ingest(
        store, save(MARCH, tmp_path / "east.csv"), save(depot, tmp_path / "west.csv"), add=True
    )
    cabcast.ingest(store, save(depot[:-2], tmp_path / "west.csv"), replace=True)
    assert stored(store) == count_trips(MARCH, depot[:-2])
    cabcast.remove(store, "east.csv")
    assert stored(store) == count_trips(depot[:-2])


def test_replace_takes_a_re_export_in_place_of_the_days_it_covers(store, tmp_path):
    cabcast.ingest(store, save(between(MARCH, "2024-03-01", "2024-03-10"), tmp_path / "old.csv"))
    re_export = save(between(MARCH, "2024-03-05", "2024-03-15"), tmp_path / "new.csv")
    cabcast.ingest(store, re_export, replace=True)
    assert stored(store) == count_trips(MARCH)


def test_a_source_of_many_loads_is_removed_only_as_far_as_asked(store, tmp_path):
    windows = [between(MARCH, f"2024-03-0{day}", f"2024-03-0{day + 3}") for day in (1, 2, 3)]
    for window in windows:
        cabcast.ingest(store, save(window, tmp_path / "export.csv"))
    with pytest.raises(CabcastError, match=r'has 3 loads, of 5 days.*load="last"'):
        cabcast.remove(store, "export.csv")
    cabcast.remove(store, "export.csv", load=1)
    cabcast.remove(store, "export.csv", load="last")
    assert stored(store) == count_trips(windows[1])
    assert cabcast.status(store).services[0].days_covered == 3
    cabcast.remove(store, "export.csv", load="all")
    assert not list(Path(str(store.root)).glob("*/service=*/*"))


def test_rows_in_the_future_can_be_refused(store):
    start = pd.Timestamp.now() + pd.Timedelta(days=365)
    with pytest.raises(CabcastError, match="rows in the future"):
        cabcast.ingest(store, simulate_log(start, start + pd.Timedelta("1D")), refuse_future=True)
    cabcast.ingest(store, MARCH, refuse_future=True)


@pytest.mark.parametrize("rounding", ["D", "min"])
def test_rows_that_cannot_tell_get_both_readings_and_the_answer_is_kept(store, tmp_path, rounding):
    def rounded(log):
        return log.assign(pickup_time=log["pickup_time"].dt.floor(rounding))

    first, second = (between(MARCH, "2024-03-01", f"2024-03-03 {hour}:00") for hour in (12, 18))
    second = between(second, "2024-03-03", "2024-03-04")
    cabcast.ingest(store, save(first if rounding == "min" else rounded(first), tmp_path / "a.csv"))
    shared = len(between(first, "2024-03-03", "2024-03-04"))
    readings = rf"add=True`: .* {shared + len(second)}\. .*replace=True`: {len(second)}\."
    with pytest.raises(CabcastError, match=readings):
        cabcast.ingest(store, save(rounded(second), tmp_path / "a.csv"))
    cabcast.ingest(store, tmp_path / "a.csv", replace=True)
    cabcast.ingest(
        store, save(rounded(between(MARCH, "2024-03-03", "2024-03-15")), tmp_path / "a.csv")
    )
    assert read_counts(cabcast.demand(store)) == count_trips(MARCH, step="D")


def test_the_later_row_of_an_id_wins_and_no_id_is_kept_in_the_clear(store):
    log = between(simulate_log("2024-02-28", "2024-03-03"), "2024-02-28", "2024-03-03")
    log = log.assign(trip_id=[f"SECRET-{n + 5000}" for n in range(len(log))], plate="SECRET-CAB")
    cabcast.ingest(store, log)
    moved = between(log, "2024-03-01", "2024-03-02")[:1].copy()
    moved["pickup_time"] -= pd.Timedelta(hours=2)
    [receipt] = cabcast.ingest(store, moved)
    assert (receipt.outcome.new, receipt.outcome.corrected) == (0, 1)
    assert stored(store) == count_trips(log.drop(moved.index), moved)
    for file in Path(str(store.root)).rglob("*.parquet"):
        assert "secret" not in pd.read_parquet(file, partitioning=None).to_csv().lower()


def test_a_trip_exported_before_it_ends_counts_once(store):
    log = MARCH[:50].assign(dropoff_time=MARCH["pickup_time"] + pd.Timedelta(minutes=30))
    running = log[:40].copy()
    running.loc[running.index[-8:], "dropoff_time"] = pd.NaT
    cabcast.ingest(store, running)
    cabcast.ingest(store, log[30:])
    assert cabcast.demand(store, measure="cab-hours")["cab_hours"].sum() == 25


def test_trips_and_a_tlc_month_of_the_same_days_need_an_answer(store, tmp_path):
    month = tlc_month(tmp_path / "green_tripdata_2024-03.csv", MARCH)
    cabcast.ingest(store, month)
    days = between(MARCH, "2024-03-03", "2024-03-05").assign(zone=7)
    with pytest.raises(CabcastError, match=r"cannot be compared.*add=True.*replace=True"):
        cabcast.ingest(store, days, service="green")
    cabcast.ingest(store, days, service="green", replace=True)
    assert cabcast.demand(store)["pickups"].sum() == len(MARCH)
    cabcast.ingest(store, month, replace=True)
    assert cabcast.demand(store)["pickups"].sum() == len(MARCH)


def test_the_same_file_read_another_way_replaces_the_first_reading(store, tmp_path):
    log = save(
        MARCH.assign(booked=MARCH["pickup_time"] - pd.Timedelta(days=40)), tmp_path / "log.csv"
    )
    cabcast.ingest(store, log, options=cabcast.ReadOptions(time="booked"))
    cabcast.ingest(store, log, options=cabcast.ReadOptions(time="pickup_time"))
    assert stored(store) == count_trips(MARCH)


@pytest.mark.parametrize(("hours", "per_day"), [(24, 100), (24, 400), (8, 1000)])
@pytest.mark.slow
def test_exports_cut_by_the_time_that_trips_end_lose_nothing(store, tmp_path, hours, per_day):
    log = simulate_log("2024-03-01", "2024-03-09", per_day, hours=(7, 19))
    minutes = np.random.default_rng(1).exponential(25, len(log))
    ends = log["pickup_time"] + pd.to_timedelta(minutes - 150, "min")
    for _, export in log.groupby(ends.dt.floor(f"{hours}h")):
        cabcast.ingest(store, save(export, tmp_path / "export.csv"))
    assert stored(store) == count_trips(log)


def test_a_window_that_rolls_on_by_the_hour_keeps_its_history(store, tmp_path):
    for start in pd.date_range("2024-03-01", periods=6, freq="h"):
        window = between(MARCH, start, start + pd.Timedelta(days=1))
        cabcast.ingest(store, save(window, tmp_path / "export.csv"))
    assert stored(store) == count_trips(between(MARCH, "2024-03-01", "2024-03-02 05:00"))


@pytest.mark.parametrize("name", ["log.csv", "patch.csv"])
def test_a_patch_of_two_days_leaves_the_days_between(store, tmp_path, name):
    cabcast.ingest(store, save(MARCH, tmp_path / "log.csv"))
    patch = MARCH[MARCH["pickup_time"].dt.day.isin([3, 12])]
    cabcast.ingest(store, save(patch, tmp_path / name), replace=True)
    assert stored(store) == count_trips(MARCH)


def test_replace_spares_the_days_of_a_few_late_trips(store, tmp_path):
    cabcast.ingest(store, save(between(MARCH, "2024-03-01", "2024-03-10"), tmp_path / "log.csv"))
    late = between(MARCH, "2024-03-04", "2024-03-08 04:00")[::40]
    newer = pd.concat([late, between(MARCH, "2024-03-08 04:00", "2024-03-15")])
    cabcast.ingest(store, save(newer, tmp_path / "log.csv"), replace=True)
    assert stored(store) == count_trips(MARCH)


@pytest.mark.parametrize("step", ["h", "10min"])
def test_a_feed_of_one_time_per_table_builds_a_history(store, tmp_path, step):
    times = pd.date_range("2024-03-01", periods=8, freq=step)
    for time in times:
        counts = pd.DataFrame({"time": [time], "zone": "port", "pickups": 5})
        cabcast.ingest(store, save(counts, tmp_path / "feed.csv"))
    demand = cabcast.demand(store, every="hour" if step == "h" else step)
    assert read_counts(demand) == {(time, "port"): 5 for time in times}


def test_two_editions_given_together_are_refused_though_one_is_stored(store, tmp_path):
    old = tlc_month(tmp_path / "tlc" / "green_tripdata_2024-03.csv", MARCH)
    cabcast.ingest(store, old)
    tlc_month(old.with_suffix(".parquet"), MARCH[:-900])
    with pytest.raises(CabcastError, match="two editions"):
        cabcast.ingest(store, old.parent)


def test_a_tiny_fleets_rolling_export_counts_the_shared_day_once(store, tmp_path):
    log = trips_at("2024-03-01 12:00", "2024-03-02 08:00", "2024-03-02 17:00", "2024-03-03 12:00")
    for window in (log[:3], log[1:]):
        cabcast.ingest(store, save(window, tmp_path / "export.csv"))
    assert stored(store) == count_trips(log)
