"""One zone under several spellings."""

import re
from collections import defaultdict
from collections.abc import Sequence

_DECIMAL = re.compile(r"\d+\.\d+")


def unify_case(zones: Sequence[str], known: Sequence[str]) -> list[str]:
    """Each zone as it is known already, or else as the first of its twins spells it."""
    spellings = {zone.casefold(): zone for zone in reversed([*known, *zones])}
    exact = set(known)
    return [zone if zone in exact else spellings[zone.casefold()] for zone in zones]


def find_lookalikes(zones: Sequence[str], known: Sequence[str]) -> list[list[str]]:
    """Ids such as 4410.1 and 4410.10, which a spreadsheet may have made of one."""
    by_value = defaultdict(list)
    for zone in sorted(filter(_DECIMAL.fullmatch, {*zones, *known})):
        by_value[float(zone)].append(zone)
    return [twins for twins in by_value.values() if twins[1:] and not set(twins) <= set(known)]
