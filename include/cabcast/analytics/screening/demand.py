"""What moves a store's demand: the forecaster's inputs, graded and put in words."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cabcast.analytics.screening.grades import grade_columns
from cabcast.core.conditions import WEATHER_FIELDS, Weather
from cabcast.core.history import History
from cabcast.forecasting.effects.covariates import lay_out, learn_slopes, list_weather
from cabcast.forecasting.features.calendar import find_latest_weekday
from cabcast.forecasting.features.levels import LOG_OFFSET
from cabcast.forecasting.features.timeline import Rows, read_cells
from cabcast.forecasting.network.inputs import gather_inputs
from cabcast.forecasting.network.training_set import prepare_training_set, select_training_history

BUSIEST_ZONES = 20
EXTREME_SHARE = 0.02
TRIMMED = 0.002  # from each tail, since a grade scales by the extremes
MOST_NAMED, MOST_SIGNS = 8, 3
# These hold the baseline's forecast, which sums up the causes and is no cause itself.
_FORECASTS = ["size", "quietness", "log_std", "usual", "city_usual"]

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
# Each field's words, and those for its most extreme days.
_WEATHER = {
    "tmax": ("daytime temperature", "the warmest days for the season"),
    "tmin": ("night temperature", "the warmest nights for the season"),
    "rain": ("rain", "the wettest days"),
    "snow": ("snow", "the snowiest days"),
    "wind": ("wind", "the windiest days"),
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
    **{f"{day.lower()}_gap": f"demand on {day}s against this weekday" for day in _WEEKDAYS},
}
_WORDS = {
    "lead_log": "days ahead (logarithm)",
    "lead_inverse": "days ahead (inverse)",
    "holiday_-1": "the day before a holiday",
    "holiday_+0": "a holiday",
    "holiday_+1": "the day after a holiday",
    "holiday_near": "a holiday within days",
    "holiday_at_origin": "a holiday on the last known day",
    **{day.lower(): day for day in _WEEKDAYS},
    **{name: f"zone: {words}" for name, words in _DEMAND.items()},
    **{f"city_{name}": f"city: {words}" for name, words in _DEMAND.items()},
    **{f"weather_{name}": words for name, (words, _) in _WEATHER.items()},
    **{f"weather_{name}_extreme": f"weather: {words}" for name, (_, words) in _WEATHER.items()},
}


def describe_input(name: str) -> str:
    """An input that has no wording keeps its name."""
    if name.startswith("holiday_") and name not in _WORDS:
        return name.replace("_", ": ", 1)
    return _WORDS.get(name, name.removeprefix("covariate_"))


def grade_demand(history: History) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The table of `drivers`, and its findings in words."""
    inputs, target = tabulate_inputs(history)
    week = 7 * round(len(inputs) / inputs.index.nunique())
    grades = grade_columns(_trim(inputs.to_numpy()), _trim(target.to_numpy()), block=week)
    # These inputs differ too much in shape for their bare grades to rank them.
    order = (grades["noise_grade"] - grades["grade"]).argsort(kind="stable")
    grades = grades.set_axis(inputs.columns).iloc[order].round(6)
    kept = grades.index[grades["kept"] & ~grades.index.str.startswith("covariate_")]
    effects, sentences = _measure_effects(history)
    findings = (*sentences, *_state_findings(inputs, target, kept))
    table = grades.rename(index=describe_input).reset_index(names="feature")
    # A covariate of a zone that is not among the busiest has an effect and no grade.
    ungraded = effects.loc[~effects["feature"].isin(table["feature"]), ["feature"]]
    table = pd.concat([table, ungraded.assign(kept=False)]).merge(effects, "left")
    return table, findings or ("No holiday, weather or recent demand stands out from chance.",)


def _measure_effects(history: History) -> tuple[pd.DataFrame, list[str]]:
    """The effect of each covariate and weather field, and a sentence for each covariate.

    It is the change in pickups, in the zones where the cause has varied, with all else equal.
    """
    covariates = (*list_weather(history), *history.covariates)
    slopes = learn_slopes(replace(history, weather=Weather(), covariates=covariates))
    sizes = np.nansum(history.daily, axis=0) / np.maximum(np.isfinite(history.daily).sum(axis=0), 1)
    words = {field: own[0] for field, own in zip(WEATHER_FIELDS, _WEATHER.values(), strict=True)}
    rows, sentences = [], {}
    for name, slope in slopes.items():
        step = float(10 ** np.floor(np.log10(slope.extent) + 1e-6))  # so 1 for a flag
        zones = np.isfinite(slope.std_error)
        change = (sizes + LOG_OFFSET)[zones] @ np.expm1(step * slope.per_unit[zones])
        percent = 100 * change / sizes[zones].sum()
        caveat = "" if slope.is_proven(sizes) else ", which chance could explain"
        sentences[name] = f"{name}: {percent:+z.1f}% pickups when it is {step:,g} higher{caveat}."
        rows.append((words.get(name, name), round(percent, 2), step))
    types = {"feature": str, "effect_pct": float, "effect_step": float}
    unknown = "has never varied on the days of known demand, so its effect is unknown."
    said = [sentences.get(each.name, f"{each.name} {unknown}") for each in history.covariates]
    return pd.DataFrame(rows, columns=list(types)).astype(types), said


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
    # Weather often matters only at its worst, which a grade over all days would miss.
    for field in _WEATHER:
        readings = pd.Series(columns[f"weather_{field}"])
        is_extreme = readings > readings.quantile(1 - EXTREME_SHARE)
        columns[f"weather_{field}_extreme"] = is_extreme.to_numpy()
    is_known = ~np.isnan(target)
    table = pd.DataFrame(columns, rows.days.repeat(len(zones)), dtype=float)[is_known]
    table = table.drop(columns=_FORECASTS)
    # One day ahead, some inputs coincide.
    is_repeat = pd.Index([column.tobytes() for column in table.to_numpy().T]).duplicated()
    table = table.loc[:, (table.nunique() > 1) & ~is_repeat]
    return table.fillna(table.median()), pd.Series(target[is_known], table.index, float)
