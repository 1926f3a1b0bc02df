"""How good the forecasts were in the latest validation."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from cabcast.reporting.briefing import Briefing
from cabcast.reporting.week import add_up_zones
from cabcast.reporting.wording import round_for_chart, say_count, say_span

# Past this many forecasts, a zone's chart keeps only the latest days, so that the page stays small.
_MAX_ZONE_POINTS = 500_000


def describe_accuracy(briefing: Briefing) -> dict[str, Any] | None:
    """None, unless there is a validation of the demand that the store now has.

    `scores`, `groups` and `rounds` each have an entry for every horizon.
    """
    if briefing.validation is None or briefing.validation.is_outdated:
        return None
    validation, gap = briefing.validation.validation, briefing.validation.plan.gap
    scores = validation.scores.sort_values("horizon").to_dict("records")
    horizons = [row["horizon"] for row in scores]
    for row in scores:
        last = say_count(row["horizon"] + gap, "day")
        row["reach"] = last if row["horizon"] == 1 else f"{gap + 1}–{last}"
    # The verdict is for the shortest horizon that reaches as far as this week's forecast.
    needed = int((briefing.days[-1] - briefing.last_known_day).astype(int)) - gap
    fitting = min(bisect_left(horizons, needed), len(horizons) - 1)

    rounds = validation.rounds[["round", "steps", "seconds", "accuracy_pct"]]
    by_round = [rounds] * len(horizons)
    if not validation.by_round.empty:
        scored = _split(validation.by_round, horizons)
        by_round = [rounds.merge(each, on=["round", "steps"]) for each in scored]
    dates = validation.forecasts["date"]
    return {
        "fitting": scores[fitting],
        "falls_short": horizons[-1] < needed,
        "span": say_span(dates.min().date(), dates.max().date()),
        "scores": scores,
        "charts": _gather_days(briefing, validation.forecasts, horizons) | {"fitting": fitting},
        "groups": [each.to_dict("records") for each in _split(validation.groups, horizons)],
        "rounds": [each.to_dict("records") for each in by_round],
        "is_scored_by_round": not validation.by_round.empty,
    }


def _split(frame: pd.DataFrame, horizons: list[int]) -> Iterator[pd.DataFrame]:
    return (frame[frame["horizon"] == horizon] for horizon in horizons)


def _gather_days(briefing: Briefing, table: pd.DataFrame, horizons: list[int]) -> dict[str, object]:
    """Every horizon scores the same days, so they share the actual pickups."""
    scored = np.unique(table["date"].unique()).astype("datetime64[D]")
    days = pd.date_range(scored[0], scored[-1]).to_numpy("datetime64[D]")
    zones = len(briefing.history.zones)
    zone_days = max(_MAX_ZONE_POINTS // (zones * len(horizons)), 7)

    def pivot(rows: pd.DataFrame, column: str) -> np.ndarray:
        grid = np.full((zones, len(days)), np.nan)
        grid[:, np.isin(days, scored)] = briefing.pivot(rows, column)
        return grid

    def gather(rows: pd.DataFrame, of_zone: str, of_city: str) -> dict[str, object]:
        return {
            "zones": round_for_chart(pivot(rows, of_zone)[:, -zone_days:]),
            "city": round_for_chart(add_up_zones(pivot(rows, of_city))),
        }

    return {
        "days": days,
        "zoneDays": min(zone_days, len(days)),
        "actual": gather(next(_split(table, horizons)), "actual", "actual"),
        # Means add up to the city's, and medians do not.
        "forecasts": [gather(rows, "forecast", "mean") for rows in _split(table, horizons)],
    }
