"""The day on which a forecast starts, unless the user names one."""

import datetime as dt

from cabcast.core.errors import CabcastError
from cabcast.core.history import History
from cabcast.core.wording import advise, option

_OLD_DATA_DAYS = 365


def choose_start(history: History, today: dt.date) -> dt.date:
    """Today, or the day after the data if that is later or the data is over a year old."""
    last_known = find_last_known_day(history)
    is_current = 0 < (today - last_known).days <= _OLD_DATA_DAYS
    return today if is_current else last_known + dt.timedelta(1)


def find_last_known_day(history: History) -> dt.date:
    known = history.known_days
    if not len(known):
        later = advise("later start", f", or choose a later {option('start')}")
        raise CabcastError(
            f"{history.service} has no whole day of demand to forecast from. Ingest more "
            f"days{later}."
        )
    return known[-1].item()
