"""How good the forecasts were in the latest validation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cabcast.forecasting.backtest.plan import ValidationPlan
from cabcast.forecasting.backtest.scoring import Validation
from cabcast.reporting.briefing import Briefing
from cabcast.reporting.week import add_up_zones
from cabcast.reporting.wording import round_for_chart, say_count, say_span

# Past this many forecasts, a zone's chart keeps only the latest days, so that the page stays small.
_MOST_ZONE_POINTS = 500_000


@dataclass(frozen=True)
class Accuracy:
    fitting: dict[Any, Any]  # the scores that speak for this week's forecast
    falls_short: bool
    span: str
    scores: list[dict[Any, Any]]
    charts: dict[str, object]
    groups: list[list[dict[Any, Any]]]  # for each horizon, as are `rounds`
    rounds: list[list[dict[Any, Any]]]
    is_scored_by_round: bool


def describe_accuracy(briefing: Briefing) -> Accuracy | None:
    """None, unless there is a validation of the demand that the store now has."""
    if briefing.validation is None or briefing.validation.is_outdated:
        return None
    validation, plan = briefing.validation.validation, briefing.validation.plan
    scores = validation.scores.sort_values("horizon").to_dict("records")
    for row in scores:
        row["reach"] = _say_reach(row["horizon"], plan)
    lead = int((briefing.days[-1] - briefing.last_known_day).astype(int))
    # The horizon that is most like this week's forecast speaks for it.
    fitting = next(
        (n for n, s in enumerate(scores) if s["horizon"] + plan.gap >= lead), len(scores) - 1
    )
    dates = validation.forecasts["date"]
    return Accuracy(
        fitting=scores[fitting],
        falls_short=scores[fitting]["horizon"] + plan.gap < lead,
        span=say_span(dates.min().date(), dates.max().date()),
        scores=scores,
        charts=_gather_days(briefing, validation.forecasts, scores) | {"fitting": fitting},
        groups=[_select(validation.groups, row).to_dict("records") for row in scores],
        rounds=[_list_rounds(validation, row) for row in scores],
        is_scored_by_round=not validation.by_round.empty,
    )


def _list_rounds(validation: Validation, scores: dict[Any, Any]) -> list[dict[Any, Any]]:
    rounds = validation.rounds[["round", "steps", "seconds", "accuracy_pct"]]
    if not validation.by_round.empty:
        rounds = rounds.merge(_select(validation.by_round, scores), on=["round", "steps"])
    return rounds.to_dict("records")


def _select(frame: pd.DataFrame, scores: dict[Any, Any]) -> pd.DataFrame:
    return frame[frame["horizon"] == scores["horizon"]]


def _say_reach(horizon: int, plan: ValidationPlan) -> str:
    last = say_count(horizon + plan.gap, "day")
    return last if horizon == 1 else f"{plan.gap + 1}–{last}"


def _gather_days(
    briefing: Briefing, forecasts: pd.DataFrame, scores: list[dict[Any, Any]]
) -> dict[str, object]:
    """Every horizon scores the same days, so they share the actual pickups."""
    scored = np.unique(forecasts["date"].unique()).astype("datetime64[D]")
    days = np.arange(scored[0], scored[-1] + 1)
    zones = len(briefing.history.zones)
    zone_days = max(_MOST_ZONE_POINTS // (zones * len(scores)), 7)

    def spread(horizon: dict[Any, Any], column: str) -> np.ndarray:
        grid = np.full((zones, len(days)), np.nan)
        grid[:, np.isin(days, scored)] = briefing.spread(_select(forecasts, horizon), column)
        return grid

    def gather(horizon: dict[Any, Any], of_zone: str, of_city: str) -> dict[str, object]:
        return {
            "zones": round_for_chart(spread(horizon, of_zone)[:, -zone_days:]),
            "city": round_for_chart(add_up_zones(spread(horizon, of_city))),
        }

    return {
        "days": days,
        "zoneDays": min(zone_days, len(days)),
        "actual": gather(scores[0], "actual", "actual"),
        "forecasts": [gather(row, "forecast", "mean") for row in scores],  # only means add up
    }
