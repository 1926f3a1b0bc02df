"""What a forecast had to assume, said to the user."""

import logging

import numpy as np

from cabcast.core.conditions import WEATHER_FIELDS
from cabcast.forecasting.features.weather import measure_departures
from cabcast.forecasting.predictor import Predictor
from cabcast.store import spans

log = logging.getLogger(__name__)

_LONG_DAYS = 7  # of an excluded span; a shorter one hardly widens the bands
_NEWS_DAYS = 14


def log_assumptions(predictor: Predictor) -> None:
    finders = _list_blanks, _list_unlearnt, _list_gaps, _list_upheavals
    for message in dict.fromkeys(message for find in finders for message in find(predictor)):
        log.info("%s", message)


def _list_blanks(predictor: Predictor) -> list[str]:
    normals, days = predictor.model.normals, predictor.days
    is_learnt = np.isfinite(normals[0])
    is_blank = np.isnan(measure_departures(predictor.dates, predictor.history.weather, normals))
    has_none = is_blank.all(axis=1)
    blanks = [("The weather", has_none & is_learnt.any(), "seasonal normals stand")]
    blanks += [
        (repr(WEATHER_FIELDS[field]), is_blank[:, field] & ~has_none, "its seasonal normal stands")
        for field in np.flatnonzero(is_learnt)
    ]
    blanks += [
        (repr(each.name), each.is_missing[days].any(axis=1), f"{each.stand_in} stands")
        for each in predictor.adjustment.regressors
        if each.name in predictor.adjustment.learnt_covariates
    ]
    messages = [
        f"{name} is unknown on {missing.sum()} of the {len(days)} days, so {stand_in} in"
        for name, missing, stand_in in blanks
        if missing.any()
    ]
    if not is_learnt.any():
        messages.append("The model was trained without weather, so it assumes seasonal normals")
    return messages


def _list_unlearnt(predictor: Predictor) -> list[str]:
    adjustment = predictor.adjustment
    messages = [
        f"{each.name!r} has never varied on the days of known demand, so the forecast leaves it out"
        for each in adjustment.regressors
        if each.name not in adjustment.learnt_covariates
    ]
    messages += [
        f"{each.name!r} comes by the hour and the demand by the day, so each day takes its mean"
        for each in adjustment.regressors
        if each.by_hour is not None and not predictor.history.has_hours
    ]
    messages += [
        f"{name!r} has not made its hours differ from those of the usual week, so it moves none"
        for name, slope in adjustment.hours.covariates.items()
        if not (slope.per_unit.any() or slope.delayed.any())
    ]
    for occurrence, effect in adjustment.occurrences:
        event = occurrence.event
        if effect is None and occurrence.days[-1] >= predictor.days[0]:
            like = f" is like {event.like!r}, which" if event.like else ""
            messages.append(
                f"{event.name!r}{like} has no earlier date to learn from, so the forecast leaves "
                "it out. Give it an uplift, or an event that it is like"
            )
    return messages


def _list_gaps(predictor: Predictor) -> list[str]:
    origin, first = predictor.origins[:1], predictor.days[:1]
    if (unseen := predictor.timeline.count_excluded(origin, first).max()) >= _LONG_DAYS:
        return [
            f"No demand is known since {unseen:.0f} excluded days, so its level is unknown and "
            "the bands are wide"
        ]
    history, recent = predictor.history, slice(max(origin[0] - _NEWS_DAYS, 1), origin[0])
    gaps = spans.span_days(history.days[recent][~history.is_known[recent]].view(np.int64))
    return [
        f"The demand of {spans.describe_days(gap)} is missing, excluded or too thin to be whole, "
        "so the forecast leaves it out"
        for gap in gaps[-1:]
    ]


def _list_upheavals(predictor: Predictor) -> list[str]:
    messages, origin = [], predictor.origins[0]
    is_retired = predictor.timeline.is_retired[: origin + 1][-_NEWS_DAYS:]
    if retired := np.count_nonzero(is_retired[-1] & ~is_retired[0]):
        messages.append(
            f"New zones have taken over the demand of {retired} old ones, as when zones are "
            "renumbered. The old ones are forecast as closed"
        )
    factor = predictor.block.factor
    if factor and (day := factor.find_break(origin)):
        messages.append(
            f"Demand broke with its past around {predictor.history.days[day]}, so the forecast "
            "follows the latest days, with wider bands"
        )
    return messages
