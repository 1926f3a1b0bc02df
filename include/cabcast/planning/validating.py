"""One validation, of whichever kind was asked for: by day or hour, by area, or by lead."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from cabcast.core.errors import CabcastError
from cabcast.core.history import History
from cabcast.core.wording import option
from cabcast.core.zone_ids import ZoneLookup
from cabcast.engine import Engine
from cabcast.filesystem import Location
from cabcast.forecasting.backtest import rolling_origin
from cabcast.forecasting.backtest.plan import ValidationPlan
from cabcast.forecasting.backtest.rival import Rival, read_rival
from cabcast.forecasting.backtest.rolling_origin import (
    find_origins,
    list_scored_days,
)
from cabcast.forecasting.backtest.scoring import (
    Validation,
    forecast_median,
    forecast_naively,
)
from cabcast.forecasting.forecast import name_zones
from cabcast.forecasting.intraday.backtest import validate_leads
from cabcast.forecasting.intraday.profile import REACH_SECONDS
from cabcast.forecasting.metrics import find_busy_zones
from cabcast.forecasting.model import Model
from cabcast.forecasting.settings import TrainingSettings
from cabcast.planning.areas import Areas, choose_areas
from cabcast.planning.outlook import Request
from cabcast.planning.shifts import Shifts, read_steps
from cabcast.planning.sums import AreaForecaster, AreaSteps
from cabcast.store.dataset import Dataset
from cabcast.tables import TableSource


@dataclass(frozen=True)
class Trial:
    """The arguments of `cabcast.validate`. The request has `every`, `by` and `shifts`."""

    plan: ValidationPlan
    request: Request
    settings: TrainingSettings
    leads: Sequence[int] = ()
    by_round: bool = False
    against: "TableSource | None" = None

    def __post_init__(self) -> None:
        for_days = {
            option("horizon"): self.plan.horizons != ValidationPlan.horizons,
            option("gap"): self.plan.gap,
            option("scores", "rounds"): self.by_round,
            option("by"): self.request.by is not None,
            option("shifts"): self.request.shifts,
        }
        given = " and ".join(name for name, is_given in for_days.items() if is_given)
        if self.is_by_lead and given:
            raise CabcastError(
                f"The next hours are scored by {option('lead')}, in each zone. Leave out {given}."
            )
        if self.by_round and not self.request.is_by_zone:
            raise CabcastError(
                f"{option('scores', 'rounds')} is for zones' days. Leave out {option('by')} and "
                f"{option('shifts')}."
            )

    @property
    def is_by_lead(self) -> bool:
        return bool(self.leads) or self.request.every in ("15min", "30min")

    def run(self, data: Dataset, engine: Engine, checkpoints: Location) -> Validation:
        """By lead, the data has its steps. The leads default to the first and the last."""
        history, plan, request, settings = data.history, self.plan, self.request, self.settings
        rival = None
        if self.against is not None:
            lookup = ZoneLookup(history.zones, data.names_by_id)
            rival = read_rival(self.against, request.options, data.timezone, lookup)
        if self.is_by_lead:
            assert data.fine
            leads, span = self.leads or (1, REACH_SECONDS // data.fine.step_seconds), plan.span
            found = validate_leads(
                history, data.fine, span, leads, settings, engine, checkpoints, rival
            )
        elif request.is_by_zone:
            plan = replace(plan, every=request.period)
            found = rolling_origin.validate(
                history, plan, settings, engine, checkpoints, self.by_round, rival
            )
        else:
            plan, areas = (
                replace(plan, every=request.period),
                choose_areas(request.by, history.zones, data.names),
            )
            fit = partial(Model.fit, settings=settings, engine=engine, checkpoints=checkpoints)
            return validate_areas(history, plan, areas, request.spans, data.timezone, fit, rival)
        return replace(found, forecasts=name_zones(found.forecasts, data.names_by_id))


_STRETCH_DAYS = 366  # forecast at a time


def validate_areas(
    history: History,
    plan: ValidationPlan,
    areas: Areas,
    shifts: Shifts,
    timezone: str | None,
    fit: Callable[[History], Model],
    rival: Rival | None = None,
) -> Validation:
    """Train on the days before the plan's start, then score the frozen model."""
    list_scored_days(history, plan)  # a mistake should not wait for the training
    read_steps(history, shifts)
    if shifts.widen() != shifts:
        raise CabcastError(f"Only whole hours are scored. Round the times of {option('shifts')}.")
    model = fit(history.until(np.datetime64(plan.start) - 1))
    return backtest_areas(
        AreaForecaster(model, history, areas, shifts, plan.start, timezone), plan, rival
    )


def backtest_areas(
    forecaster: AreaForecaster, plan: ValidationPlan, rival: Rival | None = None
) -> Validation:
    """As `rolling_origin.backtest` does for zones. The forecaster learns up to the plan's start."""
    history, shifts, areas = forecaster.history, forecaster.shifts, forecaster.areas
    actual = shifts.reduce(shifts.extend(areas.add_up(read_steps(history, shifts))))
    is_busy = find_busy_zones(areas.add_up(history.daily[: forecaster.learn_until + 1]))

    def tabulate(horizon: int) -> pd.DataFrame:
        parts = []
        for origins, steps, in_normal_weather in roll_forward(forecaster, plan, horizon):
            part = forecaster.tabulate(steps)
            part.insert(list(part).index("forecast"), "actual", actual[steps.days].ravel())
            # Yesterday's night shift is still running when a forecast is made.
            ended = origins - shifts.crosses_midnight
            part["naive"] = forecast_naively(actual, ended, steps.days, horizon).ravel()
            part["median"] = forecast_median(actual, ended, steps.days).ravel()
            part["normals"] = shifts.reduce(in_normal_weather.mean).round().ravel()
            parts.append(part)
        return forecaster.drop_skipped_hours(pd.concat(parts))

    return rolling_origin.score_horizons(forecaster.model, plan, tabulate, is_busy, rival)


def roll_forward(
    forecaster: AreaForecaster, plan: ValidationPlan, horizon: int
) -> Iterator[tuple[np.ndarray, AreaSteps, AreaSteps]]:
    """Stretches of the plan's days: their origins, their forecast, and that in normal weather."""
    scored = list_scored_days(forecaster.history, plan)
    for first in range(scored[0], scored[-1] + 1, _STRETCH_DAYS):
        days = np.arange(first, min(first + _STRETCH_DAYS, scored[-1] + 1))
        origins = find_origins(forecaster.history, plan, horizon, days)
        both = _predict(forecaster, origins, days)
        if forecaster.shifts.crosses_midnight:
            # The last night of a block ends on a day of the next, which knows more.
            lasts = np.flatnonzero(np.diff(origins, append=-1))
            mornings = _predict(forecaster, origins[lasts], days[lasts] + 1)
            for steps, morning in zip(both, mornings, strict=True):
                for table, next_day in zip(steps.tables, morning.tables, strict=True):
                    table[lasts, 24:] = next_day[:, :24]
        yield origins, *both


def _predict(
    forecaster: AreaForecaster, origins: np.ndarray, days: np.ndarray
) -> tuple[AreaSteps, AreaSteps]:
    forecast = forecaster.predict(origins, days)
    usual = forecast.predictor.predict(without=("weather",)).mean
    change = usual / forecast.predictor.predict().mean.round(3).clip(1e-3)
    return forecaster.add_up(forecast), forecaster.add_up(forecast, change[:, None])
