"""HTTP with time-outs and bounded retries."""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from cabcast.core.errors import CabcastError, OutageError

log = logging.getLogger(__name__)

_Result = TypeVar("_Result")

TIMEOUT_SECONDS = (15, 120)  # to connect, and between two pieces of the answer
PAUSES_SECONDS = (1, 3, 9)  # before each retry, unless the server asks for longer
LONGEST_PAUSE_SECONDS = 120
_BUSY = (408, 429, 500, 502, 503, 504)
_CAUSES = {
    requests.exceptions.ChunkedEncodingError: "the download was cut short",
    requests.exceptions.SSLError: "the secure connection failed",
    requests.Timeout: "the server did not answer in time",
    requests.ConnectionError: "the connection failed or stalled",
}


class MissingFileError(CabcastError):
    """The server has no such file."""


def ask_edition(url: str, is_overdue: bool = True) -> str:
    """A text that changes when the file does; empty if the server gives none.

    TLC's host says 403 both for a file that it lacks and when it throttles. So that answer is
    believed for a file that may be still to come, and tried again for one that is overdue.
    """
    return _send("HEAD", url, {}, _read_edition, missing=(404,) if is_overdue else (403, 404))


def download(url: str, file: Path, query: Mapping[str, str] | None = None) -> str:
    """Save the answer as `file`, and return its edition."""

    def save(response: requests.Response) -> str:
        with file.open("wb") as sink:
            sink.writelines(response.iter_content(1 << 20))
        return _read_edition(response)

    return _send("GET", url, query or {}, save)


def _send(
    method: str,
    url: str,
    query: Mapping[str, str],
    read: Callable[[requests.Response], _Result],
    missing: tuple[int, ...] = (404,),
) -> _Result:
    # Messages leave out the query and the errors of requests, since both can hold a key.
    if urlsplit(url).scheme not in ("http", "https"):
        raise CabcastError(f"{url} is not a URL. Its setting must start with http:// or https://.")
    for pause in (*PAUSES_SECONDS, None):
        asked_pause = 0.0
        try:
            with requests.request(
                method,
                url,
                params=query,
                headers={"Accept-Encoding": "identity"},
                stream=True,
                timeout=TIMEOUT_SECONDS,
            ) as response:
                if response.ok:
                    return read(response)
                status, reason = response.status_code, _read_reason(response, query)
                failure = f"{url} answered {status} {response.reason}{reason}"
                if status in missing:
                    raise MissingFileError(f"{failure}.")
                # A 403 that gives its reason is a refusal. A bare one may be throttling.
                if status not in _BUSY and (status != 403 or reason):
                    raise CabcastError(f"{failure}.")
                asked_pause = _read_retry_after(response)
        except requests.RequestException as error:
            known = (text for kind, text in _CAUSES.items() if isinstance(error, kind))
            failure = f"Cannot download {url}: {next(known, type(error).__name__)}"
        if pause is None or asked_pause > LONGEST_PAUSE_SECONDS:
            break
        log.info("%s. Trying again in %.0f s", failure, max(pause, asked_pause))
        time.sleep(max(pause, asked_pause))
    raise OutageError(f"{failure}. Try again later.")


def _read_reason(response: requests.Response, query: Mapping[str, str]) -> str:
    """The service's own words, which Open-Meteo and NOAA each put in a field of their JSON."""
    with suppress(ValueError, AttributeError):
        answer = response.json()
        if reason := str(answer.get("reason") or answer.get("errorMessage") or ""):
            if key := query.get("apikey"):
                reason = reason.replace(key, "…")
            return f": {reason[:300].rstrip('.')}"
    return ""


def _read_retry_after(response: requests.Response) -> float:
    with suppress(KeyError, InvalidHeader):
        return Retry().parse_retry_after(response.headers["Retry-After"])
    return 0


def _read_edition(response: requests.Response) -> str:
    headers = response.headers
    return headers.get("ETag") or headers.get("Last-Modified") or ""
