"""One validation, of whichever kind was asked for: by day or hour, by area, or by lead."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.core.zone_ids import ZoneLookup
from cabcast.engine import Engine
from cabcast.filesystem import Location
from cabcast.forecasting.backtest.plan import ValidationPlan
from cabcast.forecasting.backtest.rival import Rival, read_rival
from cabcast.forecasting.backtest.rolling_origin import (
    find_origins,
    list_scored_days,
    score_horizons,
    validate,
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
from cabcast.planning.areas import choose_areas
from cabcast.planning.outlook import Request
from cabcast.planning.shifts import read_steps
from cabcast.planning.sums import AreaForecaster, AreaSteps, ZoneSteps
from cabcast.store.dataset import Dataset
from cabcast.tables import TableSource

_STRETCH_DAYS = 366  # forecast at a time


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
        """Scoring by lead needs `data.fine`. The leads default to the first and the last."""
        history, request, settings, rival = data.history, self.request, self.settings, None
        if self.against is not None:
            lookup = ZoneLookup(history.zones, data.names_by_id)
            rival = read_rival(self.against, request.options, data.timezone, lookup)
        if self.is_by_lead:
            assert data.fine
            leads = self.leads or (1, REACH_SECONDS // data.fine.step_seconds)
            found = validate_leads(
                history, data.fine, self.plan, leads, settings, engine, checkpoints, rival
            )
            return replace(found, forecasts=name_zones(found.forecasts, data.names_by_id))
        plan = replace(self.plan, every=request.period)
        if request.is_by_zone:
            found = validate(history, plan, settings, engine, checkpoints, self.by_round, rival)
            return replace(found, forecasts=name_zones(found.forecasts, data.names_by_id))

        areas, shifts = choose_areas(request.by, history.zones, data.names), request.spans
        list_scored_days(history, plan)  # A mistake should not wait for the training.
        actual = shifts.reduce(shifts.extend(areas.add_up(read_steps(history, shifts))))
        if shifts.widen() != shifts:
            raise CabcastError(
                f"Only whole hours are scored. Round the times of {option('shifts')}."
            )
        before = history.until(plan.start - dt.timedelta(1))
        model = Model.fit(before, settings, engine, checkpoints)
        forecaster = AreaForecaster(model, history, areas, shifts, plan.start, data.timezone)
        return _backtest_areas(forecaster, plan, actual, rival)


def _backtest_areas(
    forecaster: AreaForecaster, plan: ValidationPlan, actual: np.ndarray, rival: Rival | None
) -> Validation:
    """As `rolling_origin.backtest` does for zones. `actual` is days × shifts × areas."""
    history, shifts, areas = forecaster.history, forecaster.shifts, forecaster.areas
    is_busy = find_busy_zones(areas.add_up(history.daily[: forecaster.learn_until + 1]))
    scored = list_scored_days(history, plan)

    def tabulate(horizon: int) -> pd.DataFrame:
        parts = []
        for first in range(scored[0], scored[-1] + 1, _STRETCH_DAYS):
            days = np.arange(first, min(first + _STRETCH_DAYS, scored[-1] + 1))
            origins = find_origins(history, plan, horizon, days)
            steps, in_normal_weather = _predict_blocks(forecaster, origins, days)
            part = forecaster.tabulate(steps)
            part.insert(list(part).index("forecast"), "actual", actual[days].ravel())
            # Yesterday's night shift is still running when a forecast is made.
            ended = origins - shifts.crosses_midnight
            part["naive"] = forecast_naively(actual, ended, days, horizon).ravel()
            part["median"] = forecast_median(actual, ended, days).ravel()
            part["normals"] = shifts.reduce(in_normal_weather.mean).round().ravel()
            parts.append(part)
        return forecaster.drop_skipped_hours(pd.concat(parts, ignore_index=True))

    return score_horizons(forecaster.model, plan, tabulate, is_busy, rival)


def _predict_blocks(
    forecaster: AreaForecaster, origins: np.ndarray, days: np.ndarray
) -> list[AreaSteps]:
    """The days' forecast, and that in normal weather."""

    def predict(origins: np.ndarray, days: np.ndarray) -> list[AreaSteps]:
        forecast = forecaster.predict(origins, days)
        usual = forecast.predictor.predict(without=("weather",)).mean
        change = usual / forecast.predictor.predict().mean.round(3).clip(1e-3)
        zones = ZoneSteps(forecast, forecaster)
        return [zones.add_up(forecaster.areas), zones.add_up(forecaster.areas, change[:, None])]

    both = predict(origins, days)
    if forecaster.shifts.crosses_midnight:
        # A block's last night ends on the next block's first day, whose origin is later. So
        # that morning is forecast again, from this block's origin.
        lasts = np.flatnonzero(np.diff(origins, append=-1))
        for steps, morning in zip(both, predict(origins[lasts], days[lasts] + 1), strict=True):
            steps.mean[lasts, 24:] = morning.mean[:, :24]
            for name, table in vars(steps.on_hand).items() if steps.on_hand else ():
                table[lasts, 24:] = getattr(morning.on_hand, name)[:, :24]
    return both
