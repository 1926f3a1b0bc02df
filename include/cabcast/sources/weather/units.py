"""Readings in any unit, as metric ones that the weather could really have."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.tables.options import name_column

log = logging.getLogger(__name__)

# From a unit to the stored one: (reading + offset) × factor.
_CONVERSIONS = {
    "°C": (0.0, 1.0),
    "°F": (-32.0, 5 / 9),
    "K": (-273.15, 1.0),
    "tenths of °C": (0.0, 0.1),
    "mm": (0.0, 1.0),
    "cm": (0.0, 10.0),
    "inches": (0.0, 25.4),
    "tenths of mm": (0.0, 0.1),
    "m/s": (0.0, 1.0),
    "km/h": (0.0, 1 / 3.6),
    "mph": (0.0, 0.44704),
    "knots": (0.0, 0.514444),
    "tenths of m/s": (0.0, 0.1),
}
# What a day in any city stays within, in the stored units.
_POSSIBLE = {
    "tmax": (-60, 55),
    "tmin": (-70, 42),
    "rain": (0, 1200),
    "snow": (0, 2000),
    "wind": (0, 50),
}
_TOLERATED_SHARE = 0.02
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


@dataclass(frozen=True)
class Readings:
    """One field by day, as the file wrote it."""

    column: str
    values: np.ndarray
    unit: str | None
    # Whether NOAA named the column, whose habits then tell the units apart.
    is_noaa: bool = False

    def convert(self, unit: str) -> np.ndarray:
        offset, factor = _CONVERSIONS[unit]
        return (self.values + offset) * factor


def convert_to_metric(name: str, fields: dict[str, Readings]) -> dict[str, np.ndarray]:
    chosen = {f"{r.column.partition(' (')[0]} in {r.unit}": None for r in fields.values()}
    log.info("%s: read %s.", name, ", ".join(chosen))
    return {field: _blank_impossible(name, field, readings) for field, readings in fields.items()}


def find_impossible(field: str, values: np.ndarray) -> np.ndarray:
    lowest, highest = _POSSIBLE[field]
    return (values < lowest) | (values > highest)


def is_mostly_wrong(impossible: np.ndarray, values: np.ndarray) -> bool:
    """More than the odd slip of a sensor or a typist."""
    return bool(impossible.sum() > _TOLERATED_SHARE * np.isfinite(values).sum())


def _blank_impossible(name: str, field: str, readings: Readings) -> np.ndarray:
    values = readings.convert(str(readings.unit))
    impossible = find_impossible(field, values)
    if impossible.any():
        example = f"{readings.values[impossible][0]:g} {readings.unit}"
        if is_mostly_wrong(impossible, values):
            raise CabcastError(
                f"{name}: {readings.column} holds impossible readings, such as {example}. Correct "
                f"them, or name their unit, as in {name_column(field, f'{readings.column}:UNIT')}."
            )
        log.warning(
            "%s: left out %d impossible readings of %s, such as %s.",
            name,
            impossible.sum(),
            readings.column,
            example,
        )
    return np.where(impossible, np.nan, values.round(2))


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
