"""Which units a weather file is in, and its readings in metric ones.

NOAA gives the same columns in three systems and says nowhere which. A system is chosen only if
the decimals and the range of the readings rule out the other two.
"""

import logging
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.sources.weather.columns import FIELDS, Readings
from cabcast.tables.options import name_column

log = logging.getLogger(__name__)

_SYSTEMS = {
    system: dict(zip(FIELDS, units, strict=True))
    for system, units in {
        "metric": ("°C", "°C", "mm", "mm", "m/s"),
        "standard": ("°F", "°F", "inches", "inches", "mph"),
        "tenths": ("tenths of °C", "tenths of °C", "tenths of mm", "mm", "tenths of m/s"),
    }.items()
}
# Beyond NOAA, metric snow is as often in cm as in mm, and wind in km/h as in m/s.
_OTHER_METRIC = {"snow": "cm", "wind": "km/h"}
_MAX_IMPOSSIBLE_SHARE = 0.02  # More impossible readings than this suggest a wrong unit.


def assign_units(name: str, fields: list[Readings], system: str | None) -> list[Readings]:
    """A written or named unit holds. Other columns follow `system`, or the one that fits."""
    if all(readings.unit for readings in fields):
        return fields
    chosen = system or _infer_system(name, fields)
    # Others borrow NOAA's names, in lower case, for units of their own.
    is_noaa = all(r.is_noaa and (system or not r.column.islower()) for r in fields)
    assigned, ambiguities = [], []
    for readings in fields:
        field, column = readings.field, readings.column
        unit = readings.unit or _SYSTEMS[chosen][field]
        has_rival = chosen == "metric" and field in _OTHER_METRIC and not (readings.unit or is_noaa)
        if has_rival and np.nanmax(readings.values) > 0:
            ways = (name_column(field, f"{column}:{each}") for each in (_OTHER_METRIC[field], unit))
            ambiguities.append(f"{column!r}, whose unit is unclear. Use {' or '.join(ways)}.")
        else:
            assigned.append(replace(readings, unit=unit))
    if not assigned:
        raise CabcastError(f"{name} has only {ambiguities[0]}")
    for ambiguity in ambiguities:
        log.warning("%s: left out %s", name, ambiguity)
    return assigned


def convert_to_metric(name: str, readings: Readings) -> np.ndarray:
    """An impossible reading is left out."""
    impossible, column = readings.find_impossible(), readings.column
    if impossible.any():
        example = f"such as {readings.values[impossible][0]:g} {readings.unit}"
        if _is_out_of_range(readings):
            raise CabcastError(
                f"{name}: {column} holds impossible readings, {example}. Correct them, or name "
                f"their unit, as in {name_column(readings.field, f'{column}:UNIT')}."
            )
        count = impossible.sum()
        log.warning("%s: left out %d impossible readings of %s, %s.", name, count, column, example)
    return np.where(impossible, np.nan, readings.to_metric().round(2))


def _is_out_of_range(readings: Readings) -> bool:
    known = np.isfinite(readings.values).sum()
    return bool(readings.find_impossible().sum() > _MAX_IMPOSSIBLE_SHARE * known)


def _infer_system(name: str, fields: list[Readings]) -> str:
    objections = {system: next(_find_objections(fields, system), None) for system in _SYSTEMS}
    fitting = [system for system, objection in objections.items() if objection is None]
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        units = {system: ", ".join(dict.fromkeys(_SYSTEMS[system].values())) for system in fitting}
        choices = " or ".join(f"{option('units', system)} ({units[system]})" for system in fitting)
        raise CabcastError(f"{name} does not say its units, and several fit. Add {choices}.")
    example = next(readings for readings in fields if not readings.unit)
    reasons = "; ".join(f"not {system}, as {why}" for system, why in objections.items())
    raise CabcastError(
        f"{name} fits no system of units: {reasons}. Give each column its unit, as in "
        f"{name_column(example.field, f'{example.column}:UNIT')}."
    )


def _find_objections(fields: list[Readings], system: str) -> Iterator[str]:
    for readings in filter(lambda readings: readings.unit, fields):
        own = "standard" if readings.unit in _SYSTEMS["standard"].values() else "metric"
        # Britain pairs mph with °C.
        if own != system and (readings.field != "wind" or (own, system) == ("metric", "tenths")):
            yield f"{readings.column} is in {readings.unit}"
    unstated = {readings.field: readings for readings in fields if not readings.unit}
    yield from _object_to_decimals(unstated, system)
    for field, readings in unstated.items():
        if _is_out_of_range(replace(readings, unit=_SYSTEMS[system][field])):
            yield f"its {field} would be out of range"


def _object_to_decimals(fields: dict[str, Readings], system: str) -> Iterator[str]:
    places = {field: _count_decimals(readings.values) for field, readings in fields.items()}
    degrees = {places[field] for field in ("tmax", "tmin") if field in fields}
    is_noaa = all(readings.is_noaa for readings in fields.values())
    if system == "tenths" and any(places.values()):
        yield "it has decimals"
    if system == "tenths" and not any(readings.is_noaa for readings in fields.values()):
        yield "its columns are not NOAA's"
    if system == "metric" and places.get("rain") == 2 and (degrees == {0} or is_noaa):
        yield "its rain is in hundredths"
    if system == "standard" and places.get("rain", 2) < 2 and (fields["rain"].values > 0).sum() > 3:
        yield "its rain is never in hundredths"
    if system == "standard" and is_noaa and 1 in degrees and places.get("rain") != 2:
        yield "its temperatures have decimals"


def _count_decimals(values: np.ndarray) -> int:
    known = values[~np.isnan(values)]
    return next((n for n in range(3) if np.allclose(known, known.round(n), rtol=0, atol=1e-5)), 3)
