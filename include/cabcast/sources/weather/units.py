"""Readings in any unit, as metric ones that the weather could really have."""

import logging
from dataclasses import dataclass

import numpy as np

from cabcast.core.errors import CabcastError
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
