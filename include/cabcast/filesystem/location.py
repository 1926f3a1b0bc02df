"""What cabcast asks of a file system."""

import errno
import io
import shutil
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import BinaryIO, ClassVar, Self

from cabcast.core.errors import OutageError

PARTIAL_PREFIX = ".partial-"


@dataclass(frozen=True)
class Location(ABC):
    """A file or folder. `str()` gives the URL from which `locate` makes it again, on any node.

    A missing file raises `FileNotFoundError`. Writing makes the folders that it needs.
    """

    path: PurePath
    alias: str = field(default="", compare=False, kw_only=True)
    is_local: ClassVar[bool]

    @abstractmethod
    def __str__(self) -> str: ...

    def __truediv__(self, name: str) -> Self:
        return replace(self, path=self.path / name, alias="")

    @property
    def title(self) -> str:
        """What messages call it. A scratch copy has the `alias` of what the user gave."""
        return self.alias or str(self)

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def parent(self) -> Self:
        return replace(self, path=self.path.parent, alias="")

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def is_folder(self) -> bool: ...

    @abstractmethod
    def size(self) -> int: ...

    @abstractmethod
    def modified(self) -> float:
        """When the file was last written, in seconds since 1970."""

    @abstractmethod
    def children(self) -> list[Self]:
        """The folder's entries by name; none if it does not exist."""

    @abstractmethod
    def open(self) -> BinaryIO:
        """A seekable reader."""

    @abstractmethod
    def create(self) -> AbstractContextManager[BinaryIO]:
        """A writer whose bytes are durable once it closes. Readers can see it half written."""

    @abstractmethod
    def replace(self, target: Self) -> None:
        """Move this file or folder to `target` in one atomic step.

        A file replaces a file, and a folder an empty folder. Anything else is an `OSError`.
        """

    @abstractmethod
    def remove(self) -> None:
        """Delete the file or the whole folder, if it exists."""

    @abstractmethod
    def locked(self) -> AbstractContextManager[None]:
        """Hold this file as a lock, waiting for any live holder. A killed holder loses it."""

    @abstractmethod
    def is_locked(self) -> bool:
        """Whether `locked` might have to wait, as things stand."""

    def read_bytes(self) -> bytes:
        with self.open() as file:
            return file.read()

    @contextmanager
    def publishing(self) -> Iterator[BinaryIO]:
        """A writer whose file appears whole when the block ends, or not at all."""
        with self._through_partial() as partial, partial.create() as file:
            yield file

    def write_bytes(self, content: bytes) -> None:
        with self._through_partial() as partial:
            partial._fill(io.BytesIO(content))

    def copy_to(self, target: "Location") -> None:
        with self.open() as source, target._through_partial() as partial:
            partial._fill(source)

    def _fill(self, source: BinaryIO) -> None:
        with self.create() as file:
            shutil.copyfileobj(source, file, length=8 << 20)

    @contextmanager
    def _through_partial(self) -> Iterator[Self]:
        partial = self.parent / f"{PARTIAL_PREFIX}{uuid.uuid4().hex}"
        try:
            with naming_full_disk(self.parent):
                yield partial
                partial.replace(self)
        except BaseException:
            partial.remove()
            raise


@contextmanager
def naming_full_disk(folder: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise OutageError(
            f"The disk that holds {folder} is full. Nothing stored was harmed: make room, and run "
            "the command again."
        ) from error
