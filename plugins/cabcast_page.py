"""The Forecast page in Airflow's navigation. Every URL of it is behind Airflow's login."""

from airflow.api_fastapi.core_api.security import requires_authenticated
from airflow.plugins_manager import AirflowPlugin
from fastapi import Depends, FastAPI, HTTPException
from fastapi.responses import HTMLResponse, Response

from cabcast.core.errors import CabcastError

# The overview runs no script. The report does, but sandboxed away from Airflow's session.
OVERVIEW_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
REPORT_POLICY = "sandbox allow-scripts allow-downloads"

# Airflow does not guard a plugin's app, and FastAPI's own /docs would escape this dependency.
app = FastAPI(openapi_url=None, dependencies=[Depends(requires_authenticated())])


# Every Airflow process loads this file, so the product is imported only where it is used.
@app.get("/")
def show_overview() -> Response:
    from cabcast.operations.airflow import overview
    from cabcast.store import Store

    try:
        page, status = overview.render_overview(Store()), 200
    except CabcastError as error:
        page, status = overview.render_failure(str(error)), 503
    return HTMLResponse(page, status, {"Content-Security-Policy": OVERVIEW_POLICY})


@app.get("/{name}")
def send_file(name: str, service: str = "") -> Response:
    from cabcast.operations.airflow import overview
    from cabcast.store import Store

    try:
        content = overview.read_file(Store(), service, name)
    except CabcastError as error:
        raise HTTPException(503, str(error)) from error
    if content is None:
        raise HTTPException(404, "The store has no such file for that service.")
    if name.endswith(".html"):
        return HTMLResponse(content, headers={"Content-Security-Policy": REPORT_POLICY})
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, headers=headers, media_type="text/csv")


class CabcastPage(AirflowPlugin):
    name = "cabcast"
    fastapi_apps = [{"app": app, "url_prefix": "/cabcast", "name": "cabcast"}]  # noqa: RUF012
    external_views = [  # noqa: RUF012
        {"name": "Forecast", "href": "/cabcast/", "destination": "nav", "url_route": "cabcast"}
    ]
