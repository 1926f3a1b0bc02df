"""How good the forecasts were in the latest validation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cabcast.forecasting.backtest.plan import ValidationPlan
from cabcast.reporting.briefing import Briefing
from cabcast.reporting.page import BLUE
from cabcast.reporting.week import add_up_zones
from cabcast.reporting.wording import round_for_chart, say_count, say_percent, say_span

# Past this many forecasts, a zone's chart keeps only the latest days, so that the page stays small.
_MOST_ZONE_POINTS = 500_000


@dataclass(frozen=True)
class Accuracy:
    verdict: str
    falls_short: bool
    span: str
    scores: list[dict[Any, Any]]
    charts: dict[str, object]
    accuracy_by_round: dict[str, object]
    time_by_round: dict[str, object]


def describe_accuracy(briefing: Briefing) -> Accuracy | None:
    if briefing.validation is None:
        return None
    validation, plan = briefing.validation
    scores = validation.scores.sort_values("horizon").to_dict("records")
    for row in scores:
        row["reach"] = _say_reach(row["horizon"], plan)
    dates = validation.forecasts["date"].to_numpy("datetime64[D]")
    zone_days = _MOST_ZONE_POINTS // (len(briefing.history.zones) * len(scores))
    horizons = [
        {
            **_gather_days(briefing, _select(validation.forecasts, row), max(zone_days, 7)),
            "groups": {
                name: column.round(2) for name, column in _select(validation.groups, row).items()
            },
        }
        for row in scores
    ]
    lead = int((briefing.days[-1] - briefing.last_known_day).astype(int))
    # The horizon that is most like this week's forecast speaks for it.
    fitting = next(
        (n for n, s in enumerate(scores) if s["horizon"] + plan.gap >= lead), len(scores) - 1
    )
    rounds = validation.rounds
    return Accuracy(
        verdict=_write_verdict(scores[fitting]),
        falls_short=scores[fitting]["horizon"] + plan.gap < lead,
        span=say_span(dates.min(), dates.max()),
        scores=scores,
        charts={"horizons": horizons, "fitting": fitting},
        accuracy_by_round=_draw_rounds(rounds, rounds["accuracy_pct"], "%", "normal"),
        time_by_round=_draw_rounds(rounds, rounds["seconds"], " s", "tozero"),
    )


def _select(frame: pd.DataFrame, scores: dict[Any, Any]) -> pd.DataFrame:
    return frame[frame["horizon"] == scores["horizon"]]


def _say_reach(horizon: int, plan: ValidationPlan) -> str:
    last = say_count(horizon + plan.gap, "day")
    return last if horizon == 1 else f"{plan.gap + 1}–{last}"


def _write_verdict(scores: dict[Any, Any]) -> str:
    error = say_percent(scores["wape_pct"])
    verdict = f"Looking {scores['reach']} ahead, a zone's daily forecast was off by {error}"
    if not scores["naive_mae"] > 0:
        return f"{verdict}."
    gain = 100 * (1 - scores["mae"] / scores["naive_mae"])
    comparison = f"{abs(gain):.0f}% {'less' if gain > 0 else 'more'} error than"
    comparison = comparison if round(gain) else "as much error as"
    return f"{verdict}. That is {comparison} copying the same weekday from before."


def _gather_days(briefing: Briefing, forecasts: pd.DataFrame, zone_days: int) -> dict[str, object]:
    scored = np.unique(forecasts["date"].to_numpy("datetime64[D]"))
    days = np.arange(scored[0], scored[-1] + 1)
    gathered: dict[str, object] = {"days": days}
    for column in ("actual", "forecast"):
        grid = np.full((len(briefing.history.zones), len(days)), np.nan)
        grid[:, np.isin(days, scored)] = briefing.spread(forecasts, column)
        gathered[column] = {
            "city": round_for_chart(add_up_zones(grid)),
            "zones": round_for_chart(grid[:, -zone_days:]),
        }
    return gathered


def _draw_rounds(
    rounds: pd.DataFrame, values: pd.Series, unit: str, range_mode: str
) -> dict[str, object]:
    trace = {
        "x": rounds["round"],
        "y": values.round(2),
        "customdata": rounds["steps"],
        "mode": "lines+markers",
        "line": {"color": BLUE},
        "hovertemplate": "Round %{x}, after %{customdata:,} steps: %{y}<extra></extra>",
    }
    layout = {
        "xaxis": {"title": {"text": "Round"}, "dtick": len(rounds) // 12 + 1, "fixedrange": True},
        "yaxis": {"ticksuffix": unit, "fixedrange": True, "rangemode": range_mode},
    }
    return {"data": [trace], "layout": layout}
