"""Series in the long form of mlforecast and Prophet: `unique_id`, `ds` and `y`."""

import logging
import zoneinfo
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.errors import CabcastError
from cabcast.core.zone_ids import CITYWIDE
from cabcast.ingestion.frames.labels import ID, TIME, VALUE, SeriesLabels, pack_ids
from cabcast.sources.zones.codes import name_zone
from cabcast.tables import ReadOptions, Table, read_table, roles
from cabcast.tables.date_and_clock import read_wall_times
from cabcast.tables.table import convert_frame, hold_arrays
from cabcast.tables.text import TOTALS, list_columns

log = logging.getLogger(__name__)

_AS_ZEROS = "No y is 0, so those rows count as 0. Give any that are unknown a blank y."
_AS_UNKNOWN = "Those rows count as unknown. Give any that had no demand a y of 0."


@dataclass(frozen=True)
class Panel:
    """`codes`, `times` and `values` are by row. A code is a place among the labels' zones."""

    table: Table
    labels: SeriesLabels
    codes: np.ndarray
    times: np.ndarray  # on the wall clock
    values: np.ndarray

    @property
    def city_timezone(self) -> str | None:
        clock = self.labels.clock
        return clock if clock and clock in zoneinfo.available_timezones() else None

    def tabulate_counts(self) -> Table:
        """A count table, in which a missing row is a zero and a blank is unknown.

        A series whose least value is 1 has left out its zeros, as `groupby().size()` does. Any
        other would have written them, so there a missing row becomes a blank.
        """
        is_past, zones = self.times <= self.labels.last_time, np.array(self.labels.zones, object)
        moments, rows = np.unique(self.times[is_past], return_inverse=True)
        codes, values = self.codes[is_past], self.values[is_past]
        is_missing, least = np.ones((len(moments), len(zones)), bool), np.full(len(zones), np.inf)
        is_missing[rows, codes] = False
        np.fmin.at(least, codes, values)
        for is_meant, reading in ((least == 1, _AS_ZEROS), (least != 1, _AS_UNKNOWN)):
            if (missing := is_missing.sum(axis=0) * is_meant).any():
                log.warning(
                    "Some series lack rows that others have, %s in all: %s. %s",
                    *(f"{missing.sum():,}", list_columns(list(zones[missing > 0])), reading),
                )
        blanks = np.nonzero(is_missing & (least != 1))
        rows, codes = np.append(rows, blanks[0]), np.append(codes, blanks[1])
        values = np.append(values, np.full(len(blanks[0]), np.nan))
        return hold_arrays(self._name_columns(moments[rows], codes, values))

    def tabulate_others(self) -> Table:
        """All its rows, with its further columns."""
        others = {n: a for n, a in self.table.read_all().items() if n in self.table.left_out}
        return hold_arrays(others | self._name_columns(self.times, self.codes, self.values))

    def _name_columns(
        self, times: np.ndarray, codes: np.ndarray, values: np.ndarray
    ) -> dict[str, pa.Array]:
        zones = pa.array(self.labels.zones, pa.string()).take(codes)
        return {TIME: pa.array(times), ID: zones, VALUE: pa.array(values, from_pandas=True)}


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
    times = read_wall_times(table, (table.require_role(roles.SERIES_TIME, TIME),), timezone)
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
    labels = SeriesLabels(
        zones=zones,
        packed_ids=None if ids is None else pack_ids(ids),
        unit=stamp.unit,
        timezone=stamp.tz,
        clock=clock,
        step_seconds=int(np.diff(np.unique(times.view(np.int64))).min(initial=DAY_SECONDS)),
        last_time=np.array(times[~np.isnan(values)].max()),
    )
    return Panel(table, labels, codes, times, values)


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
