"""From a DataFrame, and what the user says of it, to a dataset."""

import logging
import zoneinfo
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cabcast.core.clock import DAY_SECONDS, HOUR_SECONDS, INTRADAY_SECONDS, SLOT_SECONDS, span_month
from cabcast.core.conditions import Holidays
from cabcast.core.counts import BLANK, Counts
from cabcast.core.errors import CabcastError
from cabcast.core.fine_demand import FineDemand
from cabcast.core.history import Event, History
from cabcast.core.trips import PICKUPS
from cabcast.core.zone_ids import ZoneLookup
from cabcast.engine import LocalEngine
from cabcast.filesystem.scratch import scratch_folder
from cabcast.ingestion.discovery import save_frame
from cabcast.ingestion.frames.panel import SeriesLabels, is_panel, read_panel
from cabcast.ingestion.merge.count_tables import count_in_memory
from cabcast.ingestion.merge.plan import describe_layouts
from cabcast.ingestion.merge.tally import NO_COUNT
from cabcast.ingestion.receipt import describe_tally
from cabcast.ingestion.side_content import read_covariates_beside, read_weather_beside
from cabcast.ingestion.staged_load import StagedLoad, stage_load
from cabcast.sources.covariates import overlay_covariates
from cabcast.sources.events import read_events
from cabcast.sources.holidays import list_holidays, name_region
from cabcast.sources.kinds import Kind, identify
from cabcast.sources.trips.wide import is_wide, melt
from cabcast.sources.weather.reading import is_weather
from cabcast.store import Store, spans
from cabcast.store.catalog import City, Feed, Service
from cabcast.store.city import choose_city, name_timezone, set_city
from cabcast.store.coverage import add_closed_holidays, find_outages, update_coverage
from cabcast.store.dataset import Dataset, read_dataset
from cabcast.store.demand import Grid, fill_grid, is_stored_by
from cabcast.store.history import (
    blank_unusable,
    check_size,
    join_history,
    read_fine_demand,
    read_history,
)
from cabcast.store.side_sources import SideContent, put_side_source
from cabcast.store.side_tables import pack_events
from cabcast.store.snapshot import Snapshot
from cabcast.tables import ReadOptions, Table, read_table
from cabcast.tables.table import FRAME_NAME, as_pandas, hold_arrays
from cabcast.tables.text import list_columns

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FrameOptions:
    """What would have been told to `configure` and `ingest`."""

    options: ReadOptions = field(default_factory=ReadOptions)
    timezone: str | None = None
    region: str | None = None
    events: tuple[Event, ...] = ()
    service: str | None = None
    measure: str = PICKUPS


@dataclass(frozen=True)
class FrameData:
    data: Dataset
    pickups: History  # which a model is trained on, whatever the measure
    labels: SeriesLabels | None = None  # of a frame of `ds` and `y`
    columns: dict[str, str] = field(default_factory=dict)  # its own names for a forecast's


def describe_frame(
    options: ReadOptions | None,
    timezone: object = None,
    holidays: Any = None,
    service: str | None = None,
    measure: str = PICKUPS,
) -> FrameOptions:
    """`holidays` is a region, or a table of events."""
    zone = name_timezone(str(timezone)) if timezone else None
    told = FrameOptions(options or ReadOptions(), zone, None, (), service, measure)
    if holidays is None or isinstance(holidays, str):
        return replace(told, region=name_region(holidays) if holidays else None)
    table = read_table(holidays)
    events = tuple(read_events(table, timezone=zone))
    if table.left_out:
        log.warning("Left out of the holidays: %s.", list_columns(table.left_out))
    return replace(told, events=events)


