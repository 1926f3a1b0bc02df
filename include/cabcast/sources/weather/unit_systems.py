"""Which units a weather file is in.

NOAA gives the same columns in three systems and says nowhere which. A system is chosen only if
the decimals and the range of the readings rule out the other two.
"""

import logging
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.sources.weather.units import Readings, find_impossible, is_mostly_wrong
from cabcast.tables.options import name_column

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
    """A written or named unit holds. Other columns follow `system`, or the one that fits."""
    if all(readings.unit for readings in fields.values()):
        return fields
    chosen = system or _infer_system(name, fields)
    # Others borrow NOAA's names, in lower case, for units of their own.
    is_noaa = all(r.is_noaa and (system or not r.column.islower()) for r in fields.values())
    assigned, ambiguities = {}, []
    for field, readings in fields.items():
        unit = readings.unit or _SYSTEMS[chosen][field]
        has_rival = chosen == "metric" and field in _OTHER_METRIC and not (readings.unit or is_noaa)
        if has_rival and np.nanmax(readings.values) > 0:
            ways = (
                name_column(field, f"{readings.column}:{u}") for u in (_OTHER_METRIC[field], unit)
            )
            ambiguities.append(
                f"{readings.column!r}, whose unit is unclear. Use {' or '.join(ways)}."
            )
        else:
            assigned[field] = replace(readings, unit=unit)
    if not assigned:
        raise CabcastError(f"{name} has only {ambiguities[0]}")
    for doubt in ambiguities:
        log.warning("%s: left out %s", name, doubt)
    return assigned


def _infer_system(name: str, fields: dict[str, Readings]) -> str:
    objections = {system: next(_find_objections(fields, system), None) for system in _SYSTEMS}
    fitting = [system for system, objection in objections.items() if objection is None]
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        choices = " or ".join(f"{option('units', s)} ({_describe_system(s)})" for s in fitting)
        raise CabcastError(f"{name} does not say its units, and several fit. Add {choices}.")
    field = next(field for field, readings in fields.items() if not readings.unit)
    reasons = "; ".join(f"not {system}, as {why}" for system, why in objections.items())
    raise CabcastError(
        f"{name} fits no system of units: {reasons}. Give each column its unit, as in "
        f"{name_column(field, f'{fields[field].column}:UNIT')}."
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
    for field, readings in unstated.items():
        values = readings.convert(units[field])
        if is_mostly_wrong(find_impossible(field, values), values):
            yield f"its {field} would be out of range"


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
