"""From the paths and frames that a user gives to the sources that they hold."""

import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import xxhash

from cabcast.errors import CabcastError
from cabcast.files import Location, locate
from cabcast.files.columns import pack_table
from cabcast.jobs.local import count_cores
from cabcast.store import paths
from cabcast.store.catalog import Original
from cabcast.tables.table import convert_frame

if TYPE_CHECKING:
    import pandas as pd

Input: TypeAlias = "str | os.PathLike[str] | Location | pd.DataFrame"

_DATA_SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".gz", ".bz2", ".zst", ".parquet", ".pq"),
    *(".json", ".geojson", ".zip", ".shp"),
    *(".xlsx", ".xls"),  # These are refused with advice, which is better than passing them over.
)
_NOT_DATA_PREFIXES = (".", "_", "~$", "readme", "license", "licence")
_PIECE_BYTES, _READ_BYTES = 32 << 20, 1 << 19
_PART_PREFIXES = ("part-", "part.")


@dataclass(frozen=True)
class Source:
    """One file, or the part files of one folder."""

    name: str
    files: tuple[Location, ...]
    originals: tuple[Original, ...]


def find_sources(given: Input, scratch: Path) -> list[Source]:
    """A frame is written to `scratch`, so that it is read just as a file would be."""
    if not isinstance(given, str | os.PathLike | Location):
        return [_save_frame(given, scratch)]
    place = locate(given)
    if place.is_local:
        place = locate(os.path.normpath(str(place)))
    if not place.exists():
        raise CabcastError(f"{given} does not exist. Check the path.")
    found = list(_search(place)) if place.is_folder() else [_gather(str(place), [place])]
    if not found:
        raise CabcastError(f"{given} holds no data files. cabcast reads CSV and Parquet tables.")
    return found


def _search(folder: Location) -> Iterator[Source]:
    entries = [e for e in folder.children() if not e.name.lower().startswith(_NOT_DATA_PREFIXES)]
    if any(entry.name == paths.CATALOG_COPY for entry in entries):
        return  # A store that lies among the user's files is not one of them.
    parts = [entry for entry in entries if entry.name.lower().startswith(_PART_PREFIXES)]
    if parts:
        yield _gather(str(folder), parts)
    for entry in entries:
        if entry.is_folder():
            yield from _search(entry)
        elif entry not in parts and entry.name.lower().endswith(_DATA_SUFFIXES):
            yield _gather(str(entry), [entry])


def _gather(name: str, files: list[Location]) -> Source:
    originals = (Original(str(file), file.size(), _take_fingerprint(file)) for file in files)
    return Source(name, tuple(files), tuple(originals))


def _take_fingerprint(file: Location) -> str:
    """A large file's pieces are hashed side by side, and then their hashes."""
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


def _save_frame(frame: "pd.DataFrame", scratch: Path) -> Source:
    file = locate(tempfile.mkdtemp(dir=scratch)) / "DataFrame"
    file.write_bytes(pack_table(convert_frame(frame)))
    fingerprint = _take_fingerprint(file)
    # Named by content, so that two frames are never taken for editions of each other.
    name = f"DataFrame {fingerprint[:8]}"
    return Source(name, (file,), (Original(name, file.size(), fingerprint),))