def read_frame(given: Any, told: FrameOptions) -> FrameData:
    frame = _to_columns(given)
    if is_panel(frame, told.options):
        labels, counts, whole = read_panel(frame, told.options, told.timezone)
        if not told.timezone and labels.clock and labels.clock in zoneinfo.available_timezones():
            told = replace(told, timezone=labels.clock)
        found = _read_counts(counts, whole, told)
        if lost := sorted(set(labels.zones).difference(found.pickups.zones)):
            log.warning(
                "These series have no values, or are the sum of the others (which `total=True` "
                "gives), and are left out: %s.",
                list_columns(lost),
            )
        return replace(found, labels=labels, columns={})
    table = read_table(frame, told.options)
    kind = identify(table, told.options)
    if kind is Kind.TRIPS:
        return _read_log(frame, told)
    if kind is not Kind.COUNTS:
        raise CabcastError(
            f"The DataFrame holds {kind.value}, and no demand. Give one of trips, of counts, or of "
            "unique_id, ds and y."
        )
    if is_wide(table) and not is_weather(table.columns):
        options = replace(told.options, time=None, zone=None, value="pickups", columns={})
        table = hold_arrays(melt(table), options)
    return _read_counts(table, table, told)


def _to_columns(given: Any) -> pd.DataFrame:
    """As a pandas frame, with any named or dated index among its columns."""
    frame = as_pandas(given)
    frame = frame.to_frame("y") if isinstance(frame, pd.Series) else frame
    if not isinstance(frame, pd.DataFrame):
        raise CabcastError(f"Give a store or a DataFrame, not a {type(given).__name__}.")
    if frame.empty:
        raise CabcastError("The DataFrame has no rows.")
    is_dated = isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex)
    if is_dated and "y" in frame and "ds" not in frame:
        frame = frame.rename_axis("ds")
    if levels := [name for name in frame.index.names if name and name not in frame]:
        frame = frame.reset_index(levels)
    return frame


def _read_counts(table: Table, whole: Table, told: FrameOptions) -> FrameData:
    """`whole` has the further columns and the future rows, which `table` may lack."""
    if told.measure != PICKUPS:
        raise CabcastError(f"The DataFrame holds counts, and no {told.measure}. Give its trips.")
    plan = describe_layouts([table.layout], table.name, table.options, told.service, told.timezone)
    city = choose_city(City(told.timezone, told.region), [plan.service])
    plan = replace(plan, now=spans.to_seconds(city.now()))
    counted, cells = count_in_memory(plan)
    staged = stage_load(counted, plan, answer=None, number=1, known_zones=(), cells=cells)
    _warn_of_rows(staged.load.rows_read, staged.load.set_aside)
    holidays = list_holidays(city.holidays) if city.holidays else Holidays()
    find_zone = ZoneLookup(staged.zones, {}).find
    events = tuple(replace(each, zone=each.zone and find_zone(each.zone)) for each in told.events)
    history, fine = _lay_out_history(staged, holidays, events)

    roles, weather = plan.files[0].roles, read_weather_beside(table, plan, city.timezone)
    covariates = read_covariates_beside(whole, plan, weather, is_chosen=True)
    if covariates:
        layers = overlay_covariates((), covariates.covariates, ZoneLookup(history.zones, {}))
        history = replace(history, covariates=layers)
    history = replace(history, weather=weather.weather) if weather else history
    sides = filter(None, (weather, covariates))
    used = {*roles.taken.values(), *(name for side in sides for name in side.columns.values())}
    if unused := [name for name in whole.columns if name not in used and whole.is_named(name)]:
        log.warning(
            "These columns are left out, since a covariate is a number, or yes and no, that "
            "changes over time: %s.",
            list_columns(unused),
        )
    columns = dict.fromkeys(("date", "time"), roles.time) | {"zone": roles.zone or "zone"}
    return FrameData(Dataset(history, city.timezone, fine=fine), history, columns=columns)


