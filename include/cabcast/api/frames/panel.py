"""Series in the long form of mlforecast and Prophet: `unique_id`, `ds` and `y`."""

import logging
import zoneinfo
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from cabcast.core.clock import DAY_SECONDS, HOUR_SECONDS
from cabcast.core.errors import CabcastError
from cabcast.core.zone_ids import CITYWIDE
from cabcast.sources.zones.codes import name_zone
from cabcast.store.demand import describe_step
from cabcast.tables import ReadOptions, Table, read_table, roles
from cabcast.tables.table import convert_frame
from cabcast.tables.text import TOTALS, list_columns

log = logging.getLogger(__name__)

ID, TIME, VALUE = "unique_id", "ds", "y"

_AS_ZEROS = "No y is 0, so those rows count as 0. Give any that are unknown a blank y."
_AS_UNKNOWN = "Those rows count as unknown. Give any that had no demand a y of 0."


@dataclass(frozen=True)
class Panel:
    """`codes`, `times` and `values` are by row. `ids` and `zones` are by code."""

    table: Table
    ids: pd.Index | None  # None for a lone series
    zones: tuple[str, ...]
    codes: np.ndarray
    times: np.ndarray  # on the wall clock
    values: np.ndarray
    stamp: pa.TimestampType  # the unit and time zone of the caller's `ds`
    clock: str | None  # the time zone of `times`, where `ds` has one

    @property
    def city_timezone(self) -> str | None:
        return self.clock if self.clock in zoneinfo.available_timezones() else None

    @property
    def last_time(self) -> pd.Timestamp:
        return pd.Timestamp(self.times[~np.isnan(self.values)].max())

    def name_step(self) -> str:
        step = np.diff(np.unique(self.times.view(np.int64))).min(initial=DAY_SECONDS)
        if step >= DAY_SECONDS - HOUR_SECONDS:
            return "day"
        if step != HOUR_SECONDS:
            raise CabcastError(
                f"The rows come every {describe_step(step)}, and a forecast is by the hour or the "
                "day. Have them added up, with --every hour or --every day."
            )
        return "hour"

    def find_zones(self, ids: Iterable[object]) -> list[str]:
        zones = {} if self.ids is None else dict(zip(self.ids, self.zones, strict=True))
        return [zones.get(each, str(each)) for each in ids]

    def tabulate_counts(self) -> pd.DataFrame:
        """A count table, in which a missing row is a zero and a blank is unknown.

        A frame whose least value is 1 has left out its zeros, as `groupby().size()` does. Any other
        would have written them, so there a missing row becomes a blank.
        """
        is_past = self.times <= self.last_time
        moments, rows = np.unique(self.times[is_past], return_inverse=True)
        codes, values = self.codes[is_past], self.values[is_past]
        is_missing = np.ones((len(moments), len(self.zones)), bool)
        is_missing[rows, codes] = False
        lacks_zeros = np.nanmin(values) == 1
        if is_missing.any():
            log.warning(
                "Some series lack rows that others have, %s in all: %s. %s",
                f"{is_missing.sum():,}",
                list_columns([self.zones[code] for code in np.flatnonzero(is_missing.any(axis=0))]),
                _AS_ZEROS if lacks_zeros else _AS_UNKNOWN,
            )
        if not lacks_zeros:
            blanks = np.nonzero(is_missing)
            rows, codes = np.append(rows, blanks[0]), np.append(codes, blanks[1])
            values = np.append(values, np.full(len(blanks[0]), np.nan))
        zones = pd.Categorical.from_codes(codes, pd.Index(self.zones))
        return pd.DataFrame({TIME: moments[rows], ID: zones, VALUE: values})

    def relabel(self, table: pd.DataFrame) -> pd.DataFrame:
        """A forecast's table with `unique_id` and `ds` as they came, one series after another."""
        time = "time" if "time" in table else "date"
        stamps = table[time].dt.as_unit(self.stamp.unit)
        if self.clock:
            is_first = np.ones(len(stamps), bool)  # of an hour that the clock repeats
            stamps = stamps.dt.tz_localize(self.clock, is_first, "shift_forward")
            stamps = stamps.dt.tz_convert(self.stamp.tz)
        order, labels = pd.factorize(table["zone"])
        places = pd.Index(self.zones).get_indexer(labels.astype(str))
        table = table.drop(columns=[time, "zone", "name"])
        table.insert(0, TIME, stamps)
        if self.ids is not None:
            own = labels if (places < 0).any() else self.ids.take(places)  # Areas have their own.
            table.insert(0, ID, pd.Series(own.take(order), table.index, own.dtype))
        return table.iloc[order.argsort(kind="stable")].reset_index(drop=True)


