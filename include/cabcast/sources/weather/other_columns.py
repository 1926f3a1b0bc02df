"""Finds the columns of a weather table that may be counts of pickups."""

import re

import numpy as np

from cabcast.sources.weather.columns import find_weather_columns
from cabcast.tables import Table, roles
from cabcast.tables.table import counts_rows, holds_ids
from cabcast.tables.text import fold

_MIN_COUNTS = 3  # distinct ones; a flag has two
# What weather services publish beside the fields that are stored.
_MEASURE = re.compile(
    r".*(?:temp|dew|humid|relhum|press|wind|gust|snow|precip|rain|cloud|visib|sun|solar|radiat|"
    r"uvindex|weather|condition|sky|degreedays|heatindex|hmdx|feels|moon|severe|elevation|altit|"
    r"flag|quality|attributes|source|station|equipment|ceiling|evap|soil).*|"
    r"t(?:avg|mean|obs)|[rs]?hum|rh|w(?:dir|pgt)|pres|coco|cldc|msl|slp|vis|uv|[ch]dd|average|"
    r"departure|code|zip(?:code)?|lat(?:itude)?|lon(?:gitude)?"
)
_CALENDAR = re.compile(
    r".*(?:date|time|epoch).*|year|yr|mo?nth|day|hour|hr|min(?:ute)?|week.*|dayof.*|do[wy]|"
    r"season|quarter|ds|dt"
)
_NOAA_ELEMENT = re.compile(r"[ADEFGMPRSTW][A-Z][A-Z\d]{2}")
_DEMAND = re.compile("count(?!r?y)|ride|trip|pickup|passenger|order|book|rental|demand|taxi|cabs")
_UNIT = re.compile(r"[°%]|[(\[](?:\w+/\w+|[kcm]?m|[hk]Pa|deg\w*)[)\]]")


def list_possible_counts(table: Table) -> list[str]:
    """The columns of whole numbers whose names show no weather, time or id."""
    weather = {name for name, _ in find_weather_columns(table.columns, hourly=True).values()}
    taken = {*weather, *table.options.named.values(), *roles.WEATHER_TIME.match(table.columns)}
    if roles.ELEMENT.match(table.columns):
        taken.update(roles.READING.match(table.columns))
    others = [name for name in table.columns if name not in taken and table.is_named(name)]
    return [name for name in others if not _is_known(name) and _holds_counts(table, name)]


def _is_known(column: str) -> bool:
    is_known = _MEASURE.fullmatch(fold(column)) or _CALENDAR.fullmatch(fold(column))
    is_known = is_known or _NOAA_ELEMENT.fullmatch(column) or _UNIT.search(column)
    return bool(is_known) and not _DEMAND.search(fold(column))


def _holds_counts(table: Table, column: str) -> bool:
    if not table.is_numeric(column) or holds_ids(table, column):
        return False
    numbers = table.numbers(column, strict=False)
    numbers = numbers[~np.isnan(numbers)]
    is_whole = (numbers % 1 == 0).all() and numbers.min() >= 0
    return bool(is_whole) and len(np.unique(numbers)) >= _MIN_COUNTS and not counts_rows(numbers)
