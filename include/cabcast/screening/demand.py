"""What moves a store's demand: the forecaster's inputs, graded and put in words."""

import numpy as np
import pandas as pd

from cabcast.history import History
from cabcast.model.explaining import tabulate_inputs
from cabcast.screening.grades import Grades, grade_columns, rotate
from cabcast.screening.wording import describe_input

# A grade scales by the extremes, which one freak day would otherwise set.
TRIMMED = 0.002
# Weather's effect is that of this share of days, with the highest readings.
STRONGEST = 0.02
MOST_NAMED = 6
MOST_SIGNS = 3

_WEATHER_DAYS = {
    "weather_tmax": "days warmest for the season",
    "weather_tmin": "nights warmest for the season",
    "weather_rain": "wettest days",
    "weather_snow": "snowiest days",
    "weather_wind": "windiest days",
}


def grade_demand(history: History) -> tuple[list[str], Grades, tuple[str, ...]]:
    """The inputs' names, their grades against demand's departure from usual, and the findings."""
    inputs = tabulate_inputs(history).sort_index(kind="stable")
    target = inputs.pop("target")
    grades = grade_columns(_trim(inputs.to_numpy()), _trim(target.to_numpy()), rotate)
    margins = pd.Series(grades.grade - grades.noise_grade, inputs.columns)
    kept = margins[grades.kept].sort_values(ascending=False).index
    findings = _state_findings(inputs[kept], target)
    return list(map(describe_input, inputs.columns)), grades, findings


def _trim(values: np.ndarray) -> np.ndarray:
    low, high = np.quantile(values, [TRIMMED, 1 - TRIMMED], axis=0)
    return np.where(low < high, values.clip(low, high), values)


def _state_findings(kept: pd.DataFrame, target: pd.Series) -> tuple[str, ...]:
    """`kept` has the inputs that beat noise, the clearest first."""
    words = {name: describe_input(name) for name in kept.columns}
    holidays = {
        text.removeprefix("holiday: "): kept[name] == 1
        for name, text in words.items()
        if text.startswith("holiday: ")
    }
    weather = {
        days: (kept[name] >= kept[name].quantile(1 - STRONGEST))
        & (kept[name] > kept[name].median())
        for name, days in _WEATHER_DAYS.items()
        if name in words
    }
    signs = [text for text in words.values() if text.startswith(("zone: ", "city: "))]
    lists = {
        "Holidays, against a usual day": _list_effects(holidays, target),
        "Weather, against a usual day": _list_effects(weather, target),
        "The best signs of what is coming": [_as_phrase(text) for text in signs[:MOST_SIGNS]],
    }
    findings = tuple(f"{topic}: {'; '.join(parts)}." for topic, parts in lists.items() if parts)
    return findings or ("No holiday, weather or recent demand stands out from chance.",)


def _list_effects(causes: dict[str, pd.Series], target: pd.Series) -> list[str]:
    """The typical change of demand where each cause holds, the largest first."""
    effects = {
        cause: np.expm1(target[holds.to_numpy()].median() - target.median())
        for cause, holds in causes.items()
        if holds.any()
    }
    largest = sorted(effects, key=lambda cause: -abs(effects[cause]))[:MOST_NAMED]
    return [f"{cause} {effects[cause]:+.0%}" for cause in largest if abs(effects[cause]) >= 0.01]


def _as_phrase(words: str) -> str:
    scope, _, what = words.partition(": ")
    return f"the {scope}'s {what}"
