"""The forecast table, by hour, day, week or month, for each zone or the whole city."""

import datetime as dt
import logging

import numpy as np
import pandas as pd

from cabcast.errors import CabcastError
from cabcast.history import History
from cabcast.limits import MAX_FORECAST_DAYS
from cabcast.model.features.climate import measure_departures
from cabcast.model.features.events import learn_effects, locate_events
from cabcast.model.hours import forecast_shapes, get_hourly
from cabcast.model.predicting import Outlook, Predictor, build_predictor
from cabcast.model.tables import (
    Figures,
    label_rows,
    list_hours,
    round_days,
    round_hours,
    round_totals,
)
from cabcast.model.totals import Estimate, add_up_days, add_up_zones, estimate_days
from cabcast.model.trained import Model
from cabcast.zone_ids import label_zones

log = logging.getLogger(__name__)

PERIODS = ("hour", "day", "week", "month")
CITY = "all"  # the zone of a citywide total


def forecast(
    model: Model,
    history: History,
    start: dt.date,
    days: int,
    every: str = "day",
    total: bool = False,
) -> pd.DataFrame:
    """From the demand before `start`. A week or month is dated by its first day."""
    if every not in PERIODS:
        raise CabcastError(f"--every must be one of {', '.join(PERIODS)}, not {every!r}.")
    if every in ("week", "month") and 1 <= days <= MAX_FORECAST_DAYS:
        days = _complete_periods(start, days, every)
    predictor = look_ahead(model, history, start, days)
    _report_assumptions(predictor)
    outlook = predictor.predict()
    if every == "hour":
        times, figures = list_hours(predictor.dates), _forecast_hours(predictor, outlook, total)
    elif every == "day" and not total:
        times, figures = predictor.dates, round_days(outlook)
    else:
        times, figures = _forecast_totals(predictor, outlook, every, total)
    zones = np.array([CITY], object) if total else label_zones(history.zones)
    return pd.DataFrame(label_rows(times, zones) | figures.name_columns())


def look_ahead(model: Model, history: History, start: dt.date, days: int) -> Predictor:
    if days < 1:
        raise CabcastError(f"--days must be at least 1, not {days}.")
    first = np.datetime64(start, "D")
    known = history.days[history.is_known & (history.days < first)]
    if not len(known):
        raise CabcastError(
            f"There is no {history.service} demand before {start} to forecast from. "
            "Choose a later --start."
        )
    history = history.until(known[-1])
    first_lead = int((first - known[-1]).astype(int))
    last_lead = first_lead + days - 1
    if last_lead > MAX_FORECAST_DAYS:
        raise CabcastError(
            f"That reaches {last_lead:,} days past the demand, which ends on {known[-1]}, and the "
            f"limit is {MAX_FORECAST_DAYS:,}. Ingest newer demand, or change --start or --days."
        )
    origin = len(history.days) - 1
    asked = origin + first_lead + np.arange(days)
    return build_predictor(model, history, learn_effects(history), np.full(days, origin), asked)


def _complete_periods(start: dt.date, days: int, every: str) -> int:
    """So many days, and on to the end of their last week or month."""
    if every == "week":
        return days + -days % 7
    first = np.datetime64(start, "D")
    next_month = (first + days - 1).astype("datetime64[M]") + 1
    return int((next_month - first).astype(int))


def _forecast_hours(predictor: Predictor, outlook: Outlook, total: bool) -> Figures:
    hourly = get_hourly(predictor.history)
    if total:
        city = add_up_zones(
            estimate_days(outlook, outlook.mean), predictor.model.bands, outlook.leads
        )
        by_day = Estimate(round_totals(city).forecast, city.reach)
        is_known = np.isfinite(hourly).any(axis=2, keepdims=True)
        hourly = np.where(is_known, np.nansum(hourly, axis=2, keepdims=True), np.nan)
    else:
        by_day = estimate_days(outlook, round_days(outlook).forecast)
    return round_hours(forecast_shapes(predictor, hourly, predictor.origins[0]).split(by_day))


def _forecast_totals(
    predictor: Predictor, outlook: Outlook, every: str, total: bool
) -> tuple[np.ndarray, Figures]:
    bands, dates = predictor.model.bands, predictor.dates
    estimate = estimate_days(outlook, outlook.mean)
    if total:
        estimate = add_up_zones(estimate, bands, outlook.leads)
    if every == "month":
        _, firsts = np.unique(dates.astype("datetime64[M]"), return_index=True)
        if dates[0].item().day > 1:
            log.info("The first month's total counts its days from %s on", dates[0])
    else:
        firsts = np.arange(0, len(dates), 7 if every == "week" else 1)
    together = bands.across_city_days if total else bands.across_days
    estimate = add_up_days(estimate, firsts, bands.interpolate(together, outlook.leads))
    return dates[firsts], round_totals(estimate)


def _report_assumptions(predictor: Predictor) -> None:
    history, dates = predictor.history, predictor.dates
    normals = predictor.model.normals
    if np.isfinite(normals[0]).any():
        unknown = np.isnan(measure_departures(dates, history.weather, normals)).all(axis=1).sum()
        if unknown:
            log.info(
                "The weather is unknown on %d of the %d days, so seasonal normals stand in",
                unknown,
                len(dates),
            )
    else:
        log.info("The model was trained without weather, so it assumes seasonal normals")
    for name, (days, _) in locate_events(history, predictor.days[-1] + 1):
        if name not in predictor.learnt_events and days[-1] >= predictor.days[0]:
            log.info("%r has no earlier date to learn from, so the forecast leaves it out", name)