def _lay_out_history(
    staged: StagedLoad, holidays: Holidays, events: tuple[Event, ...]
) -> tuple[History, FineDemand | None]:
    """As a store would give it if it held nothing else, with any steps of an hour or less."""
    cells, known_until = staged.settle_cells(())
    cells = cells.select(cells.times < known_until)
    counts = cells.select(cells.pickups != BLANK).drop_unused_zones()
    if not counts:
        raise CabcastError(f"{staged.plan.name} has no count that is not in the future.")
    blanks, step = [cells.select(cells.pickups == BLANK)], staged.load.step_seconds
    seen = spans.until(staged.load.spans, known_until)
    days = spans.round_to_days(seen)
    entry = Service(
        feeds=[Feed(1, "frame", "counts", seen=seen)],
        exported=[(days[0][0], days[-1][1])],
        steps={step: days},
    )
    totals = counts.sum_zones(SLOT_SECONDS)

    def select_month(month: str) -> Counts:
        return totals.select(spans.contain([span_month(month)], totals.times))

    update_coverage(entry, days, counts, select_month)
    covered = add_closed_holidays(entry, holidays)

    def lay_out(seconds: int) -> Grid:
        times = np.arange(covered[0][0], covered[-1][1], seconds)
        check_size(staged.plan.service, len(times), len(counts.zones), seconds)
        grid = fill_grid(counts, blanks, times, seconds, covered, entry.unseen)
        blank_unusable(grid, seconds, events, staged.plan.timezone)
        return grid if seconds == DAY_SECONDS else replace(grid, pickups=grid.pickups.astype("f4"))

    steps = [seconds for seconds in INTRADAY_SECONDS if seconds % step == 0]
    by_hour = lay_out(HOUR_SECONDS) if steps else None
    by_day = lay_out(DAY_SECONDS)
    unseen = [*entry.unseen, *find_outages(by_day, entry.unseen, holidays, events)]
    whole = join_history(staged.plan.service, by_day, by_hour, unseen)
    whole = replace(whole, holidays=holidays, events=events)
    if not by_hour:
        return whole, None
    finest = lay_out(steps[0])
    fine = FineDemand(whole.days[0].item(), steps[0], finest.pickups)
    return whole, fine.until(fine.find_step(np.datetime64(seen[-1][1], "s")))


def _read_log(frame: pd.DataFrame, told: FrameOptions) -> FrameData:
    """Through a temporary store, since the queries that judge ids and bookings need one."""
    from cabcast.ingestion.ingest import ingest_sources  # Counts need not wait for DuckDB.

    with scratch_folder() as folder:
        store = Store(folder)
        with store.writing() as change:
            set_city(change, City(told.timezone, told.region))
            if told.events:
                events = SideContent("events", len(told.events), pack_events(told.events))
                put_side_source(change, "holidays", events, (), "", replace=False)
        source = save_frame(frame, folder, FRAME_NAME)
        [receipt] = ingest_sources(store, [source], LocalEngine(), told.service, told.options)
        _warn_of_rows(receipt.rows_read, receipt.set_aside)
        data, pickups = store.read(partial(_read_stored, store.choose_service(), told.measure))
    return FrameData(data, pickups, columns={"zone": receipt.columns.get("zone", "zone")})


def _read_stored(service: str, measure: str, snapshot: Snapshot) -> tuple[Dataset, History]:
    data = read_dataset(snapshot, service, True, measure, spans.to_datetime(0).date())
    entry, pickups = snapshot.catalog.services[service], data.history
    if measure != PICKUPS:
        pickups = read_history(snapshot, service, hourly=False)
    if steps := [step for step in INTRADAY_SECONDS if is_stored_by(entry, step)]:
        fine = read_fine_demand(snapshot, service, steps[0], pickups.days[0], measure)
        data = replace(data, fine=fine)
    return data, pickups


def _warn_of_rows(rows_read: int, set_aside: dict[str, int]) -> None:
    if set(set_aside) - {NO_COUNT}:
        log.warning("The DataFrame's rows: %s", describe_tally(rows_read, set_aside))
