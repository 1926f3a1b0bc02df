"""Public holidays, from the `holidays` library."""

import functools

import numpy as np

from cabcast.core.conditions import Holidays
from cabcast.core.errors import CabcastError

_HOLIDAY_YEARS = range(1990, 2061)


@functools.cache
def list_holidays(region: str) -> Holidays:
    """The public holidays of a country, or of a part of one: GB, US-NY."""
    import holidays

    country, _, part = region.upper().partition("-")
    try:
        # A fixed language keeps the names, which models learn by, the same on every machine.
        calendar = holidays.country_holidays(
            country, subdiv=part or None, years=_HOLIDAY_YEARS, language="en_US"
        )
    except NotImplementedError:
        parts = holidays.list_supported_countries().get(country)
        choice = f"{country} has {', '.join(parts)}" if parts else "for example DE or US-NY"
        raise CabcastError(
            f"No holidays are known for {region!r}. Give a country's ISO code, with or without "
            f"that of a region: {choice}."
        ) from None
    dates = sorted(calendar)
    return Holidays(np.array(dates, "datetime64[D]"), np.array([calendar[d] for d in dates], str))
