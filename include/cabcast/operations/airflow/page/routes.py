"""The page's URLs. Each needs a login that may read the forecast DAG.

Every Airflow process loads this file, so the product is imported only where it is used.
"""

from collections.abc import Awaitable, Callable
from urllib.parse import quote

import msgspec
from airflow.api_fastapi.app import API_ROOT_PATH, get_auth_manager
from airflow.api_fastapi.core_api.security import requires_access_dag
from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from cabcast.core.errors import CabcastError
from cabcast.operations.airflow import connection
from cabcast.operations.settings import FORECAST_DAG

PREFIX = "/cabcast"
ADDRESS = f"{API_ROOT_PATH}cabcast/"
# The report's scripts run in a sandbox, away from Airflow's session.
REPORT_POLICY = "sandbox allow-scripts allow-downloads"

# Airflow does not guard a plugin's app, and FastAPI's own /docs would escape this dependency.
_MAY_READ = Depends(requires_access_dag("GET", param_dag_id=FORECAST_DAG))
_MAY_EDIT = Depends(requires_access_dag("PUT", param_dag_id=FORECAST_DAG))
app = FastAPI(openapi_url=None, dependencies=[_MAY_READ])


@app.middleware("http")
async def forbid_caching(
    request: Request, answer: Callable[[Request], Awaitable[Response]]
) -> Response:
    """Otherwise Back would show the forecasts to whoever sits down after a logout."""
    response = await answer(request)
    response.headers["Cache-Control"] = "no-store"
    return response


@app.exception_handler(HTTPException)
def explain_refusal(request: Request, error: HTTPException) -> Response:
    if error.status_code not in (401, 403):
        return _answer_with(request, error.status_code, error.detail)
    message = "Your login has ended."
    if error.detail == "Forbidden":
        message = f"Your login has no right to do this with the DAG `{FORECAST_DAG}`."
    login = get_auth_manager().get_url_login(next_url=ADDRESS)
    return _answer_with(request, error.status_code, message, login)


@app.exception_handler(CabcastError)
@app.exception_handler(OSError)
def explain_outage(request: Request, error: Exception) -> Response:
    return _answer_with(request, 503, str(error))


@app.get("/")
def show_overview() -> Response:
    from cabcast.operations.airflow.page import overview, runs

    store = connection.open_store()
    return _show(overview.render_overview(store, connection.open_inbox, runs.list_troubles))


@app.post("/dismiss", dependencies=[_MAY_EDIT])
def dismiss(key: str) -> Response:
    from cabcast.operations.problems import close_failures

    close_failures(connection.open_store(), [key])
    return RedirectResponse(ADDRESS, 303)


@app.get("/report")
def frame_report(service: str) -> Response:
    """A link inside the sandboxed report would be sent without the login, so it is framed."""
    from cabcast.operations.airflow.page.rendering import render

    return _show(render("framed_report.html", service=service))


@app.get("/{name}.json")
def send_rows(name: str, service: str = "") -> Response:
    """The newest result of the service, or of each one."""
    from cabcast.operations.handover import NAMES, read_rows

    if name not in NAMES:
        raise HTTPException(404, f"Ask for one of {', '.join(f'{n}.json' for n in NAMES)}.")
    store = connection.open_store()
    chosen = [s for s in store.catalog().list_services() if service.lower() in ("", s)]
    rows = store.read(lambda snapshot: read_rows(snapshot, name, chosen))
    if rows is None:
        what = "fresh moves" if name == "moves" else name
        raise HTTPException(404, f"The store has no {what}{service and ' for that service'}.")
    return Response(msgspec.json.encode(rows), media_type="application/json")


# It takes any name, so it stays the last route.
@app.get("/{name}")
def send_file(name: str, service: str = "") -> Response:
    from cabcast.operations.results import read_file

    file = connection.open_store().read(lambda snapshot: read_file(snapshot, service, name))
    if file is None:
        raise HTTPException(404, "The store has no such file for that service.")
    saved_as, content = file
    if name.endswith(".html"):
        return HTMLResponse(content, headers={"Content-Security-Policy": REPORT_POLICY})
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(saved_as, safe='')}"}
    return Response(content, headers=headers, media_type="text/csv")


def _answer_with(request: Request, status: int, message: str, login: str = "") -> Response:
    """A page for a browser, and JSON for a program."""
    from cabcast.operations.airflow.page.rendering import render

    if "text/html" not in request.headers.get("accept", ""):
        return JSONResponse({"detail": message}, status)
    return _show(render("message.html", message=message, login=login), status)


def _show(page: str, status: int = 200) -> Response:
    from cabcast.operations.airflow.page.rendering import POLICY

    return HTMLResponse(page, status, {"Content-Security-Policy": POLICY})
