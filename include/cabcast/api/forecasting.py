"""`forecast`."""

import dataclasses
import datetime as dt
import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cabcast.api.intraday import revise_hours
from cabcast.core.dates import DateLike, parse_date
from cabcast.core.errors import CabcastError
from cabcast.core.history import History
from cabcast.core.limits import MAX_FORECAST_DAYS
from cabcast.core.trips import PICKUPS
from cabcast.core.zone_ids import ZoneLookup
from cabcast.forecasting.by_hour import check_hours
from cabcast.forecasting.effects.events import needs_hours
from cabcast.forecasting.forecast import Forecast, complete_periods, name_zones
from cabcast.forecasting.registry import (
    read_current_model,
)
from cabcast.forecasting.start import choose_start, find_last_known_day
from cabcast.forecasting.track_record.issuing import keep_forecast, warn_of_hindsight
from cabcast.ingestion.scenario import apply_scenario
from cabcast.planning.areas import choose_areas
from cabcast.planning.measures import read_in_trips, restore_unit
from cabcast.planning.shifts import choose_shifts
from cabcast.planning.sums import AreaForecaster
from cabcast.store import Store, StoreLike, open_store
from cabcast.tables import ReadOptions, TableSource
from cabcast.tables.text import list_columns

log = logging.getLogger(__name__)

DEFAULT_DAYS = 7

ZoneLike = str | int


class ScratchStore(Store):
    """Holds a DataFrame for one call. Nobody will score its forecasts, so it keeps no record."""


def forecast(
    store: StoreLike = None,
    *,
    service: str | None = None,
    start: DateLike | None = None,
    days: int = DEFAULT_DAYS,
    every: str = "day",
    total: bool = False,
    in_zone: ZoneLike | Sequence[ZoneLike] | None = None,
    quantiles: float | Sequence[float] = (),
    scenario: "TableSource | Sequence[TableSource]" = (),
    options: ReadOptions | None = None,
    by: "TableSource | None" = None,
    shifts: str | Sequence[str] | None = None,
    measure: str = PICKUPS,
) -> pd.DataFrame:
    """Pickups with 80% and 95% bands, from the current model and the newest demand.

    `in_zone` picks zones by id or name. `scenario` is weather, events or covariates, read with
    `options` and laid over the store's for this forecast alone. `by` ("borough", or a table of
    zone and area) and `shifts` ("06-14,14-22,22-06") add up. `measure` may also be dropoffs,
    revenue, cab-hours, requests, unserved or cancelled. Pickups and requests use the bookings on
    hand, and by hour or shift they follow an unfinished day's demand too.
    With no scenario, the zones' daily pickups behind the table are kept for `scores`.
    """
    store = open_store(store)
    service, spans = store.choose_service(service), choose_shifts(shifts, every)
    book = store.zones(service)
    names = book.names_by_id
    model, (history, unit), catalog = store.read(
        lambda snapshot: (
            read_current_model(snapshot, service),
            read_in_trips(snapshot, service, spans.is_hourly, measure, parse_date(start)),
            snapshot.catalog,
        )
    )
    city = catalog.city
    history = apply_scenario(history, as_list(scenario), options, names, city.timezone)
    if not spans.is_hourly and needs_hours(history.events):
        stored, _ = store.read(
            lambda s: read_in_trips(s, service, True, measure, parse_date(start))
        )
        history = dataclasses.replace(
            stored, weather=history.weather, events=history.events, covariates=history.covariates
        )
    first_day = parse_date(start) or choose_start(history, city.today())
    length = complete_periods(first_day, days, every)
    keeps_record = not isinstance(store, ScratchStore)

    def keep(prediction: Forecast) -> None:
        if keeps_record and measure == PICKUPS and not as_list(scenario):
            keep_forecast(store, history, prediction, catalog.services[service].current_model)

    is_by_zone = by is None and shifts is None
    zones = [_find_zone(history, names, zone) for zone in as_list(in_zone) if is_by_zone] or None
    revision = None
    if spans.is_hourly:
        check_hours(len(zones or history.zones), min(length, MAX_FORECAST_DAYS))
        revision = revise_hours(store, history, first_day, measure)
    if is_by_zone:
        prediction = model.predict_ahead(history, first_day, length)
        keep(prediction)  # before the table, which may take most of the memory
        table = prediction.table(
            every,
            total,
            zones=zones,
            quantiles=as_list(quantiles),
            timezone=city.timezone,
            revision=revision,
        )
        table = name_zones(table, names)
    else:
        areas = choose_areas(by, history.zones, book.names, options, as_list(in_zone), total)
        forecaster = AreaForecaster(
            model, history, areas, spans, first_day, city.timezone, revision
        )
        table = forecaster.forecast(days, every, as_list(quantiles))
        keep(forecaster.predict_zones(length).select_days(np.arange(length)))
    last_known = find_last_known_day(history.until(first_day - dt.timedelta(1)))
    lead = (first_day - last_known).days
    ahead = f"{lead} to {lead + days - 1} days" if days > 1 else f"{lead} day" + "s" * (lead > 1)
    log.info("From %s: %s ahead of the demand, which is known to %s", first_day, ahead, last_known)
    if keeps_record:
        warn_of_hindsight(history, first_day, city.today())
    return restore_unit(table, unit)


def as_list(given: Any) -> list[Any]:
    if isinstance(given, list | tuple | set | range | np.ndarray | pd.Series | pd.Index):
        return list(given)
    return [] if given is None else [given]


def _find_zone(history: History, names: dict[str, str], written: ZoneLike) -> str:
    zone = ZoneLookup(history.zones, names).find(str(written))
    if zone not in history.zones:
        raise CabcastError(
            f"{history.service} has no zone {str(written)!r}. Give --in-zone an id or a name of "
            f"these: {list_columns(history.zones)}."
        )
    return zone
