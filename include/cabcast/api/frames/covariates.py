"""A DataFrame's further columns, as daily covariates."""

import datetime as dt
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cabcast.tables import Table
from cabcast.tables.text import is_blank, list_columns, read_yes_or_no

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FrameCovariates:
    """A column for each, indexed by `date` and `zone`."""

    by_day: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def names(self) -> list[str]:
        return list(self.by_day.columns)

    def tabulate(self) -> Iterator[pd.DataFrame]:
        """Tables to ingest. What is the same in every zone is the city's, and holds for all."""
        if not self.names:
            return
        by_date = self.by_day.groupby(level="date")
        highest = by_date.max()
        is_citywide = ~(highest > by_date.min()).any()
        for table in (highest.loc[:, is_citywide], self.by_day.loc[:, ~is_citywide]):
            if not table.empty:
                yield table

    def warn_of_blanks(self, start: dt.date, days: int) -> None:
        for name in self.names:
            dates = pd.DatetimeIndex(self.by_day[name].dropna().index.unique("date"))
            leads = (dates - pd.Timestamp(start)).days
            if (known := np.count_nonzero((leads >= 0) & (leads < days))) < days:
                log.warning(
                    "%r has no value on %d of the %d days ahead, so its past stands in. Give its "
                    "future in rows with a blank count, or drop the column.",
                    *(name, days - known, days),
                )


def gather_covariates(
    table: Table, columns: Sequence[str], times: np.ndarray, zones: np.ndarray
) -> FrameCovariates:
    """A day's value is the mean of its rows'."""
    if not (columns := list(filter(table.is_named, columns))):
        return FrameCovariates()
    values = pd.DataFrame({column: _read_column(table, column) for column in columns})
    keys = [pd.Index(times.astype("M8[D]"), name="date"), pd.Index(zones, name="zone")]
    by_day = values.groupby(keys).mean()
    by_zone = by_day.groupby(level="zone")
    is_telling = (by_zone.max() > by_zone.min()).any()
    # A column may be filled on a promotion's days alone.
    is_telling |= ((by_zone.count() > 0) & by_zone.count().lt(by_zone.size() / 2, axis=0)).any()
    if not is_telling.all():
        log.warning(
            "These columns are left out, since a covariate is a number, or yes and no, that "
            "changes from day to day: %s.",
            list_columns(list(by_day.columns[~is_telling])),
        )
    return FrameCovariates(by_day.loc[:, is_telling])


def _read_column(table: Table, column: str) -> np.ndarray:
    """All NaN for words other than yes and no."""
    if table.is_numeric(column):
        return table.numbers(column)
    codes, texts = pd.factorize(table.text(column))
    answers = np.array(list(map(read_yes_or_no, texts)), float)
    has_words = not all(map(is_blank, texts[np.isnan(answers)]))
    return np.full(len(codes), np.nan) if has_words else answers[codes]
