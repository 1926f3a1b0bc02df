"""`report`."""

import logging
import os
from pathlib import Path

from cabcast.filesystem import locate
from cabcast.reporting.publishing import publish_report
from cabcast.store import StoreLike

log = logging.getLogger(__name__)

DEFAULT_FILE = "report.html"


def report(
    store: StoreLike = None,
    service: str | None = None,
    output: str | os.PathLike[str] | None = None,
    *,
    cabs: int | None = None,
) -> Path:
    """Write the coming week's page to `output`, or to ./report.html.

    With `cabs`, its roster places a fleet of that size, as `roster` does.
    Unless it is read-only, the store keeps a copy, and the forecast enters the track record.
    """
    path = Path(output or DEFAULT_FILE)
    locate(path).write_bytes(publish_report(store, service, cabs))
    log.info("Wrote %s", path)
    return path
