"""A file on a server or in the offline folder, which can be copied into the store."""

import gzip
import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from cabcast.core.errors import CabcastError
from cabcast.filesystem import Location, locate
from cabcast.filesystem.scratch import scratch_folder
from cabcast.sources.downloads import http

_UNREADABLE = (pa.ArrowException, OSError, EOFError, ValueError, zlib.error, zipfile.BadZipFile)


@dataclass(frozen=True)
class RemoteFile:
    name: str
    url: str
    query: Mapping[str, str] = field(default_factory=dict, repr=False)
    is_overdue: bool = True  # False while it may be still to come

    def ask_edition(self) -> str:
        return http.ask_edition(self.url, self.is_overdue)

    def save(self, target: Location) -> str:
        """Publish the file as `target` if it arrives whole, and give its edition."""
        with scratch_folder() as folder:
            file = folder / self.name
            edition = http.download(self.url, file, self.query)
            try:
                _check_content(file)
            except _UNREADABLE as error:
                raise CabcastError(
                    f"{self.url} did not give a whole {file.suffix} file ({error}). Nothing was "
                    "stored. Check the URL, or try again later."
                ) from error
            locate(file).copy_to(target)
        return edition


@dataclass(frozen=True)
class OfflineFile:
    path: Path

    @property
    def name(self) -> str:
        return self.path.name

    def ask_edition(self) -> str:
        status = self.path.stat()
        return f"{status.st_size}-{status.st_mtime_ns}"

    def save(self, target: Location) -> str:
        edition = self.ask_edition()
        locate(self.path).copy_to(target)
        return edition


RemoteSource = RemoteFile | OfflineFile


def read_url(setting: str, default: str) -> str:
    return (os.environ.get(setting) or default).rstrip("/")


def find_offline_folder() -> Path | None:
    """The folder that stands in for every server, if the user has named one."""
    name = os.environ.get("CABCAST_OFFLINE_FOLDER")
    if name and not Path(name).is_dir():
        raise CabcastError(f"CABCAST_OFFLINE_FOLDER is {name}, which is not a folder.")
    return Path(name) if name else None


def find_offline_file(folder: Path, *names: str) -> OfflineFile:
    """The first of the names that is anywhere under the folder."""
    for name in names:
        if paths := sorted(folder.rglob(name)):
            return OfflineFile(paths[0])
    raise http.MissingFileError(f"{folder} holds no {' or '.join(names)}.")


def _check_content(file: Path) -> None:
    """A proxy's error page comes with status 200, and a cut file may come with no length."""
    with file.open("rb") as stream:
        if stream.read(64).lstrip().startswith(b"<"):
            raise ValueError("it is a web page")
    match file.suffix:
        case ".parquet":
            pq.read_metadata(file)
        case ".gz":
            with gzip.open(file) as stream:
                while stream.read(8 << 20):
                    pass
        case ".zip":
            zipfile.ZipFile(file).close()
        case ".json":
            json.loads(file.read_bytes())
