"""Public holidays, from the `holidays` library."""

import functools
import re
import warnings
from collections import Counter
from collections.abc import Iterable
from statistics import mode
from typing import TYPE_CHECKING

import numpy as np

from cabcast.core.conditions import Holidays
from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.tables.text import fold

if TYPE_CHECKING:
    from holidays import HolidayBase

_HOLIDAY_YEARS = range(1990, 2061)


def name_region(region: str) -> str:
    """A country or a part of one as the library spells it, from any letter case: ES-Barcelona."""
    import holidays

    country, part = [*re.split(r"[-_ ]", region.strip(), maxsplit=1), ""][:2]
    country = country.upper()
    try:
        calendar = holidays.country_holidays(country)
    except NotImplementedError:
        choice = "for example DE or US-NY"
    else:
        codes = {**calendar.subdivisions_aliases, **{code: code for code in calendar.subdivisions}}
        if not part:
            return country
        if code := {fold(name): code for name, code in codes.items()}.get(fold(part)):
            return f"{country}-{code}"
        choice = f"{country} has {', '.join(calendar.subdivisions) or 'none'}"
    raise CabcastError(
        f"No holidays are known for {region!r}. Give a country's ISO code, with or without that "
        f"of a region: {choice}."
    )


@functools.cache
def list_holidays(region: str) -> Holidays:
    """The public holidays of a country, or of a part of one: GB, US-NY."""
    country, _, part = name_region(region).partition("-")
    calendar = _open_calendar(country, part, _HOLIDAY_YEARS)
    dates = sorted(calendar)
    return Holidays(np.array(dates, "datetime64[D]"), np.array([calendar[d] for d in dates], str))


def explain_missing_region(region: str, year: int) -> str | None:
    """A warning, if this is a whole country and lacks days that most of its regions keep."""
    if "-" in region:
        return None
    national = _open_calendar(region, "", [year])
    regional = [_open_calendar(region, part, [year]) for part in national.subdivisions]
    kept = Counter(day for calendar in regional for day in calendar if day not in national)
    days = sorted(day for day, regions in kept.items() if 2 * regions > len(regional))
    if not days:
        return None
    names = (mode(calendar[day] for calendar in regional if day in calendar) for day in days)
    return (
        f"{region} alone lacks holidays that most of its regions keep: "
        f"{', '.join(dict.fromkeys(names))}. Add yours, as in "
        f"{option('holidays', f'{region}-{national.subdivisions[0]}')}. It has "
        f"{', '.join(national.subdivisions)}."
    )


def _open_calendar(country: str, part: str, years: Iterable[int]) -> "HolidayBase":
    import holidays

    # India's Hindu holidays are listed for 2001 to 2035 only, and the library warns of other years.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        # A fixed language keeps the names, which models learn by, the same on every machine.
        return holidays.country_holidays(country, part or None, years, language="en_US")
