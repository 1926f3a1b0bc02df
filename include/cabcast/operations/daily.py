"""The daily forecast, and what is kept of a service's results."""

import datetime as dt
import io
import logging

import msgspec
import pandas as pd

from cabcast.api.clustering import cluster
from cabcast.api.forecasting import forecast
from cabcast.api.roster import roster
from cabcast.core.clock import HOUR_SECONDS
from cabcast.ingestion.fetching import steps
from cabcast.operations.notes import read_note
from cabcast.operations.pruning import FORECASTS, ROSTERS, ZONE_TYPES, prune
from cabcast.operations.settings import read_forecast_days
from cabcast.planning.roster import NoDurationsError
from cabcast.reporting.publishing import publish_report
from cabcast.store import Store, paths
from cabcast.store.artifacts import save_artifact
from cabcast.store.demand import is_stored_by
from cabcast.store.history import TooManyStepsError
from cabcast.store.snapshot import Change, Snapshot
from cabcast.tables.export import write_csv

log = logging.getLogger(__name__)


class ForecastOrigin(msgspec.Struct, frozen=True):
    """Where the newest stored forecast came from. The current model may be another by now."""

    model_id: str | None
    made_at: dt.datetime


def refresh_weather(store: Store) -> None:
    if store.catalog().city.location is None:
        log.info("The store has no location, so no weather is fetched.")
        return
    try:
        steps.fetch_weather_forecast(store)
    finally:
        steps.fetch_observed_weather(store)


def find_model_id(store: Store, service: str) -> str | None:
    return store.catalog().services[service].current_model


def publish_forecast(store: Store, service: str, days: int | None = None) -> None:
    """Store the forecast, the roster and the report, and prune old results."""
    origin = ForecastOrigin(find_model_id(store, service), dt.datetime.now(dt.UTC))
    table = forecast(store, service=service, days=days or read_forecast_days())
    with store.writing() as change:  # in one step, or a reader could pair it with another model
        put_table(change, FORECASTS, service, table)
        change.put(_locate_origin(service), msgspec.json.encode(origin))
    _publish_roster(store, service)
    publish_report(store, service)
    prune(store, service)


def _publish_roster(store: Store, service: str) -> None:
    if not is_stored_by(store.catalog().services[service], HOUR_SECONDS):
        return
    try:
        save_table(store, ROSTERS, service, roster(store, service=service))
    except (NoDurationsError, TooManyStepsError) as error:
        log.info("%s gets no roster. %s", service, error)


def publish_zone_types(store: Store, service: str) -> None:
    save_table(store, ZONE_TYPES, service, cluster(store, service=service))


def read_origin(snapshot: Snapshot, service: str) -> ForecastOrigin | None:
    return read_note(snapshot, _locate_origin(service), ForecastOrigin)


def save_table(store: Store, kind: str, service: str, table: pd.DataFrame) -> None:
    with store.writing() as change:
        put_table(change, kind, service, table)


def put_table(change: Change, kind: str, service: str, table: pd.DataFrame) -> None:
    content = io.BytesIO()
    write_csv([table], content)
    path = save_artifact(change, kind, service, ".csv", content.getvalue())
    log.info("Writing %s", change.root / path)


def _locate_origin(service: str) -> str:
    return paths.of_service("decisions", service, "forecast.json")
