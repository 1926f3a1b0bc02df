"""Why a forecast is what it is: its mean, as a sum of named parts.

The bookings, each event, each covariate, the weather and the holidays are taken away in turn, and
each gets the difference that it made. What is left is an ordinary day. That is the level of the
last eight weeks, its weekday, its season, and what the latest days and the trend have added.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cabcast.forecasting.by_hour import HourlyRevision
from cabcast.forecasting.effects.adjustment import Adjustment
from cabcast.forecasting.effects.hours import HourEffects
from cabcast.forecasting.features.calendar import FAR, find_latest_weekday
from cabcast.forecasting.features.levels import LOG_OFFSET
from cabcast.forecasting.forecast import Forecast
from cabcast.forecasting.gaussian_process.factor import Factor, factorise
from cabcast.forecasting.gaussian_process.kernels import INITIAL_HYPERPARAMETERS
from cabcast.forecasting.gaussian_process.posterior import compute_posterior, find_cycles
from cabcast.forecasting.hourly import Shapes
from cabcast.forecasting.predictor import Predictor

LEVEL, WEEKDAY, SEASON, RECENT = ORDINARY = ("level", "weekday", "season", "recent")
WEATHER, BOOKINGS = "weather", "bookings"
HOLIDAY, EVENT, COVARIATE = "holiday", "event", "covariate"  # each of these parts has its own name

_LEVEL_DAYS = 56
_SEASON_BEFORE = "season before"


@dataclass(frozen=True)
class Part:
    kind: str  # one of the names above
    name: str
    pickups: np.ndarray  # days × steps × zones


@dataclass(frozen=True)
class Explanation:
    parts: list[Part]
    season_change: np.ndarray  # days × zones: the season's part, less that in the last weeks


def explain_days(forecast: Forecast) -> Explanation:
    """The parts of each day and zone. The forecast must have a single origin."""
    predictor = forecast.predictor
    factor = predictor.block.factor or factorise(  # A network alone needs one to show the cycles.
        predictor.timeline, INITIAL_HYPERPARAMETERS, predictor.origins, predictor.days
    )
    causes = _take_away_in_turn(predictor)
    tables = predictor.join_zones(partial(_split, causes=causes, factor=factor))
    season_change = tables[SEASON] - tables.pop(_SEASON_BEFORE)

    parts = [(kind, kind, tables[kind]) for kind in (*ORDINARY, WEATHER)]
    holidays = predictor.timeline.calendar.holiday[predictor.days]
    for name in dict.fromkeys(holidays.tolist()):
        # A holiday's effect reaches further than the days that the calendar names after it.
        own = (holidays == name)[:, None] * tables[HOLIDAY]
        parts.append((HOLIDAY, name or _name_nearest_holiday(predictor), own))
    parts += [(kind, name, tables[f"{kind} {name}"]) for kind, name, _ in reversed(causes)]
    whole = forecast.distribution.mean + (forecast.pace.on_hand.mean if forecast.pace else 0)
    change = whole - sum(pickups for *_, pickups in parts)
    if forecast.pace:
        parts.append((BOOKINGS, BOOKINGS, change))
    else:
        tables[RECENT] += change  # of rounding
    return Explanation([Part(kind, name, own[:, None]) for kind, name, own in parts], season_change)


def explain_hours(
    forecast: Forecast, timezone: str | None, revision: HourlyRevision | None
) -> list[Part]:
    """A cause with hours of its own is put in those. The others follow the day's usual shape."""
    predictor, model = forecast.predictor, forecast.hourly_model
    usual = model.forecast_ordinary(predictor.zones).skip(forecast.by_hour(timezone).is_skipped)
    parts = [part for part in explain_days(forecast).parts if part.kind != BOOKINGS]
    placed = _place_causes(predictor, parts, usual)
    for place, part in enumerate(parts):
        own = model.place_effect(part.name) if part.kind == EVENT else 0 * usual.shares
        own = placed.get((part.kind, part.name), own)
        pickups = own + (part.pickups - own.sum(axis=1, keepdims=True)) * usual.shares
        parts[place] = replace(part, pickups=pickups)

    def find_means(own: Forecast) -> np.ndarray:
        booked = own.hourly_pace.on_hand.mean if own.hourly_pace else 0
        return (own.by_hour(timezone, revision).find_means() + booked).reshape(usual.shares.shape)

    unbooked = find_means(forecast.without_bookings())
    parts[ORDINARY.index(RECENT)].pickups[:] += unbooked - sum(part.pickups for part in parts)
    if forecast.pace:
        parts.append(Part(BOOKINGS, BOOKINGS, find_means(forecast) - unbooked))
    return parts


