"""Airflow's Backfill form shows the DAG's fields, but sends them only if a box is ticked."""

import json
from contextlib import suppress
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cabcast.operations.settings import INGEST_DAG

_TICK_THE_BOX = (
    'Tick "Override parameters on existing runs". Without it, Airflow leaves out the Service and '
    "the Format that you chose."
)
# Airflow puts a form's error at the top of a dialog that has been scrolled down to its button.
# This module, a React component that every page of the UI loads, pins the error to the window.
KEEP_ERRORS_IN_SIGHT = "data:text/javascript," + quote(
    'globalThis.AirflowPlugin = () => React.createElement("style", null, '
    '"[role=dialog] [data-testid=error-alert] { position: sticky; top: 8px; z-index: 2 }")'
)


class BackfillFormGuard:
    """Refuses such a request of the form, which would load a service that nobody chose."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or not scope["path"].endswith("/api/v2/backfills"):
            return await self.app(scope, receive, send)
        request = Request(scope, receive)
        # Only a browser sends this header. Airflow recognises its own forms the same way.
        if "referer" not in request.headers:
            return await self.app(scope, receive, send)
        body = await request.body()
        with suppress(ValueError, AttributeError):
            asked = json.loads(body)
            if asked.get("dag_id") == INGEST_DAG and asked.get("dag_run_conf") is None:
                return await JSONResponse({"detail": _TICK_THE_BOX}, 400)(scope, receive, send)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self.app(scope, replay, send)
