"""Zone ids are text inside cabcast, and numbers in its tables where all of them are numbers."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np

from cabcast.core.limits import MAX_ZONES
from cabcast.core.names import fold_name

# No leading zero, which a number would lose; few enough digits for a spreadsheet to keep.
_PLAIN_NUMBER = re.compile(r"0|[1-9][0-9]{0,14}")


class ZoneLookup:
    """Finds a zone by its id or by its name, in any case and width. `names` is by id."""

    def __init__(self, zones: Sequence[str], names: Mapping[str, str]) -> None:
        self.zones = tuple(zones)
        self._ids = {fold_name(names[zone]): zone for zone in zones if names.get(zone)}
        self._ids |= {fold_name(zone): zone for zone in zones} | {zone: zone for zone in zones}

    def find(self, text: str) -> str:
        """The id, or the text itself if it is no zone's."""
        return self._ids.get(text) or self._ids.get(fold_name(text), text)


CITYWIDE = "all"  # the one zone of a count table that names none


def sort_zones(zones: Iterable[str]) -> tuple[str, ...]:
    """Each id once: numbers by value, then the others by their text."""
    return tuple(sorted(set(zones), key=_rank))


def label_zones(zones: Sequence[str]) -> np.ndarray:
    """The ids as a table shows them."""
    if all(map(_is_number, zones)):
        return np.array([int(zone) for zone in zones], np.int64)
    return np.array(zones, object)


@lru_cache(MAX_ZONES)
def _rank(zone: str) -> tuple[int, int, str]:
    return (0, len(zone), zone) if _is_number(zone) else (1, 0, zone)


def _is_number(zone: str) -> bool:
    return _PLAIN_NUMBER.fullmatch(zone) is not None
