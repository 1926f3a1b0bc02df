"""What is settled about a source before it is split, so that every task reads it alike."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabcast.core.clock import DAY_SECONDS, FOREVER
from cabcast.core.errors import CabcastError
from cabcast.filesystem import Location
from cabcast.ingestion.merge.samples import (
    check_hours,
    estimate_text_rows,
    guess_decimal,
    holds_clocks,
    holds_statuses,
    read_sample,
)
from cabcast.sources.trips.columns import TripColumns, find_trip_columns
from cabcast.sources.trips.tlc import TLC_SERVICES, TLC_TIMEZONE, tell_month, tell_service
from cabcast.tables.arrow import to_numpy
from cabcast.tables.batches import read_batches
from cabcast.tables.date_order import DateClues, settle_order
from cabcast.tables.layout import Layout, find_layout
from cabcast.tables.opening import PARQUET
from cabcast.tables.options import DATE_ORDERS, POINT, ReadOptions
from cabcast.tables.spellings import read_date
from cabcast.tables.text import fold
from cabcast.tables.times import UNREADABLE, parse_times


@dataclass(frozen=True)
class FilePlan:
    layout: Layout
    roles: TripColumns
    decimal: str = POINT  # in its totals and durations
    is_dropoff_a_clock: bool = False  # a time of day, with no date

    @property
    def types(self) -> dict[str, pa.DataType]:
        """What its columns most likely hold. The rules read each type as they read its text."""
        roles = self.roles
        amounts = (roles.total, roles.seconds, roles.minutes) if self.decimal == POINT else ()
        likely = {
            pa.float64(): amounts,
            pa.int64(): (roles.zone, roles.dropoff_zone, roles.count, roles.id, roles.vehicle),
            pa.timestamp("s"): (roles.time, roles.dropoff_time, roles.booked, roles.wanted),
        }
        return {column: kind for kind, columns in likely.items() for column in columns if column}


@dataclass(frozen=True)
class SourcePlan:
    name: str
    files: tuple[FilePlan, ...]
    service: str
    month: str | None  # "2021-01", if it is named as TLC names a month. It keeps only its sums.
    timezone: str | None
    options: ReadOptions
    date_order: str | None
    text_rows: int = 0  # roughly, in its files other than Parquet
    load_id: str = ""  # tells one edition of a TLC month from another
    folds_ids: bool = False  # whether the service has ids that were hashed in lower case
    uses_kernel: bool = False
    now: int = FOREVER  # on the city's clock

    @property
    def stored_name(self) -> str:
        """A TLC month is one source in any format and folder; any other is known by its path."""
        service = tell_service(posixpath.basename(self.name), ())
        return f"{service}_tripdata_{self.month}" if self.month else self.name

    @property
    def is_tlc(self) -> bool:
        return self.service in TLC_SERVICES

    @property
    def is_count_table(self) -> bool:
        return self.files[0].roles.count is not None

    @property
    def needs_shapes(self) -> bool:
        return any(file.roles.longitude and not file.roles.zone for file in self.files)

    def choose_places(self, has_shapes: bool) -> Self:
        files = (replace(file, roles=file.roles.choose_places(has_shapes)) for file in self.files)
        return replace(self, files=tuple(files))


def describe_source(
    files: Sequence[Location],
    name: str,
    options: ReadOptions,
    service: str | None,
    timezone: str | None,
) -> SourcePlan:
    """Plan one file, or a folder's part files. `name` is the path that the user knows it by."""
    files = [file for file in files if len(files) == 1 or file.size()]  # Spark leaves empty parts
    if not files:
        raise CabcastError(f"{name} holds only empty files. Export it again.")
    layouts = [
        find_layout(file, posixpath.join(name, file.name) if files[1:] else name, options)
        for file in files
    ]
    return describe_layouts(layouts, name, options, service, timezone)


