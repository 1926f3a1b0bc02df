"""The tables of docs/accuracy.md: python -m benchmarks.accuracy"""

import datetime as dt
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
from unittest import mock

import numpy as np
import pandas as pd

from benchmarks.mlforecast_peer import PEER, validate_with_mlforecast
from benchmarks.real_data import DATA
from cabcast.core.conditions import Holidays, Weather
from cabcast.core.history import History
from cabcast.engine import LocalEngine
from cabcast.forecasting.backtest.plan import ValidationPlan
from cabcast.forecasting.backtest.rolling_origin import validate
from cabcast.forecasting.gaussian_process import kernels, likelihood
from cabcast.forecasting.network import residual
from cabcast.forecasting.settings import TrainingSettings
from tests.support.histories import (
    read_green,
    read_manhattan,
    read_manhattan_hourly,
    read_manhattan_through_lockdown,
)

DEFAULT = TrainingSettings()
RULES = {
    "`--combine ensemble`": replace(DEFAULT, combine="ensemble"),
    "`--combine average`": replace(DEFAULT, combine="average"),
    "Plain back-propagation (`--workers 1`)": replace(DEFAULT, workers=1),
    "The process alone (`--model gp`)": replace(DEFAULT, model="gp"),
    "The paper's network alone (`--model network`)": replace(DEFAULT, model="network"),
}
# Kernels of the process and inputs of the network, by how their names start.
PATTERNS = {
    "The trend": ("trend",),
    "Seasons": ("season",),
    "Drift of the weekly pattern": ("weekday_drift", "neighbour_drift", "weekend"),
    "Each holiday's own shape": ("holiday_own",),
}
INPUTS = {
    "The network's usual levels": ("usual", "weekday_", "friday_", "saturday_", "sunday_"),
    "The network's latest misses": ("news", "miss"),
    "The network's city inputs": ("city",),
}

HeldOutForecast = tuple[History, ValidationPlan]


def score(trial: HeldOutForecast, settings: TrainingSettings = DEFAULT) -> pd.DataFrame:
    engine = LocalEngine()
    with engine.scratch() as checkpoints:
        return validate(*trial, settings, engine, checkpoints).scores


def tabulate_accuracy() -> pd.DataFrame:
    manhattan, year = read_manhattan(DATA), dt.date(2019, 1, 1)
    hours = ValidationPlan(dt.date(2019, 10, 1), horizons=(1,), every="hour")
    trials = {
        "Manhattan": (manhattan, ValidationPlan(year, horizons=(1, 7, 91, 365))),
        "Gap 60": (manhattan, ValidationPlan(year, horizons=(30,), gap=60)),
        "Hourly": (read_manhattan_hourly(DATA), hours),
        "Green": (read_green(DATA), ValidationPlan(dt.date(2023, 1, 1), horizons=(1,))),
    }
    parts = []
    for name, (history, plan) in trials.items():
        trial, error = (history, plan), _choose_error(history)
        scores = score(trial)
        rows = {
            "**cabcast, default**": scores[error],
            "The same with seasonal normals for weather": scores[f"normals_{error}"],
            **{label: score(trial, settings)[error] for label, settings in RULES.items()},
            PEER: _score_peer(history, plan, error) if plan.every == "day" else np.nan,
            "Seasonal naive": scores[f"naive_{error}"],
            "Default: MAPE, %": scores["mape_pct"],
            "Default: bias, %": scores["bias_pct"],
            "Default: inside the 80% band, %": scores["cover80_pct"],
            "Default: inside the 95% band, %": scores["cover95_pct"],
        }
        parts.append(pd.DataFrame(rows).set_axis(_label_horizons(name, plan)).T)
    return pd.concat(parts, axis=1)


