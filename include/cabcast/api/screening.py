"""`drivers` and `classify`: what moves a target, and classes for new rows."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from cabcast.analytics.screening.classifier import cross_validate, fit_classifier
from cabcast.analytics.screening.features import (
    fill_blanks,
    find_features,
    find_medians,
    number_classes,
    read_features,
    read_target,
    warn_of_new_categories,
)
from cabcast.analytics.screening.grades import grade_against_best, sample_rows
from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.store import StoreLike, open_store
from cabcast.tables import ReadOptions, TableSource, read_table
from cabcast.tables.frames import add_columns, copy_rows, to_frame

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Drivers:
    """`table` has `feature`, `grade`, `noise_grade` and `kept`; `findings` put it in words.

    On a store it also has each covariate's `effect_pct`, for a rise of `effect_step`.
    """

    table: pd.DataFrame
    findings: tuple[str, ...]


@dataclass(frozen=True)
class Classification:
    """`accuracy` is cross-validated; `commonest_share` is what guessing would reach."""

    table: pd.DataFrame
    accuracy: float
    commonest_share: float
    features: tuple[str, ...]


def drivers(
    source: "TableSource | None" = None,
    *,
    target: str | None = None,
    store: StoreLike = None,
    service: str | None = None,
    options: ReadOptions | None = None,
) -> Drivers:
    """Grey relational grades of a table's columns or, with no table, of the forecaster's inputs."""
    if (source is None) != (target is None):
        raise CabcastError(
            f"Give both a table and its {option('target')} column, or neither for the store."
        )
    if source is None or target is None:
        from cabcast.analytics.screening.demand import grade_demand

        return Drivers(*grade_demand(open_store(store).history(service)))

    table = read_table(source, options)
    target = table.require(target)
    rows, values = read_target(table, target)
    features = find_features(table, {target})
    columns = read_features(table, features)[rows]
    if values.dtype == float:
        targets = values[:, None]
    else:
        firsts, classes = number_classes(values, f"{table.name}, column {target!r},")
        targets = np.eye(len(firsts))[classes]
    sample = sample_rows(len(rows), len(features) * targets.shape[1])
    if len(sample) < len(rows):
        log.info("Grading a sample of %s of the rows", f"{len(sample):,}")
    grades = grade_against_best(
        fill_blanks(columns, find_medians(columns))[sample], targets[sample]
    )
    grades.insert(0, "feature", list(map(str, features)))
    graded = grades.sort_values(["kept", "grade"], ascending=False, ignore_index=True).round(6)
    kept = ", ".join(graded.loc[graded["kept"], "feature"]) or "nothing"
    return Drivers(graded, (f"Related to {target} by more than chance: {kept}.",))


def classify(
    source: TableSource,
    *,
    target: str,
    predict: "TableSource | None" = None,
    options: ReadOptions | None = None,
) -> Classification:
    """The rows of `predict` with their classes or, without it, each row with its held-out class."""
    table = read_table(source, options)
    target = table.require(target)
    rows, values = read_target(table, target)
    firsts, classes = number_classes(values, f"{table.name}, column {target!r},")
    features = find_features(table, {target, "predicted"})
    columns = read_features(table, features)
    given = copy_rows(source, table)
    labels = (given if target in given else to_frame(table))[target].array[rows[firsts]]
    asked = table if predict is None else read_table(predict, options)

    with threadpool_limits(1):  # The matrices are too small to share out.
        classifier = fit_classifier(columns[rows], classes)
        kept = [features[place] for place in np.flatnonzero(classifier.kept)]
        warn_of_new_categories(table, asked, kept)
        predicted = classifier.predict_from_kept(read_features(asked, kept))
        held_out = cross_validate(columns[rows], classes)
    if predict is None:
        predicted[rows] = held_out
    else:
        given = copy_rows(predict, asked)
    return Classification(
        table=add_columns(given, predicted=labels[predicted]),
        accuracy=float(np.mean(held_out == classes)),
        commonest_share=float(np.bincount(classes).max() / len(classes)),
        features=tuple(map(str, kept)),
    )
