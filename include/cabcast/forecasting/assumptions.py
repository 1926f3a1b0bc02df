"""What a forecast had to assume, said to the user."""

import logging
from collections.abc import Iterator

import numpy as np

from cabcast.core.conditions import WEATHER_FIELDS
from cabcast.forecasting.features.weather import measure_departures
from cabcast.forecasting.predictor import Predictor
from cabcast.store import spans

log = logging.getLogger(__name__)

_LONG_DAYS = 7  # of an excluded span; a shorter one adds under 9% to the level's uncertainty
_RECENT_DAYS = 14


def log_assumptions(predictor: Predictor) -> None:
    finders = _name_blanks, _name_unlearnt, _name_gaps, _name_breaks
    for message in dict.fromkeys(message for find in finders for message in find(predictor)):
        log.info("%s", message)


def _name_blanks(predictor: Predictor) -> Iterator[str]:
    normals, days, adjustment = predictor.model.normals, predictor.days, predictor.adjustment

    def name(what: str, is_missing: np.ndarray, stand_in: str) -> Iterator[str]:
        if count := is_missing.sum():
            yield f"{what} is unknown on {count} of the {len(days)} days, so {stand_in} in"

    fields = np.flatnonzero(np.isfinite(normals[0]))
    is_blank = np.isnan(measure_departures(predictor.dates, predictor.history.weather, normals))
    has_none = is_blank.all(axis=1)
    yield from name("The weather", has_none & (len(fields) > 0), "seasonal normals stand")
    for field in fields:
        is_missing = is_blank[:, field] & ~has_none
        yield from name(repr(WEATHER_FIELDS[field]), is_missing, "its seasonal normal stands")
    for each in adjustment.regressors:
        if each.name in adjustment.learnt_covariates:
            is_missing = each.is_missing[days].any(axis=1)
            yield from name(repr(each.name), is_missing, f"{each.stand_in} stands")
    if not len(fields):
        yield "The model was trained without weather, so it assumes seasonal normals"


def _name_unlearnt(predictor: Predictor) -> Iterator[str]:
    adjustment = predictor.adjustment
    for each in adjustment.regressors:
        name = repr(each.name)
        if each.name not in adjustment.learnt_covariates:
            yield (
                f"{name} has never varied on the days of known demand, so the forecast "
                "leaves it out"
            )
        if each.by_hour is not None and not predictor.history.has_hours:
            yield f"{name} comes by the hour and the demand by the day, so each day takes its mean"
        slope = adjustment.hours.covariates.get(each.name)
        if slope and not (slope.per_unit.any() or slope.delayed.any()):
            yield (
                f"{name} has not made its hours differ from those of the usual week, so it "
                "moves none"
            )
    for occurrence, effect in adjustment.occurrences:
        event = occurrence.event
        if effect is None and occurrence.days[-1] >= predictor.days[0]:
            like = f" is like {event.like!r}, which" if event.like else ""
            yield (
                f"{event.name!r}{like} has no earlier date to learn from, so the forecast leaves "
                "it out. Give it an uplift, or an event that it is like"
            )


def _name_gaps(predictor: Predictor) -> Iterator[str]:
    history, origin = predictor.history, predictor.origins[0]
    unseen = predictor.timeline.count_excluded(predictor.origins[:1], predictor.days[:1]).max()
    recent = slice(max(origin - _RECENT_DAYS, 1), origin)
    if unseen >= _LONG_DAYS:
        yield (
            f"No demand is known since {unseen:.0f} excluded days, so its level is unknown and "
            "the bands are wide"
        )
    elif gaps := spans.span_days(history.days[recent][~history.is_known[recent]].view(np.int64)):
        yield (
            f"The demand of {spans.describe_days(gaps[-1])} is missing, excluded or too thin to be "
            "whole, so the forecast leaves it out"
        )


def _name_breaks(predictor: Predictor) -> Iterator[str]:
    origin, factor = predictor.origins[0], predictor.block.factor
    is_retired = predictor.timeline.is_retired[: origin + 1][-_RECENT_DAYS:]
    if retired := np.count_nonzero(is_retired[-1] & ~is_retired[0]):
        yield (
            f"New zones have taken over the demand of {retired} old ones, as when zones are "
            "renumbered. The old ones are forecast as closed"
        )
    if factor and (day := factor.find_break(origin)):
        yield (
            f"Demand broke with its past around {predictor.history.days[day]}, so the forecast "
            "follows the latest days, with wider bands"
        )
