"""Open-Meteo's answers: a few facts about the place, then a table."""

import json
import logging
import re
from typing import Any

import numpy as np

from cabcast.errors import CabcastError
from cabcast.files import Location
from cabcast.files.columns import text_to_arrow
from cabcast.tables import ReadOptions, Table
from cabcast.tables.layout import Layout
from cabcast.tables.text import fold

log = logging.getLogger(__name__)

_HOUR = np.timedelta64(3600, "s")
# Variables that the archive does not offer.
_FORECAST_ONLY = ("precipitationprobability", "uvindex", "showers")

Place = dict[str, Any]


def is_open_meteo(start: bytes) -> bool:
    """Whether a file's first bytes are Open-Meteo's, in JSON or CSV, or its error."""
    is_error = re.match(rb'\s*\{\s*"(error|reason)"', start) is not None
    return is_error or b"utc_offset_seconds" in start[:1024]


def read_json(file: Location, options: ReadOptions) -> tuple[Table, Place]:
    try:
        answer = json.loads(file.read_bytes())
    except (ValueError, RecursionError) as error:
        raise CabcastError(f"{file} is not valid JSON ({error}). Download it again.") from error
    if not isinstance(answer, dict):
        raise CabcastError(f"{file} holds the weather of several places. Download one.")
    if answer.get("error"):
        raise CabcastError(
            f"{file} is an error from Open-Meteo ({answer.get('reason')}). Download it again."
        )
    step = "daily" if "daily" in answer else "hourly"
    try:
        units, series = answer[f"{step}_units"], answer[step]
        arrays = {
            f"{name} ({units.get(name, '')})": text_to_arrow(list(map(str, values)))
            for name, values in series.items()
        }
        (_,) = {len(array) for array in arrays.values()}
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise CabcastError(
            f"{file} has no daily or hourly weather as Open-Meteo gives it. Download it again."
        ) from error
    return Table(Layout("", str(file), "", tuple(arrays)), options, arrays), answer


def read_place(table: Table) -> Place:
    """The facts above a CSV's header. Other sources have none."""
    for names, values in zip(table.preamble, table.preamble[1:], strict=False):
        if "utcoffsetseconds" in map(fold, names):
            return {name.lower(): value for name, value in zip(names, values, strict=False)}
    return {}


def is_forecast(table: Table, last_day: np.datetime64, today: np.datetime64) -> bool:
    """Nothing in an answer names the service that gave it, so this goes by the signs."""
    has_odds = any(fold(column).startswith(_FORECAST_ONLY) for column in table.columns)
    return bool(has_odds or last_day > today)


def move_to_local_time(table: Table, column: str, times: np.ndarray, place: Place) -> np.ndarray:
    """Open-Meteo works in UTC unless it is told otherwise, and always so in Unix time."""
    offset = np.timedelta64(round(_read_number(place, "utc_offset_seconds")), "s")
    is_daily = len(times) < 2 or np.median(np.diff(times)) > 12 * _HOUR
    if fold(column).endswith("unixtime") or table.is_numeric(column):
        # One offset serves the whole series, so after a clock change a day starts at 23:00.
        times = times + offset + (2 * _HOUR if is_daily else 0 * _HOUR)
    solar_hours = round(_read_number(place, "longitude") / 15)
    if offset or abs(solar_hours) < 2:
        return times
    if is_daily:
        log.warning(
            "%s: its days run from midnight UTC, about %d hours off the local day. "
            "Download it with timezone=auto for local days.",
            table.name,
            abs(solar_hours),
        )
        return times
    log.info("%s: moved its hours from UTC to UTC%+d, by its longitude.", table.name, solar_hours)
    return times + solar_hours * _HOUR


def _read_number(place: Place, name: str) -> float:
    found = re.fullmatch(r"-?\d{1,5}([.,]\d+)?", str(place.get(name)))
    return float(found[0].replace(",", ".")) if found else 0.0
