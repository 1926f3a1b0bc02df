"""Weather and holidays, and the one join that lines them up with days."""

from dataclasses import dataclass, field

import numpy as np

WEATHER_FIELDS = ("tmax_c", "tmin_c", "rain_mm", "snow_mm", "wind_ms")
FALLS = [WEATHER_FIELDS.index("rain_mm"), WEATHER_FIELDS.index("snow_mm")]
# How far a value is trusted. None replaces one of a higher rank.
BLANK, FORECAST, MODELLED, OBSERVED = range(4)


def _no_dates() -> np.ndarray:
    return np.empty(0, "datetime64[D]")


def _no_readings(dtype: type) -> np.ndarray:
    return np.empty((0, len(WEATHER_FIELDS)), dtype)


@dataclass(frozen=True)
class Weather:
    """Readings by day (ascending, each once) and field. NaN is a blank.

    A value is a forecast, or else modelled (as a reanalysis is), or else observed. `hours` has
    those that came by the hour, with hours for `dates`. They need not make whole days.
    """

    dates: np.ndarray = field(default_factory=_no_dates)
    values: np.ndarray = field(default_factory=lambda: _no_readings(float))
    is_forecast: np.ndarray = field(default_factory=lambda: _no_readings(bool))
    station: str | None = None
    is_modelled: np.ndarray = field(default_factory=lambda: np.zeros(len(WEATHER_FIELDS), bool))
    hours: "Weather | None" = None

    @property
    def ranks(self) -> np.ndarray:
        """For each value BLANK, FORECAST, MODELLED or OBSERVED."""
        cases = [np.isnan(self.values), self.is_forecast, self.is_modelled]
        return np.select(cases, [BLANK, FORECAST, MODELLED], OBSERVED)


@dataclass(frozen=True)
class Holidays:
    """Public holidays (ascending, each date once), those of the coming years included."""

    dates: np.ndarray = field(default_factory=_no_dates)
    names: np.ndarray = field(default_factory=lambda: np.empty(0, str))


@dataclass(frozen=True)
class Conditions:
    """One row for each day asked for: NaN where weather is unknown, "" on an ordinary day."""

    weather: np.ndarray
    holiday: np.ndarray


def join_by_date(days: np.ndarray, weather: Weather, holidays: Holidays) -> Conditions:
    return Conditions(
        weather=look_up_days(days, weather.dates, weather.values, np.nan),
        holiday=look_up_days(days, holidays.dates, holidays.names, ""),
    )


def look_up_days(
    days: np.ndarray, dates: np.ndarray, values: np.ndarray, blank: float | str
) -> np.ndarray:
    joined = np.full((len(days), *values.shape[1:]), blank, values.dtype)
    found = np.isin(days, dates)
    joined[found] = values[np.searchsorted(dates, days[found])]
    return joined
