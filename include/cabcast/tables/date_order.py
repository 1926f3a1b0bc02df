"""Whether a file writes the day or the month first."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.tables.options import DATE_ORDERS
from cabcast.tables.spellings import read_date

_ALL_SHORT = re.compile(r"(\d\d)\D\d\d?\D(\d\d)")
_TWO_NUMBERS = re.compile(r"(?<!\d)\d\d?\D+\d\d?\D+\d")


@dataclass(frozen=True)
class DateClues:
    votes: Counter[str] = field(default_factory=Counter)  # rows that only one order can read
    doubtful: str | None = None  # a date that each order reads differently
    needs_order: bool = False  # whether any date is of that kind, be it 01/01/2021
    year_first: str | None = None  # a date among some that seem to start with a short year

    def __add__(self, other: "DateClues") -> "DateClues":
        return DateClues(
            self.votes + other.votes,
            self.doubtful or other.doubtful,
            self.needs_order or other.needs_order,
            self.year_first or other.year_first,
        )


def gather_clues(dates: Sequence[str], rows: Sequence[int]) -> DateClues:
    rows_by_date: Counter[str] = Counter()
    for date, count in zip(dates, rows, strict=True):
        rows_by_date[date] += count
    votes: Counter[str] = Counter()
    doubtful, needs_order = None, False
    for date, count in rows_by_date.items():
        days = {order: read_date(date, order) for order in DATE_ORDERS}
        fitting = [order for order, day in days.items() if day is not None]
        if len(fitting) == 1:
            votes[fitting[0]] += count
        elif len(set(days.values())) == 2:
            doubtful = doubtful or date
        needs_order |= _TWO_NUMBERS.search(date) is not None
    return DateClues(votes, doubtful, needs_order, _find_year_first(rows_by_date))


def _find_year_first(dates: Iterable[str]) -> str | None:
    """21-03-01, 21-03-02 and so on are not one day in each of many years."""
    short = [found for found in map(_ALL_SHORT.fullmatch, dates) if found]
    firsts, lasts = ({found[part] for found in short} for part in (1, 2))
    return short[0][0] if len(lasts) > 2 * len(firsts) > 0 and min(firsts) > "12" else None


def settle_order(clues: DateClues, given: str | None, where: str) -> str | None:
    """None if no date needs an order. Dates in both need the user's word for the commoner."""
    ranked = [order for order, _ in clues.votes.most_common()]
    if given and ranked and clues.votes[ranked[0]] > clues.votes[given]:
        raise CabcastError(
            f"{where} has dates that can only be {ranked[0]}. Correct {option('date-order')}."
        )
    if given:
        return given
    if clues.year_first:
        raise CabcastError(
            f"{where}: {clues.year_first!r} seems to start with its year. Write years with four "
            f"digits, or if the day is first, say so with {option('date-order', 'day-first')}."
        )
    if len(ranked) > 1:
        raise CabcastError(
            f"{where} mixes day-first and month-first dates. Write them all one way, or give "
            f"{option('date-order')} to read those in one order and leave out the others."
        )
    if clues.doubtful and not ranked:
        raise explain_doubt(where, repr(clues.doubtful))
    return ranked[0] if ranked else None


def explain_doubt(where: str, dates: str) -> CabcastError:
    return CabcastError(
        f"{where}: {dates} could have the day or the month first. Say which, with "
        f"{option('date-order', 'day-first')} or {option('date-order', 'month-first')}."
    )
