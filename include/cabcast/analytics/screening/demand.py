"""What moves a store's demand: the forecaster's inputs, graded and put in words."""

import numpy as np
import pandas as pd

from cabcast.analytics.screening.grades import Grades, grade_columns
from cabcast.analytics.screening.inputs import tabulate_inputs
from cabcast.analytics.screening.wording import describe_input
from cabcast.core.history import History

# A grade scales by the extremes, which one freak day would otherwise set.
TRIMMED = 0.002
MOST_NAMED = 8
MOST_SIGNS = 3


def grade_demand(history: History) -> tuple[list[str], Grades, tuple[str, ...]]:
    """The inputs' names, their grades against demand's departure from usual, and the findings."""
    inputs, target = tabulate_inputs(history)
    week = 7 * round(len(inputs) / inputs.index.nunique())
    grades = grade_columns(_trim(inputs.to_numpy()), _trim(target.to_numpy()), block=week)
    margins = pd.Series(grades.grade - grades.noise_grade, inputs.columns)
    kept = margins[grades.kept].sort_values(ascending=False).index
    findings = _state_findings(inputs, target, kept)
    return list(map(describe_input, inputs.columns)), grades, findings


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
    findings = tuple(f"{topic}: {'; '.join(parts)}." for topic, parts in lists.items() if parts)
    return findings or ("No holiday, weather or recent demand stands out from chance.",)


def _list_largest(effects: dict[str, float]) -> list[str]:
    largest = sorted(effects, key=lambda cause: -abs(effects[cause]))[:MOST_NAMED]
    return [f"{cause} {effects[cause]:+.0%}" for cause in largest]