def _place_causes(
    predictor: Predictor, parts: list[Part], usual: Shapes
) -> dict[tuple[str, str], np.ndarray]:
    """The weather and each covariate are put back in turn, and change the day and its shape."""
    effects, placed = predictor.adjustment.hours, {}
    total = np.sum([each.pickups for each in parts if each.kind in (*ORDINARY, HOLIDAY)], axis=0)
    hours, back = total * usual.shares, HourEffects(effects.weather)
    for part in (each for each in parts if effects and each.kind in (WEATHER, COVARIATE)):
        if part.kind == COVARIATE and (slope := effects.covariates.get(part.name)):
            back = replace(back, covariates=back.covariates | {part.name: slope})
        total = total + part.pickups
        moved = total * usual.weigh(back.read(predictor.days, predictor.zones)).shares
        placed[part.kind, part.name], hours = moved - hours, moved
    return placed


def _take_away_in_turn(predictor: Predictor) -> list[tuple[str, str, Adjustment]]:
    """Each event and covariate of the days asked about, with what is left without it."""
    left, causes, days = predictor.adjustment, [], predictor.days
    coming = [o for o, effect in left.occurrences if effect and np.isin(o.days, days).any()]
    for key, name in {each.key: each.event.name for each in reversed(coming)}.items():
        causes.append((EVENT, name, left := left.without_event(key)))
    for name in left.learnt_covariates:
        causes.append((COVARIATE, name, left := left.without_covariate(name)))
    return causes


def _split(
    block: Predictor, causes: list[tuple[str, str, Adjustment]], factor: Factor
) -> dict[str, np.ndarray]:
    timeline, adjustment = block.timeline, block.adjustment
    means = [block.predict_block().mean]
    for *_, adjustment in causes:
        means.append(block.predict_block((), adjustment).mean)
    has_weather = timeline.weather[block.days.min() - 1 :].any() or adjustment.of_rain_timing.any()
    means.append(block.predict_block((WEATHER,), adjustment).mean if has_weather else means[-1])
    both, has_holidays = (WEATHER, HOLIDAY), timeline.calendar.occurrences
    means.append(block.predict_block(both, adjustment).mean if has_holidays else means[-1])
    names = [*(f"{kind} {name}" for kind, name, _ in causes), *both]
    tables = dict(zip(names, -np.diff(means, axis=0), strict=True)) | _split_ordinary(block, factor)
    return tables | {RECENT: means[-1] - tables[LEVEL] - tables[WEEKDAY] - tables[SEASON]}


def _split_ordinary(block: Predictor, factor: Factor) -> dict[str, np.ndarray]:
    timeline, origin = block.block.timeline, int(block.origins[0])
    past = timeline.known_days[timeline.known_days <= origin][-_LEVEL_DAYS:]
    posterior = block.block.posterior or compute_posterior(timeline, factor)
    cycles = find_cycles(posterior, timeline.calendar.dates[0], np.r_[past, block.days])
    weekday, season = (np.exp(logs[:, :-1]) for logs in cycles)
    before, ahead = slice(len(past)), slice(len(past), None)
    plain = np.exp(timeline.levels.actual[past, :-1]) / (weekday * season)[before]
    is_ordinary = np.isfinite(plain) & (timeline.calendar.offset[past, None] != 0)
    days = is_ordinary.sum(axis=0)
    level = np.where(days, np.sum(plain, 0, where=is_ordinary) / np.maximum(days, 1), LOG_OFFSET)
    usual = level * weekday[ahead]
    latest = find_latest_weekday(block.days, block.origins).clip(0)
    is_open = ~timeline.closures.shuts_weekday[latest] & (level > LOG_OFFSET)
    level = np.maximum(level - LOG_OFFSET, 0)
    return {
        LEVEL: np.tile(level, (len(block.days), 1)),
        WEEKDAY: (usual - LOG_OFFSET) * is_open - level,
        SEASON: usual * (season[ahead] - 1) * is_open,
        _SEASON_BEFORE: usual * (season[before].mean(axis=0) - 1) * is_open,
    }


def _name_nearest_holiday(predictor: Predictor) -> str:
    calendar = predictor.timeline.calendar
    ordinary = predictor.days[calendar.offset[predictor.days] == FAR]
    return min(
        calendar.occurrences,
        key=lambda name: np.abs(calendar.count_days_since(name, ordinary)).min(),
        default=HOLIDAY,
    )
