"""Locations on this machine's disk."""

import fcntl
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

from cabcast.filesystem.location import Location

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LocalLocation(Location):
    path: Path
    is_local = True

    def __str__(self) -> str:
        return str(self.path)

    def exists(self) -> bool:
        return self.path.exists()

    def is_folder(self) -> bool:
        return self.path.is_dir()

    def size(self) -> int:
        return self.path.stat().st_size

    def modified(self) -> float:
        return self.path.stat().st_mtime

    def children(self) -> list[Self]:
        return [self / p.name for p in sorted(self.path.iterdir())] if self.is_folder() else []

    def open(self) -> BinaryIO:
        return self.path.open("rb")

    @contextmanager
    def create(self) -> Iterator[BinaryIO]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())

    def replace(self, target: Self) -> None:
        target.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.replace(target.path)

    def remove(self) -> None:
        if self.is_folder():
            shutil.rmtree(self.path)
        else:
            self.path.unlink(missing_ok=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        with self._open_lock() as file:
            if not _try_lock(file):
                log.info("Waiting for another cabcast command to finish writing")
                fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def is_locked(self) -> bool:
        with self._open_lock() as file:
            return not _try_lock(file)

    def _open_lock(self) -> BinaryIO:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        return self.path.open("ab")


def _try_lock(file: BinaryIO) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
