"""From the paths and frames that a user gives to the sources that they hold."""

import logging
import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeAlias

import xxhash

from cabcast.core.errors import CabcastError
from cabcast.engine.local import count_cores
from cabcast.filesystem import Location, locate
from cabcast.store import paths
from cabcast.store.catalog import Original
from cabcast.tables.archives import is_folder_archive, unpack_archive
from cabcast.tables.layout import is_part, is_partition, read_partitions
from cabcast.tables.parquet import pack_table
from cabcast.tables.table import convert_frame
from cabcast.tables.text import fold

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

Input: TypeAlias = "str | os.PathLike[str] | Location | pd.DataFrame | Source"

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DATA_SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".gz", ".bz2", ".zst", ".parquet", ".pq"),
    *(".json", ".jsonl", ".ndjson", ".geojson", ".zip", ".shp", *_WORKBOOK_SUFFIXES),
)
_NOT_DATA_PREFIXES = (".", "_", "~$")
_DOCUMENT_PREFIXES = ("readme", "license", "licence")
_FORECAST_HEADER = b"date,zone,forecast,lo80,"
_NAMES_SHOWN = 5
_PIECE_BYTES, _READ_BYTES = 32 << 20, 1 << 19


@dataclass(frozen=True)
class Source:
    """One file, or the part files of one folder and of its partitions."""

    name: str
    files: tuple[Location, ...]
    originals: tuple[Original, ...]
    is_from_folder: bool = False  # found by a search, not named by the user

    def choose_sheet(self, sheet: str | None) -> Self:
        """A sheet that is asked for is a source of its own, named like a file in a folder."""
        if not (sheet and self.name.lower().endswith(_WORKBOOK_SUFFIXES)):
            return self
        originals = salt_originals(self.originals, fold(sheet))
        return replace(self, name=f"{self.name}/{fold(sheet)}", originals=originals)


def salt_originals(originals: tuple[Original, ...], label: str) -> tuple[Original, ...]:
    """With other fingerprints, so that they are not taken for a repeat of the same bytes."""
    salt = xxhash.xxh3_64_hexdigest(label.encode())
    return tuple(Original(each.name, each.size, each.fingerprint + salt) for each in originals)


def find_sources(given: Input, scratch: Path) -> list[Source]:
    """A frame is written to `scratch`, so that it is read just as a file would be."""
    if not isinstance(given, str | os.PathLike | Location):
        return [given if isinstance(given, Source) else save_frame(given, scratch)]
    if given == "":
        raise CabcastError("A path is empty. Name a file or a folder.")
    place = locate(given)
    if place.is_local:
        place = locate(os.path.normpath(str(place)))
    if not place.exists():
        raise CabcastError(f"{given} does not exist. Check the path.")
    passed_over: list[str] = []
    sources = _search(place, set(), passed_over) if place.is_folder() else [_describe(place)]
    found = [each for source in sources for each in _unzip(source, scratch, passed_over)]
    if place.is_folder():
        found = [replace(source, is_from_folder=True) for source in found]
    if passed_over:
        more = f" and {len(passed_over) - _NAMES_SHOWN} more" * (len(passed_over) > _NAMES_SHOWN)
        log.info("Passed over in %s: %s%s", place, ", ".join(passed_over[:_NAMES_SHOWN]), more)
    if not found:
        raise CabcastError(f"{given} holds no CSV, Parquet, JSON lines or workbook.")
    return found


def _unzip(source: Source, scratch: Path, passed_over: list[str]) -> Iterator[Source]:
    """A zip of several files is a folder, and each file in it a source of its own."""
    if source.files[1:] or not is_folder_archive(source.files[0]):
        yield source
        return
    folder = Path(tempfile.mkdtemp(dir=scratch)) / source.files[0].name
    folder.mkdir()
    unpack_archive(source.files[0], folder)

    def rename(path: str) -> str:
        return path.replace(str(folder), source.name)

    for inner in _search(locate(folder), set(), passed_over):
        files = (replace(f, alias=os.path.relpath(str(f), folder.parent)) for f in inner.files)
        originals = (Original(rename(o.name), o.size, o.fingerprint) for o in inner.originals)
        yield Source(rename(inner.name), tuple(files), tuple(originals), True)


def _search(folder: Location, visited: set[str], passed_over: list[str]) -> Iterator[Source]:
    real = os.path.realpath(str(folder)) if folder.is_local else str(folder)
    if real in visited:
        return  # A link leads back to a folder that was searched.
    visited.add(real)
    entries = [e for e in folder.children() if not e.name.lower().startswith(_NOT_DATA_PREFIXES)]
    if any(entry.name == paths.CATALOG_COPY for entry in entries):
        return  # A store that lies among the user's files is not one of them.
    parts: list[Source] = []
    others: list[Source] = []
    for entry in entries:
        if entry.is_folder():
            for inner in _search(entry, visited, passed_over):
                is_piece = is_partition(entry) and inner.name == str(entry)
                (parts if is_piece else others).append(inner)
        elif is_part(entry) or _may_hold_data(entry):
            (parts if is_part(entry) else others).append(_describe(entry))
        else:
            passed_over.append(entry.name)
    if parts:
        files = tuple(file for part in parts for file in part.files)
        yield Source(str(folder), files, tuple(o for part in parts for o in part.originals))
    yield from others


def _may_hold_data(file: Location) -> bool:
    name = file.name.lower()
    if name.startswith(_DOCUMENT_PREFIXES) and name.endswith(".txt"):
        return False
    if name.startswith("forecast") and name.endswith(".csv") and file.exists():
        with file.open() as content:  # `cabcast run .` leaves its forecast among the user's files.
            return content.read(len(_FORECAST_HEADER)) != _FORECAST_HEADER
    return name.endswith(_DATA_SUFFIXES)


def _describe(file: Location) -> Source:
    if file.is_local and not Path(str(file)).is_file():
        raise CabcastError(
            f"{file} is a pipe or a broken link, not a file. Save the data to a file, or "
            "mend the link."
        )
    originals: tuple[Original, ...] = (Original(str(file), file.size(), _hash_file(file)),)
    if partitions := read_partitions(file):  # The same bytes in another partition are other rows.
        originals = salt_originals(originals, str(partitions))
    return Source(str(file), (file,), originals)


def _hash_file(file: Location) -> str:
    """A large file's pieces are hashed in parallel, and then their hashes."""
    starts = range(0, file.size() or 1, _PIECE_BYTES)
    with ThreadPoolExecutor(count_cores()) as pool:
        hashes = list(pool.map(partial(_hash_piece, file), starts))
    return xxhash.xxh3_128_hexdigest("".join(hashes).encode()) if hashes[1:] else hashes[0]


def _hash_piece(file: Location, start: int) -> str:
    digest = xxhash.xxh3_128()
    with file.open() as content:
        content.seek(start)
        for _ in range(_PIECE_BYTES // _READ_BYTES):
            digest.update(content.read(_READ_BYTES))
    return digest.hexdigest()


def save_frame(frame: "pd.DataFrame", scratch: Path, name: str = "") -> Source:
    file = locate(tempfile.mkdtemp(dir=scratch)) / "DataFrame"
    file.write_bytes(pack_table(convert_frame(frame)))
    fingerprint = _hash_file(file)
    # Named by content, so that two frames are never taken for editions of each other.
    name = name or f"DataFrame {fingerprint[:8]}"
    return Source(name, (replace(file, alias=name),), (Original(name, file.size(), fingerprint),))
