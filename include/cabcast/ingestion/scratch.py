"""The folder that holds copies of frames and of zips' members while they are read."""

import logging
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cabcast.core.errors import CabcastError, OutageError


@contextmanager
def open_scratch() -> Iterator[Path]:
    """Its path means nothing to a user, so refusals and the log name the copies without it."""
    with tempfile.TemporaryDirectory(prefix="cabcast-") as scratch:
        prefix = re.compile(rf"{re.escape(scratch)}/\w+/")

        def shorten(record: logging.LogRecord) -> bool:
            record.msg, record.args = prefix.sub("", record.getMessage()), ()
            return True

        names = [
            name for name in list(logging.root.manager.loggerDict) if name.startswith("cabcast.")
        ]
        loggers = [logging.getLogger(name) for name in names]
        for logger in loggers:
            logger.addFilter(shorten)
        try:
            yield Path(scratch)
        except OutageError:
            raise
        except CabcastError as refusal:
            raise CabcastError(prefix.sub("", str(refusal))) from None
        finally:
            for logger in loggers:
                logger.removeFilter(shorten)
