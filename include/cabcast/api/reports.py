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
) -> Path:
    """Write the coming week's page to `output`, or to ./report.html. The store keeps a copy."""
    path = Path(output or DEFAULT_FILE)
    locate(path).write_bytes(publish_report(store, service))
    log.info("Wrote %s", path)
    return path
