"""The daily run: the weather, then each service's forecast, roster and report."""

import datetime as dt
import logging

from cabcast.api.clustering import cluster
from cabcast.api.forecasting import forecast
from cabcast.ingestion.fetching import steps
from cabcast.operations.notes import FORECAST_ORIGIN, ForecastOrigin
from cabcast.operations.results import FORECAST, ROSTER, TYPES_OF_ZONES, prune
from cabcast.operations.settings import read_forecast_days
from cabcast.reporting.publishing import publish_report
from cabcast.store import Store

log = logging.getLogger(__name__)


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
        FORECAST.put(change, service, table)
        FORECAST_ORIGIN.put(change, service, origin)
    if roster := publish_report(store, service).roster:
        ROSTER.write(store, service, roster.table)
    else:
        log.info("%s gets no roster, which needs recent trips with drop-off times.", service)
    prune(store, service)


def publish_zone_types(store: Store, service: str) -> None:
    TYPES_OF_ZONES.write(store, service, cluster(store, service=service))
