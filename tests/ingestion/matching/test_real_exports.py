"""Real green trips, exported as a fleet would export its own."""

import numpy as np
import pandas as pd
import pytest

import cabcast
from tests.support.logs import count_trips, read_counts, save

pytestmark = pytest.mark.slow

NAMES = {
    "lpep_pickup_datetime": "pickup_time",
    "lpep_dropoff_datetime": "dropoff_time",
    "PULocationID": "zone",
    "DOLocationID": "dropoff_zone",
    "total_amount": "fare",
    "payment_type": "payment",
}
HOUR = pd.Timedelta(hours=1)


def read_green(data, *months):
    files = (data / f"green/green_tripdata_2023-{month:02}.parquet" for month in months)
    log = pd.concat(pd.read_parquet(file, columns=list(NAMES)) for file in files)
    log = log.rename(columns=NAMES).query("fare >= 0")
    is_inside = (log["pickup_time"].dt.year == 2023) & log["pickup_time"].dt.month.isin(months)
    return log[is_inside].sort_values("pickup_time", ignore_index=True)


@pytest.fixture(scope="module")
def green(data):
    return read_green(data, 3)


def stored(store):
    return read_counts(cabcast.demand(store, every="5min"))


@pytest.mark.parametrize(
    ("days", "clock", "every", "span", "name"),
    [
        (2, "dropoff", HOUR, 24 * HOUR, "export"),
        (1, "dropoff", HOUR / 4, HOUR / 4, "export"),
        (10, "arrival", 24 * HOUR, 24 * HOUR, "export"),
        (10, "pickup", 24 * HOUR, 26 * HOUR, "trips_{:%Y-%m-%d}"),
    ],
    ids=["hourly, rolling", "every 15 minutes", "8% late", "look-back"],
)
def test_each_way_of_exporting_is_exact(store, tmp_path, green, days, clock, every, span, name):
    log = green[green["pickup_time"].dt.day <= days]
    random = np.random.default_rng(0)
    delays = (random.random(len(log)) < 0.08) * random.uniform(0, 72, len(log)) * HOUR
    times = log["dropoff_time"] + delays if clock == "arrival" else log[f"{clock}_time"]
    for cut in pd.date_range(times.min().ceil(every), times.max() + every, freq=every):
        if len(export := log[(times >= cut - span) & (times < cut)]):
            cabcast.ingest(store, save(export, tmp_path / f"{name.format(cut)}.csv"))
    assert stored(store) == count_trips(log)


@pytest.mark.parametrize("has_ids", [False, True])
@pytest.mark.parametrize("rounding", ["s", "15min"])
def test_an_edition_with_trips_rezoned_and_cancelled(store, tmp_path, green, has_ids, rounding):
    log = green[green["pickup_time"].dt.day <= 7].copy()
    for column in ("pickup_time", "dropoff_time"):
        log[column] = log[column].dt.floor(rounding)
    log = log.assign(trip_id=log.index + 1) if has_ids else log
    cabcast.ingest(store, save(log, tmp_path / "export.csv"))
    draws = np.random.default_rng(0).random(len(log))
    edition = log.assign(zone=log["zone"].mask(draws < 0.03, log["zone"] + 1))[draws < 0.99]
    if has_ids:
        [receipt] = cabcast.ingest(store, save(edition, tmp_path / "export.csv"))
        assert (receipt.outcome.new, receipt.outcome.lacking) == (0, len(log) - len(edition))
    else:
        with pytest.raises(cabcast.CabcastError, match="they have other zones"):
            cabcast.ingest(store, save(edition, tmp_path / "export.csv"))
    cabcast.ingest(store, tmp_path / "export.csv", replace=True)
    assert stored(store) == count_trips(edition)


@pytest.mark.parametrize("has_ids", [False, True])
def test_extracts_of_a_month_leave_all_of_its_trips(store, tmp_path, green, has_ids):
    log = green.assign(trip_id=green.index + 1) if has_ids else green
    weekdays = log[log["pickup_time"].dt.day_of_week < 5]
    for export in (log, log[log["payment"] == 1], weekdays, log[:65_535]):
        cabcast.ingest(store, save(export, tmp_path / "export.csv"))
        assert stored(store) == count_trips(log)


@pytest.mark.parametrize(
    "damage",
    [
        lambda ids: "2.02303E+15",
        lambda ids: ids // 10 * 10,
        lambda ids: ids.where(ids % 33 > 0, "00000000-0000-0000-0000-000000000000"),
        lambda ids: ids[0] + ids % 20_000,
    ],
    ids=["all one", "last digit", "nil", "wrapped"],
)
@pytest.mark.parametrize("by_week", [False, True])
def test_damaged_ids_lose_no_trip(store, tmp_path, green, damage, by_week):
    log = green.assign(trip_id=damage((green.index + 2_023_030_000_000_000).astype(object)))
    for column in ("pickup_time", "dropoff_time"):
        log[column] = log[column].dt.floor("min")
    days = log["pickup_time"].dt.day
    for first in range(0, 31, 7) if by_week else [None]:
        export = log if first is None else log[days.between(first, first + 8)]
        cabcast.ingest(store, save(export, tmp_path / "export.csv"))
    assert stored(store) == count_trips(log)


def test_a_depot_five_days_behind_is_named_and_does_not_halve_the_forecast(data, tmp_path):
    log = read_green(data, 1, 2, 3)
    is_west = np.random.default_rng(0).random(len(log)) < 0.5
    totals = []
    for last_day in ("2023-04-01", "2023-03-27"):
        store, west = tmp_path / last_day, log[is_west & (log["pickup_time"] < last_day)]
        cabcast.ingest(
            store, save(log[~is_west], tmp_path / "east.csv"), save(west, tmp_path / "west.csv")
        )
        cabcast.train(store)
        totals.append(
            cabcast.forecast(store, start="2023-04-01", days=7, total=True)["forecast"].sum()
        )
    print(totals)
    assert totals[1] == pytest.approx(totals[0], rel=0.1)
    assert any("feed west is behind" in problem for problem in cabcast.status(store).problems)
