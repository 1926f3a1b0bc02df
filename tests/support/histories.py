"""Histories for the forecaster, built without a store: from the real files, or simulated."""

import datetime as dt
from functools import cache

import duckdb
import holidays
import numpy as np
import pandas as pd

from cabcast.core.conditions import Holidays, Weather
from cabcast.core.history import History


def list_holidays(country, subdivision=None, years=range(2015, 2031)):
    found = sorted(holidays.country_holidays(country, subdivision, years, language="en_US").items())
    return Holidays(
        np.array([d for d, _ in found], "datetime64[D]"), np.array([n for _, n in found])
    )


def read_central_park(data):
    noaa = pd.read_csv(data / "weather" / "central_park.csv")
    celsius = (noaa[["TMAX", "TMIN"]] - 32) / 1.8
    values = np.column_stack([celsius, noaa[["PRCP", "SNOW"]] * 25.4, noaa["AWND"] * 0.44704])
    return Weather(noaa["DATE"].to_numpy("datetime64[D]"), values, np.zeros(values.shape, bool))


def _place_in_new_york(data, service, counts, hourly=None):
    return History(
        service,
        tuple(map(str, counts.columns)),
        counts.index.to_numpy("datetime64[D]"),
        counts.to_numpy(float),
        hourly,
        read_central_park(data),
        list_holidays("US", "NY"),
    )


def _spread_zones(rows, time):
    return rows.pivot(index=time, columns="zone", values="pickups").fillna(0)


@cache
def read_manhattan(data):
    rows = pd.read_csv(data / "counts" / "manhattan_daily_2017_2019.csv.gz", parse_dates=["date"])
    return _place_in_new_york(data, "yellow", _spread_zones(rows, "date").asfreq("D"))


@cache
def read_manhattan_through_lockdown(data):
    files = sorted((data / "counts").glob("manhattan_daily_*.csv.gz"))
    rows = pd.concat(pd.read_csv(file, parse_dates=["date"]) for file in files)
    return _place_in_new_york(data, "yellow", _spread_zones(rows, "date").asfreq("D"))


@cache
def read_manhattan_hourly(data):
    rows = pd.read_csv(data / "counts" / "manhattan_hourly_2019.csv.gz", parse_dates=["time"])
    counts = _spread_zones(rows, "time").asfreq("h", fill_value=0).astype(float)
    daily = counts.resample("D").sum()
    counts.loc[pd.to_datetime(["2019-03-10 02:00", "2019-11-03 01:00"])] = np.nan  # clock changes
    return _place_in_new_york(data, "yellow", daily, counts.to_numpy().reshape(len(daily), 24, -1))


@cache
def read_citi_bike(data):
    rows = pd.read_parquet(data / "counts" / "citibike_hourly_2019.parquet")
    return _place_in_new_york(data, "bikes", _spread_zones(rows, "time").resample("D").sum())


@cache
def read_green(data):
    rows = duckdb.execute(
        """select lpep_pickup_datetime::date as date, PULocationID as zone, count(*) as pickups
        from read_parquet(?, filename = true, union_by_name = true)
        where PULocationID < 264 and coalesce(total_amount, 0) >= 0
          and contains(filename, strftime(lpep_pickup_datetime, 'tripdata_%Y-%m'))
        group by all""",
        [str(data / "green" / "*.parquet")],
    ).df()
    return _place_in_new_york(data, "green", _spread_zones(rows, "date").asfreq("D"))


def simulate_history(days=140, sizes=(40, 150, 600), first=dt.date(2022, 1, 3), hourly=False):
    """Poisson counts around `expect_pickups`, from a Monday on, with no weather or holidays."""
    dates = np.datetime64(first) + np.arange(days)
    by_hour = np.random.default_rng(0).poisson(
        expect_pickups(dates, sizes)[:, None] * HOUR_SHARES[:, None]
    )
    zones = tuple(str(number + 1) for number in range(len(sizes)))
    daily = by_hour.sum(axis=1).astype(float)
    return History("fleet", zones, dates, daily, by_hour.astype(float) if hourly else None)


def expect_pickups(dates, sizes):
    by_weekday = np.array([0.9, 1.0, 1.0, 1.1, 1.3, 1.1, 0.6])
    return np.outer(by_weekday[pd.DatetimeIndex(dates).day_of_week], sizes)


HOUR_SHARES = (1.2 - np.cos(np.arange(24) * np.pi / 12)) / (1.2 * 24)
