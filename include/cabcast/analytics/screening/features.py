"""A table's columns as numbers, and its target as numbers or classes."""

import logging
from dataclasses import dataclass

import numpy as np

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.tables import Table
from cabcast.tables.table import counts_rows, holds_ids
from cabcast.tables.text import is_blank, list_columns

log = logging.getLogger(__name__)

MAX_LEVELS = 30
MAX_FEATURES = 1000
MAX_CLASSES = 50
FEWEST_ROWS = 10


@dataclass(frozen=True)
class Feature:
    """A column of numbers or, with a `level`, whether a column of text has that value."""

    column: str
    level: str | None = None

    def __str__(self) -> str:
        return self.column if self.level is None else f"{self.column} = {self.level}"


def find_features(table: Table, ignored: set[str]) -> list[Feature]:
    features, unusable = [], []
    for column in (name for name in table.columns if name not in ignored):
        if table.is_numeric(column) and not _is_id(table, column):
            features.append(Feature(column))
            continue
        texts = set(table.text(column))
        levels = sorted(filter(_is_category, texts))
        if 1 <= len(levels) <= min(MAX_LEVELS, len(table) // 2):
            is_binary = len(levels) == len(texts) == 2  # which needs only one indicator
            features += [Feature(column, level) for level in levels[is_binary:]]
        else:
            unusable.append(column)
    if unusable:
        log.info("Left out, as neither measures nor a few categories: %s", list_columns(unusable))
    if not features:
        raise CabcastError(
            f"{table.name} has no column of numbers or categories beside the target. Add some."
        )
    if len(features) > MAX_FEATURES:
        raise CabcastError(
            f"{table.name} has {len(features):,} features, counting each category, and the limit "
            f"is {MAX_FEATURES:,}. Leave out the columns that are not needed."
        )
    return features


def read_features(table: Table, features: list[Feature]) -> np.ndarray:
    """Rows × features, with NaN for a blank number."""
    texts = {name: table.text(name) for name in {f.column for f in features if f.level is not None}}
    columns = [
        table.numbers(feature.column)
        if feature.level is None
        else texts[feature.column] == feature.level
        for feature in features
    ]
    return np.column_stack(columns).astype(float)


def warn_of_new_categories(learnt: Table, asked: Table, features: list[Feature]) -> None:
    for column in dict.fromkeys(f.column for f in features if f.level is not None):
        new = sorted(filter(_is_category, set(asked.text(column)) - set(learnt.text(column))))
        if new:
            where = f"{asked.name}, column {column!r}"
            log.warning("%s has values that were not learnt from: %s", where, list_columns(new))


def find_medians(columns: np.ndarray) -> np.ndarray:
    """What to put in each column's blanks."""
    return np.nanmedian(np.where(np.isnan(columns).all(axis=0), 0, columns), axis=0)


def fill_blanks(columns: np.ndarray, medians: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(columns), medians, columns)


def read_target(table: Table, column: str) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the rows that have a target, and their targets as numbers or as text."""
    if table.is_numeric(column) and not _has_named_classes(table, column):
        values = table.numbers(column)
        rows = np.flatnonzero(~np.isnan(values))
    else:
        values = table.text(column)
        rows = np.flatnonzero([_is_category(text) for text in values])
    if len(rows) < FEWEST_ROWS:
        raise CabcastError(
            f"{table.name} has a {column!r} in {len(rows)} of its rows. "
            f"Give at least {FEWEST_ROWS} such rows."
        )
    if len(set(values[rows])) == 1:
        raise CabcastError(
            f"{table.name} has the same {column!r} in every row. Name another {option('target')}."
        )
    if len(rows) < len(values):
        log.info("Rows with no %r, which are not learnt from: %d", column, len(values) - len(rows))
    return rows, values[rows]


def number_classes(targets: np.ndarray, where: str) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each class, in the classes' order, and each row's number among them."""
    _, firsts, classes = np.unique(targets, return_index=True, return_inverse=True)
    if len(firsts) > MAX_CLASSES:
        raise CabcastError(
            f"{where} has {len(firsts):,} different values, and the limit is {MAX_CLASSES} "
            f"classes. Group them, or name another {option('target')}."
        )
    return firsts, classes


def _is_id(table: Table, column: str) -> bool:
    """In a file sorted by its target, an id would pass for a perfect feature."""
    numbers = table.numbers(column, strict=False)
    leads = column == table.columns[0] and len(table.columns) > 2
    return holds_ids(table, column) or (leads and counts_rows(numbers) and numbers.min() <= 1)


def _has_named_classes(table: Table, column: str) -> bool:
    """Classes such as 1, 2 and "3+"."""
    texts = table.text(column)
    others = set(texts[np.isnan(table.numbers(column, strict=False))])
    return not all(map(is_blank, others)) and len(set(texts)) <= MAX_CLASSES


def _is_category(text: str) -> bool:
    """Any text but a blank. "none" is a category, as it is beside "mild" and "severe"."""
    return not is_blank(text) or text.lower() == "none"
