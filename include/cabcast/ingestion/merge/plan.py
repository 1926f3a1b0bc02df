"""What is settled about a source before it is split, so that every task reads it alike."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from cabcast.core.clock import DAY_SECONDS, FOREVER
from cabcast.core.errors import CabcastError
from cabcast.filesystem import Location
from cabcast.ingestion.merge.samples import (
    ask_for_clock,
    check_hours,
    estimate_text_rows,
    guess_decimal,
    holds_clocks,
    holds_dates,
    holds_routes,
    holds_statuses,
    read_first_rows,
    read_sample,
)
from cabcast.sources.trips.columns import TripColumns, find_trip_columns
from cabcast.sources.trips.tlc import TLC_SERVICES, TLC_TIMEZONE, tell_month, tell_service
from cabcast.tables.batches import read_batches
from cabcast.tables.date_order import DateClues, read_date, settle_order
from cabcast.tables.layout import Layout, find_layout
from cabcast.tables.opening import PARQUET
from cabcast.tables.options import DATE_ORDERS, NO_COLUMN, POINT, UTC_CLOCK, ReadOptions
from cabcast.tables.roles import is_in_utc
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
    cells: int | None = None  # the H3 resolution of its coordinates, in place of shapes
    date_columns: tuple[str, ...] = ()  # with dates alone, which no clock moves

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
        return not self.cells and any(f.roles.has_points and not f.roles.zone for f in self.files)

    def choose_places(self, by_points: bool) -> Self:
        files = (replace(file, roles=file.roles.choose_places(by_points)) for file in self.files)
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
    layouts = [find_layout(file, file.title if files[1:] else name, options) for file in files]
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
    services = {service or tell_service(file_name, plan.layout.columns) for plan in plans}
    if len(services) > 1:
        raise CabcastError(
            f"{name} mixes the services {' and '.join(sorted(services))}. Give each folder in it."
        )
    service = services.pop()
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
        date_columns=_list_date_columns(plans[0], options),
    )


def _find_columns(layout: Layout, options: ReadOptions) -> TripColumns:
    """Only its values show whether a `route`, or a `location`, holds points."""
    roles = find_trip_columns(layout.columns, options, layout.name)
    is_vague = roles.zone and fold(roles.zone).endswith("location") and not options.zone
    column = roles.route or (roles.zone if is_vague and not roles.count else None)
    if not column or "route" in options.columns:
        return roles
    if holds_routes(layout, column) == bool(roles.route):
        return roles
    named = {**options.columns, "route": NO_COLUMN if roles.route else column}
    return find_trip_columns(layout.columns, replace(options, columns=named), layout.name)


def _plan_file(layout: Layout, options: ReadOptions) -> FilePlan:
    roles = _find_columns(layout, options)
    roles = _check_clock(layout, roles) if roles.clock else roles
    if roles.status and fold(roles.status) == "state" and "status" not in options.columns:
        roles = roles if holds_statuses(layout, roles.status) else replace(roles, status=None)
    amounts = [column for column in (roles.total, roles.minutes) if column]
    times = (roles.time, roles.dropoff_time, roles.booked, roles.wanted)
    sample = read_sample(layout, [*amounts, *filter(None, times)])
    clocks = {column for column in times[1:] if column in sample and holds_clocks(sample[column])}
    roles = replace(
        roles,
        booked_date=roles.booked_date if roles.booked in clocks else None,
        wanted_date=roles.wanted_date if roles.wanted in clocks else None,
    )
    may_lack_clock = not (roles.clock or "clock" in options.columns)
    if may_lack_clock and roles.time in sample and holds_dates(sample[roles.time]):
        ask_for_clock(layout, roles)
    numbers = [sample[column] for column in amounts if column in sample]
    decimal = options.decimal or (guess_decimal(numbers, layout.separator) if numbers else POINT)
    return FilePlan(layout, roles, decimal, roles.dropoff_time in clocks)


def _check_clock(layout: Layout, roles: TripColumns) -> TripColumns:
    """Of a date column and a time column, keeps only one if that one holds both."""
    assert roles.clock
    for batch in read_batches(layout, [roles.time, roles.clock]):
        dates, clocks = batch.columns
        filled = len(clocks) - clocks.null_count
        dated = (np.sum(parse_times(clocks, order).seconds != UNREADABLE) for order in DATE_ORDERS)
        if any(2 * rows > filled for rows in dated):
            return replace(roles, time=roles.clock, clock=None)
        seconds = parse_times(dates, DATE_ORDERS[0]).seconds
        if np.any(seconds[seconds != UNREADABLE] % DAY_SECONDS):
            return replace(roles, clock=None)
        if filled:
            return roles
    return replace(roles, clock=None)


def _list_date_columns(file: FilePlan, options: ReadOptions) -> tuple[str, ...]:
    """Of a log's times that are said to be in UTC. A count table is judged whole."""
    roles = file.roles
    times = filter(None, (roles.time, roles.dropoff_time, roles.booked, roles.wanted))
    in_utc = [name for name in times if options.clock == UTC_CLOCK or is_in_utc(name)]
    sample = read_first_rows(file.layout, in_utc) if in_utc and not roles.count else {}
    return tuple(name for name, cells in sample.items() if holds_dates(cells))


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
