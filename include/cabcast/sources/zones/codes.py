"""Zone ids as files spell them, and their codes in an array."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_ZONE_ID_LENGTH, MAX_ZONES
from cabcast.core.names import fold_name
from cabcast.core.wording import option
from cabcast.tables.arrow import to_numpy
from cabcast.tables.text import clean, is_blank, read_text

MISSING, UNKNOWN, _UNSEEN = -1, -2, -3
_TLC_ZONES = {str(zone): zone - 1 for zone in range(1, 264)}  # 264 and 265 mean "not known"
_WHOLE_NUMBER = re.compile(r"(\d+)[.,]0+")
_ROUNDED = re.compile(r"\d([.,]\d{1,5})?E\+[1-9]\d")
_EXPONENT = re.compile(r"\d(\.\d+)?[eE]\+\d\d")
_DECIMAL = re.compile(r"\d+\.\d+")


@lru_cache(MAX_ZONES)
def name_zone(text: str) -> str:
    """A zone's id, so that 1 and "1.0" are both "1". A blank is ""."""
    text = clean(text)
    if whole := _WHOLE_NUMBER.fullmatch(text):
        return whole[1]
    if _EXPONENT.fullmatch(text) and float(text).is_integer():
        return str(int(float(text)))
    return "" if is_blank(text) else text


class ZoneCodes:
    """Numbers the zones in the order that they turn up, so that no id can make a grid large."""

    def __init__(self, is_tlc: bool, where: str, beside: "ZoneCodes | None" = None) -> None:
        """With `beside`, two columns share one numbering, as pickups and drop-offs do."""
        self._is_tlc = is_tlc
        self._where = where
        self._by_zone: dict[str, int] = beside._by_zone if beside else {}
        if is_tlc:  # in order, so that no batch needs renumbering
            self._by_zone.update(_TLC_ZONES)
        self._by_number = np.full(1 << 12, _UNSEEN, np.int16)
        self._seen: pa.Array | None = None  # cells as the column has them
        self._seen_codes = np.empty(0, np.int16)

    @property
    def zones(self) -> list[str]:
        return list(self._by_zone)

    def encode(self, column: pa.Array) -> np.ndarray:
        """Each row's place in `zones`, or MISSING, or UNKNOWN."""
        if pa.types.is_signed_integer(column.type) and not column.null_count:
            numbers = np.from_dlpack(column)
            if numbers.min() >= 0 and numbers.max() < len(self._by_number):
                return self._encode_numbers(numbers)
        if self._seen is None or self._seen.type != column.type or len(self._seen) > 2 * MAX_ZONES:
            self._seen, self._seen_codes = column.slice(0, 0), np.empty(0, np.int16)
        places = pc.index_in(column, self._seen)
        if places.null_count:
            new = pc.unique(column.filter(places.is_null()))
            codes, texts = read_text(new, self._where)
            self._seen = pa.concat_arrays([self._seen, new])
            self._seen_codes = np.append(self._seen_codes, self.encode_texts(texts)[codes])
            places = pc.index_in(column, self._seen)
        return self._seen_codes.take(to_numpy(places))

    def encode_texts(self, texts: Iterable[str]) -> np.ndarray:
        return np.array([self._add(text) for text in texts], np.int16)

    def _encode_numbers(self, numbers: np.ndarray) -> np.ndarray:
        """Small whole numbers, as TLC's Parquet files have them, need no hashing."""
        codes = self._by_number.take(numbers)
        if codes.min() > _UNSEEN:
            return codes
        new = np.flatnonzero(np.bincount(numbers[codes == _UNSEEN]))
        self._by_number[new] = self.encode_texts(map(str, new.tolist()))
        return self._by_number.take(numbers)

    def _add(self, text: str) -> int:
        zone = name_zone(text)
        if not zone:
            return MISSING
        if self._is_tlc:
            return _TLC_ZONES.get(zone.lstrip("0"), UNKNOWN)
        if _ROUNDED.fullmatch(text):
            raise CabcastError(
                f"{self._where}: a spreadsheet has rounded a zone id to {text}. "
                "Export the file again, with that column as text."
            )
        if len(zone) > MAX_ZONE_ID_LENGTH:
            raise CabcastError(
                f"{self._where} has a zone id of {len(zone):,} characters, and the limit is "
                f"{MAX_ZONE_ID_LENGTH}. Name the column of zones with {option('zone')}."
            )
        code = self._by_zone.setdefault(zone, len(self._by_zone))
        check_zone_count(len(self._by_zone), self._where)
        return code


def check_zone_count(zones: int, where: str) -> None:
    if zones > MAX_ZONES:
        raise CabcastError(
            f"{where} has over {MAX_ZONES:,} zones, which is the limit. Name the column of zones "
            f"with {option('zone')}, or use larger ones: for coordinates, a lower "
            f"{option('cells')}."
        )


def unify_spelling(zones: Sequence[str], known: Sequence[str]) -> list[str]:
    """Ids that differ only in case or width get the known spelling, or else the first one."""
    spellings = {fold_name(zone): zone for zone in reversed([*known, *zones])}
    exact = set(known)
    return [zone if zone in exact else spellings[fold_name(zone)] for zone in zones]


def find_lookalikes(zones: Sequence[str], known: Sequence[str]) -> list[list[str]]:
    """Ids such as 4410.1 and 4410.10, which a spreadsheet may have made of one."""
    by_value = defaultdict(list)
    for zone in sorted(filter(_DECIMAL.fullmatch, {*zones, *known})):
        by_value[float(zone)].append(zone)
    return [twins for twins in by_value.values() if twins[1:] and not set(twins) <= set(known)]
