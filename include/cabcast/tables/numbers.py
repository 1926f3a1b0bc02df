"""Numbers as people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.tables.arrow import factorize, is_text, to_numpy, view_text
from cabcast.tables.options import COMMA, POINT
from cabcast.tables.text import clean

_DECORATION = re.compile(r"[\s$€£¥₹%'’]")
_NEGATIVE = r"^\D*[-−(][\s$€£¥₹]*[0.,]*[1-9]|[1-9][\d.,\s]*-\s*$"
_SIGNED = re.compile(r"\((.*)\)|(.*)-")
_FORMS = {
    mark: re.compile(
        rf"[-+]?((\d+|[1-9]\d?\d?({group}\d\d\d)+)({point}\d*)?|{point}\d+)([eE][-+]?\d+)?", re.A
    )
    for mark, point, group in ((POINT, r"\.", ","), (COMMA, ",", r"\."))
}


def parse_numbers(array: pa.Array, decimal: str) -> np.ndarray:
    """Floats, with NaN for whatever is not a finite number."""
    numbers = None
    plain = array
    if is_text(array) and decimal == COMMA:
        plain = pc.replace_substring(pc.replace_substring(array, ".", "?"), ",", ".")
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        numbers = to_numpy(plain.cast(pa.float64(), safe=False))
    if numbers is None:
        codes, texts = factorize(array)
        numbers = np.array([_parse_number(text, decimal) for text in texts], float)[codes]
    return np.where(np.isinf(numbers), np.nan, numbers)


def find_negatives(array: pa.Array) -> np.ndarray:
    """Which numbers are below zero, whichever their decimal mark is."""
    if array.type == pa.float64():
        return to_numpy(array) < 0
    if not is_text(array):
        return parse_numbers(array, POINT) < 0
    # Only a cell that starts or ends with something other than a digit needs reading.
    starts, characters = view_text(array)
    first, last = (characters.take(at, mode="clip") for at in (starts[:-1], starts[1:] - 1))
    signed = np.flatnonzero(np.maximum(first - ord("0"), last - ord("0")) > 9)
    negative = np.zeros(len(array), bool)
    negative[signed] = to_numpy(pc.match_substring_regex(array.take(signed), _NEGATIVE), False)
    return negative


def choose_decimal(column: pa.Array, others: Iterable[pa.Array], separator: str, where: str) -> str:
    """The mark that the column's numbers show, or else that the rest of the file shows."""
    ambiguous = None
    for text in _list_marked([column]):
        if mark := _tell_mark(text):
            return mark
        if _FORMS[POINT].fullmatch(_undecorate(text)):
            ambiguous = text
    if ambiguous is None:
        return POINT
    if mark := next(filter(None, map(_tell_mark, _list_marked(others))), None):
        return mark
    # In a comma-separated file, only a column whose every number is like 1,234 is ambiguous.
    has_bare_digits = to_numpy(pc.match_substring_regex(column, r"^\s*\d+\s*$"), False).any()
    if separator in (",", "") and ("." in ambiguous or has_bare_digits):
        return POINT
    raise CabcastError(
        f"{where}: in {ambiguous!r} the mark could set off decimals or thousands. Say which mark "
        f"is the decimal one, with {option('decimal', 'point')} or {option('decimal', 'comma')}."
    )


def _list_marked(arrays: Iterable[pa.Array]) -> Iterable[str]:
    for array in filter(is_text, arrays):
        for start in range(0, len(array), 4096):  # the first few usually settle it
            some = array.slice(start, 4096)
            yield from factorize(some.filter(pc.match_substring_regex(some, r"[.,]\d")))[1]


def _tell_mark(text: str) -> str | None:
    fitting = [mark for mark, form in _FORMS.items() if form.fullmatch(_undecorate(text))]
    return fitting[0] if len(fitting) == 1 else None


def _undecorate(text: str) -> str:
    text = _DECORATION.sub("", unicodedata.normalize("NFKC", clean(text))).replace("−", "-")
    negative = _SIGNED.fullmatch(text)
    return f"-{negative[1] or negative[2]}" if negative else text


def _parse_number(text: str, decimal: str) -> float:
    text = _undecorate(text)
    if not _FORMS[decimal].fullmatch(text):
        return np.nan
    return float(
        text.replace(".", "").replace(",", ".") if decimal == COMMA else text.replace(",", "")
    )
