"""What cabcast adds to Airflow: the Forecast page, and what its DAGs need of the scheduler."""

import cabcast.operations.airflow.version_check  # noqa: F401

# isort: split
from airflow.plugins_manager import AirflowPlugin

from cabcast.operations.airflow import listener
from cabcast.operations.airflow.backfill_form import KEEP_ERRORS_IN_SIGHT, BackfillFormGuard
from cabcast.operations.airflow.page.routes import ADDRESS, PREFIX, app
from cabcast.operations.airflow.timetables import CronFromStart, TlcMonths

# ruff: noqa: RUF012


class CabcastPlugin(AirflowPlugin):
    name = "cabcast"
    timetables = [CronFromStart, TlcMonths]
    listeners = [listener]
    fastapi_apps = [{"app": app, "url_prefix": PREFIX, "name": "cabcast"}]
    fastapi_root_middlewares = [{"middleware": BackfillFormGuard, "name": "cabcast"}]
    react_apps = [
        {"name": "cabcastForms", "bundle_url": KEEP_ERRORS_IN_SIGHT, "destination": "base"}
    ]
    external_views = [
        {"name": "Forecast", "href": ADDRESS, "destination": "nav", "url_route": "cabcast"}
    ]
