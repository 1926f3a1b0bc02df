"""Loads a DataFrame into a store of its own, as `configure` and `ingest` would."""

import logging
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cabcast.api.city import configure
from cabcast.api.forecasting import ScratchStore, as_list
from cabcast.api.frames.covariates import FrameCovariates, gather_covariates
from cabcast.api.frames.panel import ID, Panel, is_panel, read_panel, read_wall_times
from cabcast.api.sources import ingest
from cabcast.api.wording import rewording
from cabcast.core.errors import CabcastError
from cabcast.filesystem import Location
from cabcast.ingestion.merge.tally import NO_COUNT
from cabcast.ingestion.receipt import describe_tally
from cabcast.store import Store
from cabcast.store.city import name_timezone
from cabcast.store.demand import list_zones
from cabcast.tables import ReadOptions, read_table
from cabcast.tables.table import as_pandas
from cabcast.tables.text import list_columns

log = logging.getLogger(__name__)

# What a message says of the store, and what that is to someone who gave only a frame.
_OF_THE_STORE = {
    r"\nNothing was stored\.": "",
    r"DataFrame [0-9a-f]{8}\b": "The DataFrame",
    r"`cabcast configure (--(?:timezone|holidays)[^`]*)`": r"\1",
    r"the store has no time zone": "there is no time zone",
}


@dataclass(frozen=True)
class LoadedFrame:
    """`panel` is None for a table that is not of `ds` and `y`."""

    store: ScratchStore
    panel: Panel | None
    covariates: FrameCovariates


def is_frame(given: object) -> bool:
    """Whatever names no store is meant as one."""
    return not isinstance(given, Store | str | os.PathLike | Location | None)


@contextmanager
def open_frame(frame: Any, given: dict[str, Any]) -> Iterator[LoadedFrame]:
    """Takes out of `given` what describes the frame, and leaves there what a store understands."""
    frame, options = _to_columns(frame), given.pop("options", None) or ReadOptions()
    timezone, holidays = given.pop("timezone", None), given.pop("holidays", None)
    timezone = name_timezone(str(timezone)) if timezone else None
    # Its names of columns are the frame's, not those of a scenario or a table of areas.
    given["options"] = ReadOptions(
        date_order=options.date_order, decimal=options.decimal, units=options.units
    )
    with tempfile.TemporaryDirectory(prefix="cabcast-") as folder, rewording(_reword_for_frames):
        store = ScratchStore(folder)
        panel = read_panel(frame, options, timezone) if is_panel(frame, options) else None
        region = holidays if isinstance(holidays, str) else None
        configure(
            store, timezone=timezone or (panel.city_timezone if panel else None), holidays=region
        )
        if panel:
            covariates = _load_panel(store, panel, given.get("service"))
            _name_series_as_zones(given, panel)
        else:
            covariates = _load_table(store, frame, options, given.get("service"))
        for table in covariates.tabulate():
            ingest(store, table, options=ReadOptions(kind="covariates"), engine="local")
        if holidays is not None and region is None:
            _load_events(store, holidays)
        yield LoadedFrame(store, panel, covariates)


def _to_columns(given: Any) -> pd.DataFrame:
    """A pandas frame that has in columns all that it says, its index included."""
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


def _load_panel(store: ScratchStore, panel: Panel, service: str | None) -> FrameCovariates:
    ingest(store, panel.tabulate_counts(), service=service, engine="local")
    stored = store.read(lambda snapshot: list_zones(snapshot, store.choose_service()))
    if lost := sorted(set(panel.zones).difference(stored)):
        log.warning(
            "These series have no values, or are the sum of the others (which `total=True` gives), "
            "and are left out: %s.",
            list_columns(lost),
        )
    zones = np.array(panel.zones, object)[panel.codes]
    return gather_covariates(panel.table, panel.table.left_out, panel.times, zones)


def _load_table(
    store: ScratchStore, frame: pd.DataFrame, options: ReadOptions, service: str | None
) -> FrameCovariates:
    receipts = ingest(store, frame, service=service, options=options, engine="local")
    receipt = next((each for each in receipts if each.service), None)
    if receipt is None:
        raise CabcastError(
            f"The DataFrame holds {receipts[0].kind}, and no demand. Give one of trips, of counts, "
            "or of unique_id, ds and y."
        )
    if set(receipt.set_aside) - {NO_COUNT}:
        log.warning(
            "The DataFrame's rows: %s", describe_tally(receipt.rows_read, receipt.set_aside)
        )
    if receipt.kind != "counts" or not receipt.left_out:
        return FrameCovariates()
    table, zone = read_table(frame, options), receipt.columns.get("zone")
    times = read_wall_times(table, receipt.columns["time"], store.catalog().city.timezone, False)
    zones = table.text(zone) if zone else np.full(len(times), "")
    return gather_covariates(table, receipt.left_out, times, zones)


def _load_events(store: ScratchStore, events: Any) -> None:
    for receipt in ingest(store, events, options=ReadOptions(kind="events"), engine="local"):
        if receipt.left_out:
            log.warning("Left out of the holidays: %s.", list_columns(receipt.left_out))


def _name_series_as_zones(given: dict[str, Any], panel: Panel) -> None:
    if "in_zone" in given:
        given["in_zone"] = panel.find_zones(as_list(given["in_zone"]))
    if isinstance(areas := as_pandas(given.get("by")), pd.DataFrame) and ID in areas:
        given["by"] = areas.drop(columns=ID).assign(zone=panel.find_zones(areas[ID]))


def _reword_for_frames(message: str) -> str:
    for of_the_store, of_the_frame in _OF_THE_STORE.items():
        message = re.sub(of_the_store, of_the_frame, message)
    return message