def is_panel(frame: pd.DataFrame, options: ReadOptions) -> bool:
    if TIME not in frame or options.time or options.zone or options.kind:
        return False
    return ID in frame or (VALUE in frame and not roles.ZONE.match(list(map(str, frame))))


def read_panel(frame: pd.DataFrame, options: ReadOptions, timezone: str | None) -> Panel:
    if isinstance(frame.dtypes[TIME], pd.PeriodDtype):
        frame = frame.assign(ds=frame[TIME].dt.to_timestamp())
    frame = frame.reset_index(drop=True)
    table = read_table(frame, options)
    values = _read_counts(table, options.value or (VALUE if VALUE in frame else None))
    times = read_wall_times(table, table.require_role(roles.SERIES_TIME, TIME), timezone)
    ids, codes = None, np.zeros(len(frame), np.intp)
    if ID in frame:
        table.require_role(roles.ZONE, ID)
        codes, ids = pd.factorize(frame[ID])
    for column, is_blank in {TIME: np.isnat(times), ID: codes < 0}.items():
        if is_blank.any():
            raise CabcastError(
                f"The DataFrame has no {column} in {is_blank.sum():,} of its rows, the first at "
                f"position {is_blank.argmax():,}. Fill them in, or drop them."
            )
    kind = convert_frame(frame[[TIME]][:1])[TIME].type
    stamp = kind if pa.types.is_timestamp(kind) else pa.timestamp("us")
    if stamp.tz or not timezone:  # Else `ingest` adds up the hour that the clock repeats.
        _refuse_repeats(frame[[name for name in (ID, TIME) if name in frame]])
    is_moved = timezone and not np.array_equal(times, table.times(TIME))
    clock = timezone if stamp.tz and is_moved else stamp.tz
    zones = (CITYWIDE,) if ids is None else _name_zones(list(map(str, ids)))
    return Panel(table, ids, zones, codes, times, values, stamp, clock)


def read_wall_times(
    table: Table, column: str, timezone: str | None, strict: bool = True
) -> np.ndarray:
    """On the clock of `timezone`. A date is the same date in any time zone."""
    times = table.times(column, strict=strict)
    has_clock = (times > times.astype("M8[D]")).any()
    return table.times(column, timezone, strict=strict) if timezone and has_clock else times


def _read_counts(table: Table, given: str | None) -> np.ndarray:
    column = table.require_role(roles.COUNT, given)
    values = table.numbers(column)
    known = values[~np.isnan(values)]
    if not len(known):
        raise CabcastError(f"The DataFrame has no value in its column {column!r}.")
    if len(odd := known[(known < 0) | (abs(known - known.round()) > 1e-6)]):
        raise CabcastError(
            f"cabcast forecasts counts, which are whole and not negative, and {column!r} has "
            f"{odd[0]:g}. Round such values, or make them blank."
        )
    return values


def _refuse_repeats(keys: pd.DataFrame) -> None:
    if len(repeats := keys[keys.duplicated()]):
        example = " and ".join(f"{name} {str(cell)!r}" for name, cell in repeats.iloc[0].items())
        other = "" if ID in keys else f" If it holds several series, call their column {ID}."
        raise CabcastError(
            f"The DataFrame has more than one row for {example}, and {len(repeats):,} such repeats "
            f"in all. Add the rows up, or drop the copies.{other}"
        )


def _name_zones(ids: list[str]) -> tuple[str, ...]:
    """A zone for each id. One that a file's reader would skip, or merge with another, is marked."""
    zones = ["" if TOTALS.fullmatch(zone) else zone for zone in map(name_zone, ids)]
    uses = Counter(zone.casefold() for zone in zones)
    return tuple(
        zone if zone and uses[zone.casefold()] == 1 else f"{text.strip()} #{place}".strip()
        for place, (text, zone) in enumerate(zip(ids, zones, strict=True))
    )
