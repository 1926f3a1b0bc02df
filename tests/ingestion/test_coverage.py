"""Counting rules 3 and 5: strays, and days that are unknown, closed or partial."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast.api.contents import stream_demand
from cabcast.ingestion.staged_load import find_stray_days
from tests.support.logs import between, count_trips, read_counts, save, simulate_log, trips_at

SPRING = simulate_log("2024-03-01", "2024-04-15", per_day=200)


def exported_days(store):
    return sorted({f"{day:%m-%d}" for day in cabcast.demand(store)["date"]})


def untrained_days(store):
    history = store.history()
    return [str(day)[5:] for day in history.days[np.isnan(history.daily).all(axis=1)]]


def test_far_off_strays_are_set_aside_and_make_no_grid(store):
    strays = trips_at(
        "1970-01-01 00:00", "2008-12-31 23:59", "2024-05-20 10:00", "2261-02-03 10:00"
    )
    [receipt] = cabcast.ingest(store, pd.concat([SPRING, strays]))
    assert len(store.history().days) == 45
    assert (receipt.rows_read, sum(receipt.set_aside.values())) == (len(SPRING) + 4, 4)


@pytest.mark.parametrize(
    ("days", "rows"),
    [
        ([0, 1, 2, 20], [3, 4, 3, 2]),
        ([*range(100), 400, 401], [100] * 102),
        ([*range(300), *range(360, 400)], [1000] * 300 + [40] * 40),
        ([0, 800], [1, 1]),
    ],
    ids=["a tiny fleet's holiday", "two days much later", "a slow restart", "no majority"],
)
def test_real_days_after_a_break_are_not_strays(days, rows):
    assert not find_stray_days(np.array(days), np.array(rows)).any()


def test_a_day_with_no_rows_is_unknown_and_a_quiet_zone_is_zero(store):
    log = SPRING[SPRING["pickup_time"].dt.date != dt.date(2024, 3, 20)]
    log = log[(log["zone"] != "port") | (log["pickup_time"].dt.day != 12)]
    cabcast.ingest(store, log)
    demand = cabcast.demand(store).set_index(["date", "zone"])["pickups"]
    assert "03-20" not in exported_days(store)
    assert untrained_days(store) == ["03-20"]
    assert demand["2024-03-12", "port"] == 0
    assert "2024-03-20" in cabcast.status(store).problems[0]


@pytest.mark.parametrize("daily_files", [False, True])
def test_a_weekday_that_is_always_empty_is_closed(store, tmp_path, daily_files):
    log = simulate_log("2024-03-04", "2024-03-30", per_day=200, hours=(6.5, 19))
    log = log[log["pickup_time"].dt.day_of_week < 5]
    days = log.groupby(log["pickup_time"].dt.date) if daily_files else [("all", log)]
    cabcast.ingest(store, *(save(trips, tmp_path / f"{name}.csv") for name, trips in days))
    totals = cabcast.demand(store).groupby("date")["pickups"].sum()
    assert totals.tolist() == ([200] * 5 + [0] * 2) * 3 + [200] * 5
    assert untrained_days(store) == []


def test_days_where_the_data_starts_or_stops_part_way_are_exported_but_not_trained_on(store):
    before = between(SPRING, "2024-03-01 13:00", "2024-03-19 04:00")
    after = between(SPRING, "2024-03-20 04:00", "2024-04-14 09:30")
    cabcast.ingest(store, before, after)
    assert untrained_days(store) == ["03-01", "03-19", "03-20", "04-14"]
    assert cabcast.demand(store)["pickups"].sum() == len(before) + len(after)
    hours = cabcast.demand(store, every="hour", start="2024-04-14")["time"]
    assert hours.max() == after["pickup_time"].max().floor("h")


def test_a_few_late_trips_do_not_make_a_day(store):
    late = trips_at("2024-02-28 00:05", "2024-02-29 00:10", "2024-02-29 23:50")
    cabcast.ingest(store, pd.concat([late, SPRING]))
    assert untrained_days(store) == ["02-28", "02-29"]
    assert cabcast.demand(store, every="hour")["pickups"].sum() == len(SPRING) + 3


def test_a_tlc_month_has_no_partial_day(store, tmp_path):
    log = between(SPRING, "2024-03-01 13:00", "2024-03-20 09:00")
    trips = pd.DataFrame({"lpep_pickup_datetime": log["pickup_time"], "PULocationID": 7})
    cabcast.ingest(store, save(trips, tmp_path / "green_tripdata_2024-03.csv"))
    assert untrained_days(store) == []
    assert exported_days(store)[-1] == "03-20"


@pytest.mark.parametrize(
    ("timezone", "hour"),
    [("America/New_York", "2024-03-10T02"), ("Europe/Lisbon", "2024-03-31T01")],
)
def test_the_hour_of_a_clock_change_is_never_learnt_from(store, timezone, hour):
    cabcast.configure(store, timezone=timezone)
    cabcast.ingest(store, SPRING)
    times, pickups = store.series(None, "port", 3600)
    assert times[np.isnan(pickups)].astype("datetime64[h]").astype(str).tolist() == [hour]
    assert np.isnan(store.history(hourly=True).hourly).sum() == 3


def test_an_excluded_span_is_exported_but_is_no_history(store):
    events = pd.DataFrame(
        {
            "date": ["2024-03-10", "2024-03-25"],
            "end": ["2024-03-11", ""],
            "name": ["Strike", "Road works"],
            "zone": ["", "port"],
            "exclude": ["yes", "yes"],
        }
    )
    cabcast.ingest(store, SPRING, events)
    assert untrained_days(store) == ["03-10", "03-11"]
    assert np.isnan(store.history().daily).sum() == 2 * 3 + 1
    assert cabcast.demand(store)["pickups"].sum() == len(SPRING)


def test_an_event_may_give_its_zone_by_name(store, caplog):
    names = pd.DataFrame({"zone": ["port"], "name": ["Ferry Port"]})
    events = pd.DataFrame(
        {"date": "2024-03-09", "name": "Fair", "zone": ["ferry port", "NORTH", "x"]}
    )
    cabcast.ingest(store, SPRING, names, events)
    assert {event.zone for event in store.history().events} == {"port", "north", "x"}
    assert "No service has a zone 'x'" in caplog.text


def test_daily_logs_with_times_rounded_to_the_hour_make_whole_days(store):
    log = simulate_log("2024-03-01", "2024-03-06", per_day=1000)
    log["pickup_time"] = log["pickup_time"].dt.floor("h")
    cabcast.ingest(store, *(day for _, day in log.groupby(log["pickup_time"].dt.date)))
    assert untrained_days(store) == []


def test_a_small_fleets_last_half_day_is_partial(store):
    log = simulate_log("2024-03-01", "2024-04-15", per_day=10, hours=(8, 18))
    cabcast.ingest(store, between(log, "2024-03-01", "2024-04-14 12:00"))
    assert untrained_days(store) == ["04-14"]


def test_fine_steps_of_many_zones_come_in_pieces_that_fit_in_memory(store):
    log = simulate_log("2024-03-01", "2024-03-06", 2000, zones=[f"cell{n}" for n in range(3000)])
    cabcast.ingest(store, log)
    pieces = list(stream_demand(store, service=None, every="5min", start=None, end=None))
    assert max(map(len, pieces)) <= 2_500_000 < sum(map(len, pieces))
    assert read_counts(pd.concat(pieces)) == count_trips(log)


@pytest.mark.parametrize("told_by", ["name", "option", "column"])
def test_a_depot_that_is_behind_leaves_its_zones_unknown(store, tmp_path, told_by):
    west = simulate_log("2024-03-01", "2024-04-10", 200, zones=("port", "west"), seed=1)
    if told_by == "column":
        cabcast.ingest(store, pd.concat([SPRING.assign(depot="east"), west.assign(depot="west")]))
    for name, log in {} if told_by == "column" else {"east": SPRING, "west": west}.items():
        file = save(log, tmp_path / f"{name if told_by == 'name' else 'export'}.csv")
        cabcast.ingest(store, file, options=cabcast.ReadOptions(feed=name * (told_by == "option")))
    history = store.history()
    unknown = dict(zip(history.zones, np.isnan(history.daily).sum(axis=0), strict=True))
    assert unknown == {"north": 0, "port": 5, "south": 0, "west": 5}
    assert "feed west is behind: it ends on 2024-04-09" in cabcast.status(store).problems[0]


def test_an_export_that_is_renamed_is_not_behind(store, tmp_path):
    cabcast.ingest(store, save(between(SPRING, "2024-03", "2024-04-02"), tmp_path / "history.csv"))
    cabcast.ingest(store, save(between(SPRING, "2024-04-02", "2024-05"), tmp_path / "live.csv"))
    assert not np.isnan(store.history().daily).any()


def test_a_season_or_holiday_that_is_always_empty_is_closed_and_an_outage_is_not(store):
    days = pd.date_range("2021-04-01", "2023-10-31")
    easter_mondays = pd.to_datetime(["2021-04-05", "2022-04-18", "2023-04-10"])
    days = days[
        days.month.isin(range(4, 11)) & ~days.isin([*easter_mondays, pd.Timestamp("2022-07-05")])
    ]
    cabcast.ingest(store, pd.DataFrame({"date": days, "zone": 1, "pickups": 9}))
    assert untrained_days(store) == ["04-05", "04-18", "07-05", "04-10"]
    cabcast.configure(store, holidays="NL")
    assert untrained_days(store) == ["07-05"]


@pytest.mark.slow
def test_the_catalog_does_not_grow_with_the_exports(store):
    log = simulate_log("2024-03-01", "2024-03-21", per_day=20)
    cabcast.ingest(store, *(trips for _, trips in log.groupby(log["pickup_time"].dt.floor("8h"))))
    [feed] = store.catalog().services["fleet"].feeds
    assert feed.seen[0][1] - feed.seen[0][0] > 12 * 86_400
    assert store.catalog().services["fleet"].loads == []


def test_a_tiny_fleets_empty_day_is_zero_inside_an_export_and_unknown_between_two(store):
    log = SPRING.sample(26, random_state=0)
    exports = between(log, "2024-03", "2024-03-20"), between(log, "2024-03-27", "2024-05")
    cabcast.ingest(store, *exports)
    gap = pd.date_range(exports[0]["pickup_time"].max().date(), exports[1]["pickup_time"].min())
    assert untrained_days(store) == [f"{day:%m-%d}" for day in gap[1:-1]]
    assert (store.history().daily.sum(axis=1) == 0).sum() > 10


def test_a_month_whose_counts_are_all_blank_is_unknown(store):
    days = pd.date_range("2024-01-25", "2024-04-02")
    counts = pd.Series(50.0, days).where(days.month.isin([1, 3]))
    cabcast.ingest(store, pd.DataFrame({"date": days, "pickups": counts}))
    assert cabcast.demand(store)["date"].tolist() == counts.dropna().index.tolist()
