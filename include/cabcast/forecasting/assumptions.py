"""What a forecast had to assume, said to the user."""

import logging

import numpy as np

from cabcast.core.conditions import WEATHER_FIELDS
from cabcast.forecasting.features.weather import measure_departures
from cabcast.forecasting.predictor import Predictor

log = logging.getLogger(__name__)

_TELLING_DAYS = 7  # of an excluded span; a shorter one hardly widens the bands


def log_assumptions(predictor: Predictor) -> None:
    for message in dict.fromkeys(
        [*_list_blanks(predictor), *_list_unlearnt(predictor), *_list_upheavals(predictor)]
    ):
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
        if each.name in predictor.adjustment.slopes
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
        if each.name not in adjustment.slopes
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


def _list_upheavals(predictor: Predictor) -> list[str]:
    messages = []
    origin, first = predictor.origins[:1], predictor.days[:1]
    if (unseen := predictor.timeline.exclusions.count_unseen(origin, first).max()) >= _TELLING_DAYS:
        messages.append(
            f"No demand is known since {unseen:.0f} excluded days, so its level is unknown and "
            "the bands are wide"
        )
    factor = predictor.block.factor
    if factor and (day := factor.find_break(origin[0])):
        messages.append(
            f"Demand broke with its past around {predictor.history.days[day]}, so the forecast "
            "follows the latest days, with wider bands"
        )
    return messages
