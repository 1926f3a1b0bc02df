"""Which weather a store lacks, and what to ask NOAA and Open-Meteo for."""

import datetime as dt
import math
import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from cabcast.core.conditions import BLANK, MODELLED, OBSERVED, Weather, look_up_days
from cabcast.core.errors import CabcastError
from cabcast.core.wording import command
from cabcast.filesystem import Location
from cabcast.sources.downloads.remote import RemoteFile, read_url
from cabcast.store import paths, side_tables
from cabcast.store.catalog import NEW_YORK, City
from cabcast.store.snapshot import Snapshot

FOLDER = f"{paths.RAW}/weather"
NOAA_URL = "https://www.ncei.noaa.gov/access/services/data/v1"
CENTRAL_PARK = "USW00094728"

_DAY = dt.timedelta(days=1)
_GHCN_STATION = re.compile(r"[A-Z]{2}[A-Z0-9]{9}")
_SAME_CITY_DEGREES = 0.3
_VARIABLES = (
    "temperature_2m_max,temperature_2m_min,precipitation_sum,snowfall_sum,wind_speed_10m_mean"
)
_HOURLY_VARIABLES = "temperature_2m,precipitation,snowfall,wind_speed_10m"
# Open-Meteo's reanalysis runs up to five days behind. Its forecast stands in until then.
_ARCHIVE_LAG = dt.timedelta(days=6)
_FORECAST_PAST_DAYS = 14
_FORECAST_DAYS = 16


def list_observations(snapshot: Snapshot, first: dt.date, last: dt.date) -> list[RemoteFile]:
    """One file for each year that lacks an observation between the two days."""
    city, stored = snapshot.catalog.city, side_tables.read_weather(snapshot)
    station = _choose_station(city, stored)
    newest = city.today() - (_DAY if station else _ARCHIVE_LAG)
    had = stored.dates[(stored.ranks >= (OBSERVED if station else MODELLED)).any(axis=1)]
    start, end = np.datetime64(first), np.datetime64(min(last, newest) + _DAY)
    lacking = np.setdiff1d(np.arange(start, end, np.timedelta64(1, "D")), had)
    years = sorted({day.year for day in lacking.tolist()})
    spans = [(dt.date(year, 1, 1), min(dt.date(year, 12, 31), newest)) for year in years]
    return [_ask_noaa(station, *span) if station else _ask_archive(city, *span) for span in spans]


def keep_new_readings(downloaded: Weather, stored: Weather) -> Weather:
    """A download replaces only values of a lower rank, so those that a user brought stay."""
    is_better = downloaded.ranks > look_up_days(downloaded.dates, stored.dates, stored.ranks, BLANK)
    hours = downloaded.hours
    if hours and stored.hours:
        hours = keep_new_readings(hours, stored.hours)
    return replace(downloaded, values=np.where(is_better, downloaded.values, np.nan), hours=hours)


def ask_forecast(city: City) -> RemoteFile:
    # The reader recognises a forecast by its probability of rain.
    query = {
        "daily": f"{_VARIABLES},precipitation_probability_max",
        "hourly": _HOURLY_VARIABLES,
        "past_days": str(_FORECAST_PAST_DAYS),
        "forecast_days": str(_FORECAST_DAYS),
    }
    url = read_url("CABCAST_OPEN_METEO_URL", _locate_open_meteo("api", "forecast"))
    return RemoteFile("open-meteo-forecast.json", url, _describe_place(city) | query)


def has_readings(file: Location) -> bool:
    """NOAA runs a few days behind, and answers for those with a header alone."""
    return file.name.endswith(".json") or len(file.read_bytes().strip().splitlines()) > 1


def list_offline_files(folder: Path) -> list[Path]:
    found = (*folder.glob("weather*"), *folder.glob("weather/*"))
    return sorted(path for path in found if path.suffix in (".csv", ".json"))


def _choose_station(city: City, stored: Weather) -> str | None:
    if stored.station:
        return stored.station if _GHCN_STATION.fullmatch(stored.station) else None
    if city.location and NEW_YORK.location:
        is_new_york = math.dist(city.location, NEW_YORK.location) < _SAME_CITY_DEGREES
        return CENTRAL_PARK if is_new_york else None
    return None


def _ask_noaa(station: str, start: dt.date, end: dt.date) -> RemoteFile:
    query = {
        "dataset": "daily-summaries",
        "stations": station,
        "startDate": str(start),
        "endDate": str(end),
        "dataTypes": "PRCP,SNOW,TMAX,TMIN,AWND",
        "units": "metric",
        "format": "csv",
    }
    return RemoteFile(f"noaa-{start.year}.csv", read_url("CABCAST_NOAA_URL", NOAA_URL), query)


def _ask_archive(city: City, start: dt.date, end: dt.date) -> RemoteFile:
    query = {
        "daily": _VARIABLES,
        "hourly": _HOURLY_VARIABLES,
        "start_date": str(start),
        "end_date": str(end),
    }
    url = read_url("CABCAST_OPEN_METEO_ARCHIVE_URL", _locate_open_meteo("archive-api", "archive"))
    return RemoteFile(f"open-meteo-{start.year}.json", url, _describe_place(city) | query)


def _locate_open_meteo(host: str, endpoint: str) -> str:
    prefix = "customer-" if os.environ.get("CABCAST_OPEN_METEO_KEY") else ""
    return f"https://{prefix}{host}.open-meteo.com/v1/{endpoint}"


def _describe_place(city: City) -> dict[str, str]:
    if city.location is None:
        raise CabcastError(
            "The store has no location, so its weather cannot be fetched. Set one with "
            f"{command('configure', location='LAT,LON')}."
        )
    key = os.environ.get("CABCAST_OPEN_METEO_KEY")
    return {
        "latitude": str(city.location[0]),
        "longitude": str(city.location[1]),
        # By default Open-Meteo sums over UTC days, and its Unix times ignore clock changes.
        "timezone": city.timezone or "auto",
        "timeformat": "iso8601",
        **({"apikey": key} if key else {}),
    }
