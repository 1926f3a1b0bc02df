"""Numbers, dates and weather as the report says them."""

import datetime as dt
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from cabcast.core.conditions import WEATHER_FIELDS
from cabcast.sources.zones.names import ZoneName

DateLike = dt.date | np.datetime64

WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
HOURS = [f"{hour:02}:00" for hour in range(24)]
_WET_MM, _SNOWY_MM = 1, 5


def say_number(value: float) -> str:
    """Whole, unless it is so small that the decimal matters."""
    if not np.isfinite(value):
        return "–"
    return f"{value:,.0f}" if abs(value) >= 9.95 else f"{value:.1f}".removesuffix(".0")


def say_roughly(value: float) -> str:
    """To three figures, which is as many as a forecast has."""
    if value >= 999_500:
        return f"{value / 1e6:.3g} million" if value < 1e9 else f"{value / 1e6:,.0f} million"
    return f"{float(f'{round(value):.3g}'):,.0f}"


def say_percent(percent: float) -> str:
    return f"{percent:.1f}%".replace("-", "−") if np.isfinite(percent) else "–"


def say_signed_percent(percent: float) -> str:
    return add_sign(percent, "%", decimals=1)


def say_change(percent: float) -> str:
    return add_sign(percent, "%") if np.isfinite(percent) else ""


def say_error(pickups: float) -> str:
    return f"{pickups:,.{2 if pickups < 10 else 1}f}" if np.isfinite(pickups) else "–"


def say_verdict(scores: Mapping[str, float]) -> str:
    """From a row of a validation's or the track record's scores."""
    verdict = f"a zone's daily forecast was off by {say_percent(scores['wape_pct'])}"
    if not scores["naive_mae"] > 0:
        return f"{verdict}."
    gain = 100 * (1 - scores["mae"] / scores["naive_mae"])
    comparison = f"{abs(gain):,.0f}% {'less' if gain > 0 else 'more'} error than"
    comparison = comparison if round(gain) else "as much error as"
    return f"{verdict}. That is {comparison} copying the same weekday from before."


def add_sign(value: float, unit: str = "", decimals: int = 0) -> str:
    if not np.isfinite(value):
        return "–"
    sign = "" if round(value, decimals) == 0 else "+" if value > 0 else "−"
    return f"{sign}{abs(value):,.{decimals}f}{unit}"


def say_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def say_day(day: DateLike) -> str:
    date = _to_date(day)
    return f"{date:%a} {date.day} {date:%b}"


def say_date(day: DateLike) -> str:
    date = _to_date(day)
    return f"{date.day} {date:%B %Y}"


def say_span(first: DateLike, last: DateLike) -> str:
    start, end = _to_date(first), _to_date(last)
    if start.year != end.year:
        return f"{say_date(start)} to {say_date(end)}"
    month = "" if start.month == end.month else f" {start:%B}"
    return f"{start.day}{month} to {say_date(end)}"


def say_precipitation(weather: np.ndarray) -> str:
    """`rain_mm` is all precipitation, so on a day of snow it includes the melted snow."""
    readings = dict(zip(WEATHER_FIELDS, weather, strict=True))
    water = f"{readings['rain_mm']:.0f} mm" if readings["rain_mm"] >= _WET_MM else ""
    if readings["snow_mm"] >= _SNOWY_MM:
        snow = f"Snow, {round(readings['snow_mm'] / 10, 1):g} cm"
        return f"{snow}; rain and melted snow, {water}" if water else snow
    return f"Rain, {water}" if water else ""


def say_temperature(weather: np.ndarray) -> str:
    readings = dict(zip(WEATHER_FIELDS, weather, strict=True))
    known = [round(readings[f]) for f in ("tmin_c", "tmax_c") if not np.isnan(readings[f])]
    return " to ".join(map(str, known)).replace("-", "−") + " °C" if known else ""


def find_display_names(zones: Iterable[str], book: Mapping[str, ZoneName]) -> dict[str, str]:
    """Each zone's name on a page. Zones that share a name get their ids after it."""
    names = {zone: f"Zone {zone}" if zone.isdigit() else zone for zone in zones}
    names |= {zone: book[zone].name for zone in names if zone in book}
    uses = Counter(names.values())
    return {zone: name if uses[name] == 1 else f"{name} ({zone})" for zone, name in names.items()}


def round_for_chart(values: np.ndarray) -> list:
    """Nested lists that are short in JSON: whole numbers from 10 up, and None for a blank."""
    values = np.asarray(values, float)
    tenths = values.round(1)
    is_whole = (np.abs(tenths) >= 10) | (tenths == tenths.round())
    plain = tenths.astype(object)
    plain[is_whole] = values[is_whole].round().astype(np.int64)
    plain[np.isnan(values)] = None
    return plain.tolist()


def _to_date(day: DateLike) -> dt.date:
    return day if isinstance(day, dt.date) else day.astype("datetime64[D]").item()