def tabulate_breaks() -> pd.DataFrame:
    history = read_manhattan_through_lockdown(DATA)
    plans = {
        "Lockdown": ValidationPlan(dt.date(2020, 3, 2), dt.date(2020, 12, 27), (7,)),
        "Recovery": ValidationPlan(dt.date(2021, 1, 4), dt.date(2021, 12, 26), (7,)),
        "A year after": ValidationPlan(dt.date(2021, 2, 1), dt.date(2021, 7, 31), (91,)),
    }
    labels = {
        "mae": "**cabcast, default**",
        "naive_mae": "Seasonal naive",
        "bias_pct": "Bias, %",
        "cover80_pct": "Inside the 80% band, %",
        "cover95_pct": "Inside the 95% band, %",
    }
    parts = [
        score((history, plan)).set_axis(_label_horizons(name, plan)) for name, plan in plans.items()
    ]
    return pd.concat(parts)[list(labels)].rename(columns=labels).T


def tabulate_worth() -> pd.DataFrame:
    """How the error grows without each part, inside the training spans."""
    parts = []
    for name, history, year in (
        ("Manhattan", read_manhattan(DATA), 2018),
        ("Green", read_green(DATA), 2022),
    ):
        plan = ValidationPlan(dt.date(year, 7, 1), dt.date(year, 12, 31), (1, 7, 91))
        trial, error = (history, plan), _choose_error(history)
        rows = {
            "Holidays": score((replace(history, holidays=Holidays()), plan)),
            "Weather": score((replace(history, weather=Weather()), plan)),
        }
        changes = {
            **{label: _drop_patterns(starts) for label, starts in PATTERNS.items()},
            "Fitting the hyperparameters": mock.patch.object(likelihood, "_STEPS", 0),
            **{label: _drop_inputs(starts) for label, starts in INPUTS.items()},
        }
        for label, change in changes.items():
            with change:
                rows[label] = score(trial)
        rows["The network"] = score(trial, replace(DEFAULT, model="gp"))
        default = score(trial)[error]
        growth = {label: 100 * (scores[error] / default - 1) for label, scores in rows.items()}
        parts.append(pd.DataFrame(growth).set_axis(_label_horizons(name, plan)).T)
    return pd.concat(parts, axis=1)


def _choose_error(history: History) -> str:
    return "wape_pct" if history.service == "green" else "mae"


def _label_horizons(name: str, plan: ValidationPlan) -> list[str]:
    return [f"{name}, {horizon}" for horizon in plan.horizons]


def _score_peer(history: History, plan: ValidationPlan, error: str) -> pd.Series:
    rows = validate_with_mlforecast(history, plan)
    rows["miss"] = (rows["forecast"] - rows["actual"]).abs()
    means = rows.groupby("horizon")[["miss", "actual"]].mean().reset_index(drop=True)
    return means["miss"] if error == "mae" else 100 * means["miss"] / means["actual"]


def _drop_patterns(starts: tuple[str, ...]) -> AbstractContextManager[object]:
    """A weight that starts at zero stays there."""
    zeros = {name: 0 for name in kernels.INITIAL_HYPERPARAMETERS if name.startswith(starts)}
    return mock.patch.dict(kernels.INITIAL_HYPERPARAMETERS, zeros)


def _drop_inputs(starts: tuple[str, ...]) -> AbstractContextManager[object]:
    learn_scaling = residual._learn_scaling

    def silence(columns: dict[str, np.ndarray]) -> np.ndarray:
        is_kept = np.array([not name.startswith(starts) for name in columns])
        return learn_scaling(columns) * is_kept

    return mock.patch.object(residual, "_learn_scaling", silence)


def print_table(table: pd.DataFrame, style: str) -> None:
    def print_row(cells: Iterable[str]) -> None:
        print(f"| {' | '.join(cells)} |")

    print_row(["", *table.columns])
    print_row(["---", *["---:"] * table.shape[1]])
    for label, values in table.iterrows():
        print_row(
            [str(label), *("" if np.isnan(value) else f"{value:{style}}" for value in values)]
        )
    print(flush=True)


if __name__ == "__main__":
    print_table(tabulate_accuracy(), "z.1f")
    print_table(tabulate_breaks(), "z.1f")
    print_table(tabulate_worth(), "+z.1f")
