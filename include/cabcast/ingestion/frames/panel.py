"""Series in the long form of mlforecast and Prophet: `unique_id`, `ds` and `y`."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.errors import CabcastError
from cabcast.core.names import fold_name
from cabcast.core.zone_ids import CITYWIDE
from cabcast.sources.zones.codes import name_zone
from cabcast.tables import ReadOptions, Table, read_table, roles
from cabcast.tables.arrow import open_bytes
from cabcast.tables.date_and_clock import read_wall_times
from cabcast.tables.table import as_pandas, convert_frame, hold_arrays
from cabcast.tables.text import TOTALS, list_columns

log = logging.getLogger(__name__)

ID, TIME, VALUE = "unique_id", "ds", "y"
_AS_ZEROS = "No y is 0, so those rows count as 0. Give any that are unknown a blank y."
_AS_UNKNOWN = "Those rows count as unknown. Give any that had no demand a y of 0."


@dataclass(frozen=True)
class SeriesLabels:
    """How a frame called its series and times, so that its forecasts come back the same way."""

    zones: tuple[str, ...]
    packed_ids: bytes | None  # those of `zones`; None for a lone series
    unit: str  # of the caller's `ds`
    timezone: str | None  # of the caller's `ds`
    clock: str | None  # on which its days and hours are counted
    step_seconds: int
    last_time: np.ndarray  # datetime64[s], of its last value

    @property
    def ids(self) -> pd.Index | None:
        if self.packed_ids is None:
            return None
        table = pa.ipc.open_stream(open_bytes(self.packed_ids)).read_all()
        ids = table.to_pandas()[ID]
        return pd.Index(ids.astype(object) if b"is_object" in table.schema.metadata else ids)

    def find_zones(self, ids: Iterable[object]) -> list[str]:
        own = self.ids
        zones = {} if own is None else dict(zip(own, self.zones, strict=True))
        return [zones.get(each, str(each)) for each in ids]

    def name_zones(self, table: object) -> object:
        """A table of areas may call the series by their ids too."""
        if isinstance(areas := as_pandas(table), pd.DataFrame) and ID in areas:
            return areas.drop(columns=ID).assign(zone=self.find_zones(areas[ID]))
        return table

    def relabel(self, table: pd.DataFrame) -> pd.DataFrame:
        """A forecast's table with `unique_id` and `ds` as they came, one series after another."""
        time, ids = "time" if "time" in table else "date", self.ids
        stamps = table[time].dt.as_unit(self.unit)
        if self.clock:
            is_first = np.ones(len(stamps), bool)  # of an hour that the clock repeats
            stamps = stamps.dt.tz_localize(self.clock, is_first, "shift_forward")
            stamps = stamps.dt.tz_convert(self.timezone)
        order, labels = pd.factorize(table["zone"])
        places = pd.Index(self.zones).get_indexer(labels.astype(str))
        table = table.drop(columns=[time, "zone", "name"])
        table.insert(0, TIME, stamps)
        if ids is not None:
            own = labels if (places < 0).any() else ids.take(places)  # Areas have their own.
            table.insert(0, ID, pd.Series(own.take(order), table.index, own.dtype))
        return table.iloc[order.argsort(kind="stable")].reset_index(drop=True)


def is_panel(frame: pd.DataFrame, options: ReadOptions) -> bool:
    if TIME not in frame or options.time or options.zone or options.kind:
        return False
    return ID in frame or (VALUE in frame and not roles.ZONE.match(list(map(str, frame))))


def read_panel(
    frame: pd.DataFrame, options: ReadOptions, timezone: str | None
) -> tuple[SeriesLabels, Table, Table]:
    """Its labels, its past as a count table, and all its rows with their further columns."""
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
        packed_ids=None if ids is None else _pack_ids(ids),
        unit=stamp.unit,
        timezone=stamp.tz,
        clock=clock,
        step_seconds=int(np.diff(np.unique(times.view(np.int64))).min(initial=DAY_SECONDS)),
        last_time=np.array(times[~np.isnan(values)].max()),
    )
    is_past = times <= labels.last_time
    counts = _fill_missing(zones, times[is_past], codes[is_past], values[is_past])
    others = {name: cells for name, cells in table.read_all().items() if name in table.left_out}
    return labels, hold_arrays(counts), hold_arrays(others | _tabulate(zones, times, codes, values))


def _fill_missing(
    zones: tuple[str, ...], times: np.ndarray, codes: np.ndarray, values: np.ndarray
) -> dict[str, pa.Array]:
    """For a count table, in which a missing row is a zero and a blank is unknown.

    A series whose least value is 1 has left out its zeros, as `groupby().size()` does. Any other
    would have written them, so there a missing row becomes a blank.
    """
    moments, rows = np.unique(times, return_inverse=True)
    is_missing, least = np.ones((len(moments), len(zones)), bool), np.full(len(zones), np.inf)
    is_missing[rows, codes] = False
    np.fmin.at(least, codes, values)
    for is_meant, reading in ((least == 1, _AS_ZEROS), (least != 1, _AS_UNKNOWN)):
        if (missing := is_missing.sum(axis=0) * is_meant).any():
            names = list_columns([zones[code] for code in np.flatnonzero(missing)])
            message = "Some series lack rows that others have, %s in all: %s. %s"
            log.warning(message, f"{missing.sum():,}", names, reading)
    blanks = np.nonzero(is_missing & (least != 1))
    rows, codes = np.append(rows, blanks[0]), np.append(codes, blanks[1])
    return _tabulate(
        zones, moments[rows], codes, np.append(values, np.full(len(blanks[0]), np.nan))
    )


def _tabulate(
    zones: tuple[str, ...], times: np.ndarray, codes: np.ndarray, values: np.ndarray
) -> dict[str, pa.Array]:
    ids = pa.array(zones, pa.string()).take(codes)
    return {TIME: pa.array(times), ID: ids, VALUE: pa.array(values, from_pandas=True)}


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
    uses = Counter(map(fold_name, zones))
    return tuple(
        zone if zone and uses[fold_name(zone)] == 1 else f"{text.strip()} #{place}".strip()
        for place, (text, zone) in enumerate(zip(ids, zones, strict=True))
    )


def _pack_ids(ids: pd.Index) -> bytes:
    """With their dtype. Ids of several types become text."""
    try:
        table = pa.Table.from_pandas(ids.to_frame(False, ID))
    except pa.ArrowException:
        table = pa.Table.from_pandas(ids.astype(str).to_frame(False, ID))
    if ids.dtype == object:
        table = table.replace_schema_metadata(table.schema.metadata | {b"is_object": b""})
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as stream:
        stream.write_table(table)
    return sink.getvalue().to_pybytes()
