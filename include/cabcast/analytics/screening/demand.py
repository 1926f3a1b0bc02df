"""What moves a store's demand: the forecaster's inputs, graded and put in words."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cabcast.analytics.screening.effects import MeasuredEffect, measure_effects
from cabcast.analytics.screening.grades import Grades, grade_columns
from cabcast.analytics.screening.inputs import tabulate_inputs
from cabcast.analytics.screening.wording import WEATHER, describe_input
from cabcast.core.conditions import WEATHER_FIELDS
from cabcast.core.history import History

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