def describe_layouts(
    layouts: Sequence[Layout],
    name: str,
    options: ReadOptions,
    service: str | None,
    timezone: str | None,
) -> SourcePlan:
    plans = tuple(_plan_file(layout, options) for layout in layouts)
    if len({plan.roles.count is None for plan in plans}) > 1:
        raise CabcastError(f"{name} mixes trips and count tables. Put them in separate folders.")
    file_name = posixpath.basename(name.rstrip("/"))
    service = service or tell_service(file_name, plans[0].layout.columns)
    # Orders pass from state to state, so a fleet's month of them is a log like any other.
    is_orders = plans[0].roles.has_states and service not in TLC_SERVICES
    month = None if plans[0].roles.count or is_orders else tell_month(file_name)
    timezone = timezone or (TLC_TIMEZONE if service in TLC_SERVICES else None)
    if not options.clock:
        check_hours(plans[0].layout, plans[0].roles.time, timezone)
    if month:
        plans = tuple(replace(plan, roles=plan.roles.keep_sums()) for plan in plans)
    return SourcePlan(
        name=name,
        files=plans,
        service=service,
        month=month,
        timezone=timezone,
        options=options,
        date_order=_find_date_order(plans, options.date_order, month, name),
        text_rows=sum(estimate_text_rows(plan.layout) for plan in plans),
    )


def _plan_file(layout: Layout, options: ReadOptions) -> FilePlan:
    roles = find_trip_columns(layout.columns, options, layout.name)
    roles = _check_clock(layout, roles) if roles.clock else roles
    if roles.status and fold(roles.status) == "state" and "status" not in options.columns:
        roles = roles if holds_statuses(layout, roles.status) else replace(roles, status=None)
    amounts = [column for column in (roles.total, roles.minutes) if column]
    sample = read_sample(layout, [*amounts, *filter(None, [roles.dropoff_time])])
    is_clock = roles.dropoff_time in sample and holds_clocks(sample[roles.dropoff_time])
    numbers = [sample[column] for column in amounts if column in sample]
    decimal = options.decimal or (guess_decimal(numbers, layout.separator) if numbers else POINT)
    return FilePlan(layout, roles, decimal, is_clock)


def _check_clock(layout: Layout, roles: TripColumns) -> TripColumns:
    """Of a date column and a time column, keeps only one if that one holds both."""
    assert roles.clock
    for batch in read_batches(layout, [roles.time, roles.clock]):
        dates, clocks = batch.columns
        if np.any(parse_times(clocks, DATE_ORDERS[0]).seconds != UNREADABLE):
            return replace(roles, time=roles.clock, clock=None)
        seconds = parse_times(dates, DATE_ORDERS[0]).seconds
        if np.any(seconds[seconds != UNREADABLE] % DAY_SECONDS):
            return replace(roles, clock=None)
        if to_numpy(pc.is_valid(clocks)).any():
            return roles
    return replace(roles, clock=None)


def _find_date_order(
    files: Sequence[FilePlan], given: str | None, month: str | None, name: str
) -> str | None:
    """Reads only as far as the first date that settles it. The maps check the rest."""
    if given:
        return given
    clues = DateClues()
    for found in _gather_clues(files):
        clues += found
        if clues.votes or not clues.needs_order:
            break
    if month and clues.doubtful and not clues.votes:
        days = np.array([read_date(clues.doubtful, order) for order in DATE_ORDERS], "M8[D]")
        for fitting in np.flatnonzero(days.astype("M8[M]") == np.datetime64(month)):
            return DATE_ORDERS[fitting]
    return settle_order(clues, None, name)


def _gather_clues(files: Sequence[FilePlan]) -> Iterator[DateClues]:
    for file in files:
        if file.layout.format == PARQUET and not read_sample(file.layout, [file.roles.time]):
            continue  # Its times are not text.
        for batch in read_batches(file.layout, [file.roles.time]):
            if len(batch.columns[0]):
                yield parse_times(batch.columns[0], None).clues
