"""Temporary folders that are deleted even if their process never runs its own clean-up.

A process that is killed cannot clean up, and a forked one (an Airflow task) skips `atexit`. So each
folder is locked while it is in use, and making a new one deletes those that nobody has locked.
"""

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from cabcast.filesystem.local import LocalLocation

# With the host's name, since a network drive may not show one host's locks to another.
_PREFIX, _SUFFIX = "cabcast-", f".scratch@{os.uname().nodename}"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """An empty folder, deleted when the block ends."""
    _remove_orphans()
    folder = tempfile.TemporaryDirectory(_SUFFIX, _PREFIX, ignore_cleanup_errors=True)
    with folder as root, LocalLocation(Path(root, "lock")).locked():
        Path(root, "files").mkdir()
        yield Path(root, "files")


@cache
def open_process_folder(process_id: int) -> Path:
    """A folder that lasts as long as this process. Caching by id gives a forked child its own."""
    stack = ExitStack()
    folder = stack.enter_context(scratch_folder())
    atexit.register(stack.close)
    return folder


def _remove_orphans() -> None:
    # `files` is made after the lock is taken, so a folder that is still being set up is skipped.
    for root in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*{_SUFFIX}"):
        with suppress(OSError):
            is_ours = root.lstat().st_uid == os.getuid() and (root / "files").exists()
            if is_ours and not LocalLocation(root / "lock").is_locked():
                shutil.rmtree(root)
