"""The daily forecast, and what is kept of a service's results."""

import io
import logging

import pandas as pd

from cabcast.api.contents import status
from cabcast.api.forecasting import forecast
from cabcast.ingestion.fetching import steps
from cabcast.operations.notices import notify
from cabcast.operations.pruning import FORECASTS, prune
from cabcast.operations.settings import read_forecast_days
from cabcast.reporting.publishing import publish_report
from cabcast.store import Store
from cabcast.store.artifacts import save_artifact
from cabcast.tables.export import write_csv

log = logging.getLogger(__name__)


def refresh_weather(store: Store) -> None:
    if store.catalog().city.location is None:
        log.info("The store has no location, so no weather is fetched.")
        return
    try:
        steps.fetch_weather_forecast(store)
    finally:
        steps.fetch_observed_weather(store)


def list_forecastable(store: Store, service: str | None) -> list[str]:
    """The service asked for, or else all, as far as they have a model."""
    catalog = store.catalog()
    services = [store.choose_service(service)] if service else catalog.list_services()
    return [name for name in services if catalog.services[name].current_model]


def publish_forecast(store: Store, service: str, days: int | None = None) -> None:
    """Store the forecast and the report, and drop the old results that they push out."""
    table = forecast(store, service=service, days=days or read_forecast_days())
    save_table(store, FORECASTS, service, table)
    publish_report(store, service)
    prune(store, service)


def save_table(store: Store, kind: str, service: str, table: pd.DataFrame) -> None:
    content = io.BytesIO()
    write_csv([table], content)
    with store.writing() as change:
        path = save_artifact(change, kind, service, ".csv", content.getvalue())
    log.info("Wrote %s", store.root / path)


def check_store(store: Store) -> list[str]:
    """Report what fails `status --check`. A store that nobody has filled yet is not at fault."""
    problems = status(store).problems if store.catalog().list_services() else []
    if problems:
        notify("\n".join(["`cabcast status --check` fails.", *problems]))
    return problems
