"""What is settled about a source before it is split, so that every task reads it alike."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cabcast.core.clock import FOREVER, span_month
from cabcast.core.errors import CabcastError
from cabcast.filesystem import Location
from cabcast.ingestion.merge.file_plan import (
    FilePlan,
    check_hours,
    estimate_text_rows,
    holds_dates,
    plan_file,
    read_first_rows,
    read_sample,
)
from cabcast.sources.trips.tlc import TLC_SERVICES, TLC_TIMEZONE, tell_month, tell_service
from cabcast.store.catalog import Original
from cabcast.store.journal import join_fingerprints
from cabcast.tables.batches import read_batches
from cabcast.tables.date_order import DateClues, read_date, settle_order
from cabcast.tables.layout import Layout, find_layout
from cabcast.tables.opening import PARQUET
from cabcast.tables.options import (
    DATE_ORDERS,
    LOCAL_CLOCK,
    UTC_CLOCK,
    ReadOptions,
)
from cabcast.tables.roles import is_in_utc
from cabcast.tables.times import UNREADABLE, Times, parse_times, require_timezone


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
    originals: tuple[Original, ...] = ()  # of its files, as the store will record them
    folds_ids: bool = False  # whether the service has ids that were hashed in lower case
    uses_kernel: bool = False
    now: int = FOREVER  # on the city's clock
    cells: int | None = None  # the H3 resolution of its coordinates, in place of shapes
    shapes_url: str | None = None
    date_columns: tuple[str, ...] = ()  # with dates alone, which no clock moves

    @property
    def stored_name(self) -> str:
        """A TLC month is one source in any format and folder; any other is known by its path."""
        service = tell_service(posixpath.basename(self.name), ())
        return f"{service}_tripdata_{self.month}" if self.month else self.name

    @property
    def load_id(self) -> str:
        """It tells one edition of a TLC month from another."""
        return join_fingerprints(self.originals)[:16]

    @property
    def window(self) -> tuple[int, int]:
        """The seconds in which a row can count. A month keeps only sums, so it has no bookings."""
        if not self.month:
            return UNREADABLE + 1, -UNREADABLE - 1
        start, stop = span_month(self.month)
        return start, min(stop, self.now + 1)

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

    def to_local_clock(self, times: Times, column: str) -> np.ndarray:
        if self.options.clock == LOCAL_CLOCK or column in self.date_columns:
            return times.seconds
        if self.options.clock == UTC_CLOCK or is_in_utc(column):
            times = times.in_utc()
        if times.is_zoned is None or not times.is_zoned.any():
            return times.seconds
        return times.move_to(require_timezone(self.timezone, self.name))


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
    plans = tuple(plan_file(layout, options) for layout in layouts)
    if len({plan.roles.count is None for plan in plans}) > 1:
        raise CabcastError(f"{name} mixes trips and count tables. Put them in separate folders.")
    file_name = posixpath.basename(name.rstrip("/"))
    services = {service or tell_service(file_name, plan.layout.columns) for plan in plans}
    if len(services) > 1:
        raise CabcastError(
            f"{name} mixes the services {' and '.join(sorted(services))}. Give each folder in it."
        )
    service = services.pop()
    # Orders change state later, so a fleet's month of them must keep its rows, as a log does.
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


def _list_date_columns(file: FilePlan, options: ReadOptions) -> tuple[str, ...]:
    """A log's UTC columns that hold only dates. For a count table, the reduce decides."""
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
