"""What moves a store's demand: the forecaster's inputs, graded and put in words."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cabcast.analytics.screening.grades import Grades, grade_columns
from cabcast.core.conditions import WEATHER_FIELDS, Weather
from cabcast.core.history import History
from cabcast.forecasting.effects.covariates import lay_out, learn_slopes, list_weather
from cabcast.forecasting.features.calendar import find_latest_weekday
from cabcast.forecasting.features.levels import LOG_OFFSET
from cabcast.forecasting.features.timeline import Rows, read_cells
from cabcast.forecasting.network.inputs import gather_inputs
from cabcast.forecasting.network.training_set import prepare_training_set, select_training_history

WEATHER = {
    "tmax": "daytime temperature",
    "tmin": "night temperature",
    "rain": "rain",
    "snow": "snow",
    "wind": "wind",
}
_EXTREMES = {
    "tmax": "the warmest days for the season",
    "tmin": "the warmest nights for the season",
    "rain": "the wettest days",
    "snow": "the snowiest days",
    "wind": "the windiest days",
}

# Each describes demand, in the zone or with the prefix `city_` in the whole city.
_DEMAND = {
    "weekday_share": "demand on this weekday against the whole week",
    "miss_day": "surprise on the last known day",
    "miss_day_before": "surprise on the second-last known day",
    "miss_week": "surprise in the last known week",
    "miss_weekday": "surprise on the last same weekday",
    "miss_size": "day-to-day swings in demand",
    "news_day": "change of forecast from the last known day",
    "news_week": "change of forecast from the last known week",
    "news_week_before": "change of forecast from the week before last",
}
_OTHERS = {
    "lead_log": "days ahead (logarithm)",
    "lead_inverse": "days ahead (inverse)",
    "holiday_-1": "the day before a holiday",
    "holiday_+0": "a holiday",
    "holiday_+1": "the day after a holiday",
    "holiday_near": "a holiday within days",
    "holiday_at_origin": "a holiday on the last known day",
}


def describe_input(name: str) -> str:
    """An input that has no wording keeps its name."""
    if name.startswith("covariate_"):
        return name.removeprefix("covariate_")
    if name in _OTHERS:
        return _OTHERS[name]
    if demand := _describe_demand(name.removeprefix("city_")):
        return f"{'city' if name.startswith('city_') else 'zone'}: {demand}"
    if found := re.fullmatch(r"weather_([a-z]+)_extreme", name):
        return f"weather: {_EXTREMES[found[1]]}"
    if name.startswith("weather_"):
        return WEATHER[name.removeprefix("weather_")]
    if name.startswith("holiday_"):
        return f"holiday: {name.removeprefix('holiday_')}"
    return name.title() if re.fullmatch(r"[a-z]+day", name) else name


def _describe_demand(name: str) -> str | None:
    if found := re.fullmatch(r"([a-z]+day)_gap", name):
        return f"demand on {found[1].title()}s against this weekday"
    return _DEMAND.get(name)


@dataclass(frozen=True)
class MeasuredEffect:
    """The change in the pickups of the zones where it has varied, when it is `step` higher."""

    step: float
    percent: float
    is_proven: bool


def measure_effects(history: History) -> dict[str, MeasuredEffect]:
    """Each with the others held as they are."""
    covariates = (*list_weather(history), *history.covariates)
    slopes = learn_slopes(replace(history, weather=Weather(), covariates=covariates))
    sizes = np.nansum(history.daily, axis=0) / np.maximum(np.isfinite(history.daily).sum(axis=0), 1)
    effects = {}
    for name, slope in slopes.items():
        step = float(10 ** np.floor(np.log10(slope.extent) + 1e-6))  # so 1 for a flag
        zones = np.isfinite(slope.std_error)
        change = (sizes + LOG_OFFSET)[zones] @ np.expm1(step * slope.per_unit[zones])
        effects[name] = MeasuredEffect(
            step, 100 * change / sizes[zones].sum(), slope.is_proven(sizes)
        )
    return effects


# A grade scales by the extremes, which one freak day would otherwise set.
TRIMMED = 0.002
MOST_NAMED = 8
MOST_SIGNS = 3


@dataclass(frozen=True)
class GradedDemand:
    names: list[str]
    grades: Grades  # against demand's departure from usual
    effects: dict[str, MeasuredEffect]  # by name, for the covariates and the weather
    findings: tuple[str, ...]


def grade_demand(history: History) -> GradedDemand:
    inputs, target = tabulate_inputs(history)
    week = 7 * round(len(inputs) / inputs.index.nunique())
    grades = grade_columns(_trim(inputs.to_numpy()), _trim(target.to_numpy()), block=week)
    margins = pd.Series(grades.grade - grades.noise_grade, inputs.columns)
    kept = margins[grades.kept].sort_values(ascending=False).index
    effects = measure_effects(history)
    own = [_state_effect(each.name, effects.get(each.name)) for each in history.covariates]
    findings = (*own, *_state_findings(inputs, target, kept[~kept.str.startswith("covariate_")]))
    weather = dict(zip(WEATHER_FIELDS, WEATHER.values(), strict=True))
    return GradedDemand(
        list(map(describe_input, inputs.columns)),
        grades,
        {weather.get(name, name): effect for name, effect in effects.items()},
        findings or ("No holiday, weather or recent demand stands out from chance.",),
    )


def _state_effect(name: str, effect: MeasuredEffect | None) -> str:
    if effect is None:
        return f"{name} has never varied on the days of known demand, so its effect is unknown."
    caveat = "" if effect.is_proven else ", which chance could explain"
    return f"{name}: {effect.percent:+z.1f}% pickups when it is {effect.step:,g} higher{caveat}."


def _trim(values: np.ndarray) -> np.ndarray:
    low, high = np.quantile(values, [TRIMMED, 1 - TRIMMED], axis=0)
    return np.where(low < high, values.clip(low, high), values)


def _state_findings(inputs: pd.DataFrame, target: pd.Series, kept: pd.Index) -> tuple[str, ...]:
    """`kept` names the inputs that beat noise, the clearest first."""
    # Where a reading matters, its extreme days show by how much.
    names = [*kept, *(f"{name}_extreme" for name in kept if f"{name}_extreme" in inputs)]
    effects: dict[str, dict[str, float]] = {"holiday": {}, "weather": {}}
    signs = []
    for name in names:
        topic, _, words = describe_input(name).partition(": ")
        if topic in effects:
            effects[topic][words] = np.expm1(target[inputs[name] == 1].mean() - target.median())
        elif words:
            signs.append(f"the {topic}'s {words}")
    lists = {
        "Holidays, against a usual day": _list_largest(effects["holiday"]),
        "Weather, against a usual day": _list_largest(effects["weather"]),
        "The best signs of tomorrow": signs[:MOST_SIGNS],
    }
    return tuple(f"{topic}: {'; '.join(parts)}." for topic, parts in lists.items() if parts)


def _list_largest(effects: dict[str, float]) -> list[str]:
    largest = sorted(effects, key=lambda cause: -abs(effects[cause]))[:MOST_NAMED]
    return [f"{cause} {effects[cause]:+.0%}" for cause in largest]


BUSIEST_ZONES = 20
EXTREME_SHARE = 0.02
# These hold the baseline's forecast, which sums up the causes and is no cause itself.
_FORECASTS = ["size", "quietness", "log_std", "usual", "city_usual"]


def tabulate_inputs(history: History) -> tuple[pd.DataFrame, pd.Series]:
    """The inputs that vary, and the log ratio of pickups to the usual, one day ahead.

    Unlike the rows drawn for training, these hold each day once and in order, for each busy zone.
    The index is the day's number.
    """
    training_set = prepare_training_set(select_training_history(replace(history, covariates=())))
    timeline = training_set.timeline
    known = timeline.known_days[7:]
    zones = np.argsort(-np.nansum(training_set.history.daily, axis=0))[:BUSIEST_ZONES]
    rows = Rows(known[:-1], known[1:], np.tile(zones, (len(known) - 1, 1)))
    assert training_set.posterior
    inputs = gather_inputs(timeline, training_set.posterior, rows, longest_lead=1)

    columns = {name: values.ravel() for name, values in inputs.of_zone.items()}
    columns |= {name: values.repeat(len(zones)) for name, values in inputs.of_day.items()}
    for name, days in timeline.calendar.occurrences.items():
        columns[f"holiday_{name}"] = np.isin(rows.days, days).repeat(len(zones))
    length = len(training_set.history.days)
    for covariate in history.covariates:
        values = lay_out(covariate, training_set.history, length, length).values
        cells = read_cells(values, rows.days, rows.zones % values.shape[1])
        columns[f"covariate_{covariate.name}"] = cells.ravel()
    latest = find_latest_weekday(rows.days, rows.origins)
    usual = read_cells(timeline.levels.usual, latest, rows.zones)
    target = (training_set.read_actual(rows) - usual).ravel()
    for name in (f"weather_{field}" for field in WEATHER):
        columns[f"{name}_extreme"] = _find_extremes(columns[name])
    is_known = ~np.isnan(target)
    table = pd.DataFrame(columns, rows.days.repeat(len(zones)), dtype=float)[is_known]
    table = table.drop(columns=_FORECASTS)
    # One day ahead, some inputs coincide.
    table = table.loc[:, (table.nunique() > 1) & ~_find_repeats(table)]
    return table.fillna(table.median()), pd.Series(target[is_known], table.index, float)


def _find_extremes(readings: np.ndarray) -> np.ndarray:
    """Weather often matters only at its worst, which a grade over all days would miss."""
    return readings > pd.Series(readings).quantile(1 - EXTREME_SHARE)


def _find_repeats(table: pd.DataFrame) -> np.ndarray:
    return pd.Index([column.tobytes() for column in table.to_numpy().T]).duplicated()
