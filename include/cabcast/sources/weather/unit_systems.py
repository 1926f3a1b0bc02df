"""Which units a weather file is in.

NOAA gives the same columns in three systems and says nowhere which. A system is chosen only if
the readings rule out the other two.
"""

import logging
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.sources.weather.units import Readings, find_impossible, is_mostly_wrong

log = logging.getLogger(__name__)

_SYSTEMS = {
    "metric": {"tmax": "°C", "tmin": "°C", "rain": "mm", "snow": "mm", "wind": "m/s"},
    "standard": {"tmax": "°F", "tmin": "°F", "rain": "inches", "snow": "inches", "wind": "mph"},
    "tenths": {
        "tmax": "tenths of °C",
        "tmin": "tenths of °C",
        "rain": "tenths of mm",
        "snow": "mm",
        "wind": "tenths of m/s",
    },
}
# Beyond NOAA, metric snow is as often in cm as in mm, and wind in km/h as in m/s.
_OTHER_METRIC = {"snow": "cm", "wind": "km/h"}


def assign_units(name: str, fields: dict[str, Readings], system: str | None) -> dict[str, Readings]:
    """A unit that is written holds. Other columns follow `system`, or the one that fits."""
    if all(readings.unit for readings in fields.values()):
        return fields
    chosen = system or _infer_system(name, fields)
    assigned = {}
    for field, readings in fields.items():
        if not readings.unit and chosen == "metric" and _is_unclear(field, fields, system):
            log.warning(
                "%s: left out %r, whose unit is unclear: it may be in %s. Put the unit in the "
                "header, as in %r.",
                name,
                readings.column,
                _OTHER_METRIC[field],
                f"{readings.column} ({_OTHER_METRIC[field]})",
            )
        else:
            assigned[field] = replace(readings, unit=readings.unit or _SYSTEMS[chosen][field])
    if not assigned:
        raise CabcastError(f"{name} has no column whose unit is clear. Put each in its header.")
    return assigned


def _is_unclear(field: str, fields: dict[str, Readings], system: str | None) -> bool:
    """Of a metric column with no unit. `system` is the one that the user has named."""
    if field not in _OTHER_METRIC or not np.nanmax(fields[field].values) > 0:
        return False
    is_noaa = all(readings.is_noaa for readings in fields.values())
    if is_noaa and system:
        return False
    return not (is_noaa or system) or (field == "snow" and _is_snow_too_shallow(fields))


def _is_snow_too_shallow(fields: dict[str, Readings]) -> bool:
    """Snow lies about ten times as deep as its water, so in cm it about equals the water in mm."""
    if "rain" not in fields:
        return False
    snow, water = fields["snow"].values, fields["rain"].convert(fields["rain"].unit or "mm")
    snowy = (snow > 0) & (water > 0)
    return bool(snowy.sum() > 1 and (snow[snowy] < 3 * water[snowy]).all())


def _infer_system(name: str, fields: dict[str, Readings]) -> str:
    objections = {system: next(_find_objections(fields, system), None) for system in _SYSTEMS}
    fitting = [system for system, objection in objections.items() if objection is None]
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        choices = " or ".join(f"{option('units', s)} ({_describe_system(s)})" for s in fitting)
        raise CabcastError(f"{name} does not say its units, and several fit. Add {choices}.")
    reasons = "; ".join(f"not {system}, as {why}" for system, why in objections.items())
    raise CabcastError(
        f"{name} fits no system of units: {reasons}. Add {option('units')}, or put each unit in "
        "the header, as in 'tmax (F)' and 'rain (mm)'."
    )


def _describe_system(system: str) -> str:
    return ", ".join(dict.fromkeys(_SYSTEMS[system].values()))


def _find_objections(fields: dict[str, Readings], system: str) -> Iterator[str]:
    units = _SYSTEMS[system]
    for field, readings in fields.items():
        if readings.unit and _is_imperial(readings.unit) != (system == "standard"):
            if field != "wind":  # Britain pairs mph with °C
                yield f"{readings.column} is in {readings.unit}"
        elif readings.unit and system == "tenths":
            yield f"{readings.column} is in {readings.unit}"
    unstated = {field: readings for field, readings in fields.items() if not readings.unit}
    yield from _object_to_decimals(unstated, system)
    yield from _object_to_climate({f: r.convert(units[f]) for f, r in unstated.items()})


def _is_imperial(unit: str) -> bool:
    return unit in _SYSTEMS["standard"].values()


def _object_to_decimals(fields: dict[str, Readings], system: str) -> Iterator[str]:
    places = {field: _count_decimals(readings.values) for field, readings in fields.items()}
    temperatures = [field for field in ("tmax", "tmin") if field in fields]
    whole_degrees = bool(temperatures) and not any(places[field] for field in temperatures)
    is_noaa = all(readings.is_noaa for readings in fields.values())
    if system == "tenths" and any(places.values()):
        yield "it has decimals"
    if system == "tenths" and not any(readings.is_noaa for readings in fields.values()):
        yield "its columns are not NOAA's"
    if system == "metric" and places.get("rain") == 2 and (whole_degrees or is_noaa):
        yield "its rain is in hundredths"
    if system == "standard" and places.get("rain", 2) < 2 and (fields["rain"].values > 0).sum() > 3:
        yield "its rain is never in hundredths"
    in_tenths = any(places[field] == 1 for field in temperatures) and places.get("rain") != 2
    if system == "standard" and is_noaa and in_tenths:
        yield "its temperatures have decimals"


def _count_decimals(values: np.ndarray) -> int:
    known = values[~np.isnan(values)]
    return next((n for n in range(3) if np.allclose(known, known.round(n), rtol=0, atol=1e-5)), 3)


def _object_to_climate(metric: dict[str, np.ndarray]) -> Iterator[str]:
    for field, values in metric.items():
        if is_mostly_wrong(find_impossible(field, values), values):
            yield f"its {field} would be out of range"
    if "tmax" in metric and "tmin" in metric:
        swings = metric["tmax"] - metric["tmin"]
        swings = swings[~np.isnan(swings)]
        if len(swings) >= 14 and not 2.5 <= np.median(swings) <= 25:
            yield f"its days would be {np.median(swings):.1f} °C warmer than its nights"
    whole_year = {f: v for f, v in metric.items() if np.isfinite(v).sum() >= 300}
    if "tmax" in whole_year and np.nanmax(whole_year["tmax"]) < 12:
        yield "it would have no summer"
    if "rain" in whole_year and np.nanmean(whole_year["rain"]) > 15:
        yield f"it would rain {np.nanmean(whole_year['rain']):.0f} mm a day"
