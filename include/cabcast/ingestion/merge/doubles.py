"""Rows of a count table that would count pickups twice: totals, and repeats."""

import datetime as dt
import re
from zoneinfo import ZoneInfo

import numpy as np

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.counts import BLANK, Counts
from cabcast.core.errors import CabcastError
from cabcast.core.wording import command, option
from cabcast.ingestion.merge.advice import advise_on_keys
from cabcast.ingestion.merge.plan import SourcePlan

_MIN_DISTINCT_SUMS = 3
_SUMMARY_NAME = re.compile(r"(?i)\b(all|totals?|sum|overall|citywide)\b")
_LATEST_CLOCK_CHANGE_HOUR = 3


def find_summary(rows: Counts) -> int:
    """The code of a "zone" that is the sum of the others wherever none is blank, or else -1."""
    rows = rows.select(~np.isin(rows.times, rows.times[rows.pickups == BLANK]))
    if not rows.pickups.any():
        return -1
    code = int(np.bincount(rows.zone_codes, rows.pickups).argmax())
    own, everyone = rows.select(rows.zone_codes == code).sum_zones(1), rows.sum_zones(1)
    if not np.array_equal(2 * own.pickups, everyone.pickups[np.isin(everyone.times, own.times)]):
        return -1
    # Among a few small numbers, or beside one other zone, it may be chance.
    is_significant = len(rows.zones) > 2 and len(np.unique(own.pickups)) >= _MIN_DISTINCT_SUMS
    return code if is_significant or _SUMMARY_NAME.search(rows.zones[code]) else -1


def refuse_repeats(rows: Counts, source: SourcePlan) -> None:
    """A repeat could be a second depot or a copy. Only the hour that a clock repeats adds up."""
    is_repeat = (np.diff(rows.times) == 0) & (np.diff(rows.zone_codes) == 0)
    seconds, codes = rows.times[1:][is_repeat], rows.zone_codes[1:][is_repeat]
    for second, first in zip(*np.unique(seconds, return_index=True), strict=True):
        moment = dt.datetime(1970, 1, 1) + dt.timedelta(seconds=int(second))
        if source.timezone:
            local = moment.replace(tzinfo=ZoneInfo(source.timezone))
            if local.utcoffset() != local.replace(fold=1).utcoffset():
                continue
        raise CabcastError(
            f"{source.name} has more than one row for zone {rows.zones[codes[first]]} at "
            f"{str(moment).removesuffix(' 00:00:00')}, and {len(seconds):,} such repeats in all. "
            + _advise_on_repeats(seconds, source)
        )


def _advise_on_repeats(seconds: np.ndarray, source: SourcePlan) -> str:
    hours = np.unique(seconds // 3600)
    is_yearly = np.all(np.diff(hours) > 300 * 24) and np.all(
        hours % 24 <= _LATEST_CLOCK_CHANGE_HOUR
    )
    if is_yearly and np.any(seconds % DAY_SECONDS) and not source.timezone:
        return (
            "If the clocks went back in that hour, set the city's time zone, as in "
            f"{command('configure', timezone='Europe/Lisbon')}, and the two rows add up."
        )
    return advise_on_keys(source) or (
        "Add the rows up, or delete the copies. If each row is one trip, use "
        f"{option('kind', 'trips')}."
    )
