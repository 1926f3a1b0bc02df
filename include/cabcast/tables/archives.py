"""Zip files of tables."""

import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from cabcast.core.errors import CabcastError
from cabcast.core.limits import FREE_EXPANSION_BYTES, MAX_EXPANSION_RATIO, MAX_ZIP_FILES
from cabcast.filesystem import Location

_SKIPPED = re.compile(r"(?i)(^|/)([._]|(readme|licen[cs]e)[^/]*$)")
_CSV_SUFFIXES = (".csv", ".tsv")
_WORKBOOK_PARTS = frozenset({"xl/workbook.xml", "xl/workbook.bin", "META-INF/manifest.xml"})


@contextmanager
def open_archive(file: Location, name: str) -> Iterator[zipfile.ZipFile]:
    """The library reads no further than a file's listed size, so the listing bounds the work."""
    try:
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            members = archive.infolist()
            check_expansion(name, file.size(), sum(member.file_size for member in members))
            if len(members) > MAX_ZIP_FILES:
                raise CabcastError(
                    f"{name} holds over {MAX_ZIP_FILES:,} files, which is the limit. Unpack it."
                )
            if any(member.flag_bits & 1 for member in members):
                raise CabcastError(f"{name} has a password. Unpack it, and give the files in it.")
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise CabcastError(
            f"{name} is a zip file or workbook that is cut off or damaged. Download or copy it "
            "again."
        ) from error
    except NotImplementedError as error:
        raise CabcastError(f"{name} cannot be unpacked ({error}). Unpack it first.") from error


@contextmanager
def open_member(file: Location, name: str, member: str) -> Iterator[BinaryIO]:
    with open_archive(file, name) as archive, archive.open(member) as stream:
        yield cast(BinaryIO, stream)


def check_expansion(name: str, packed_bytes: int, unpacked_bytes: int) -> None:
    if unpacked_bytes > max(FREE_EXPANSION_BYTES, MAX_EXPANSION_RATIO * packed_bytes):
        raise CabcastError(
            f"{name} unpacks to over {MAX_EXPANSION_RATIO} times its size, which is the limit. "
            "If it really is a table, unpack it first."
        )


def _list_files(archive: zipfile.ZipFile) -> list[str]:
    """In order of name, without folders, read-mes, and hidden files such as macOS adds."""
    names = sorted({name for name in archive.namelist() if not name.endswith("/")})
    return [name for name in names if not _SKIPPED.search(name.removeprefix("./"))]


def is_workbook(file: Location) -> bool:
    with open_archive(file, file.title) as archive:
        return not _WORKBOOK_PARTS.isdisjoint(archive.namelist())


def list_tables(file: Location, name: str) -> list[str]:
    """A zip's CSV files or, if it has none, its text files."""
    with open_archive(file, name) as archive:
        names = _list_files(archive)
    for suffixes in (_CSV_SUFFIXES, ".txt"):
        if tables := [each for each in names if each.lower().endswith(suffixes)]:
            return tables
    raise CabcastError(f"{name} holds no CSV file. Unpack it, and give the files in it.")


def is_folder_archive(file: Location) -> bool:
    """Whether it is a zip to take as a folder: a lone CSV file or shapefile is read in place."""
    with file.open() as stream:
        if stream.read(4) != b"PK\x03\x04" or is_workbook(file):
            return False
    with open_archive(file, file.title) as archive:
        names = [name.lower() for name in _list_files(archive)]
    if any(name.endswith(_CSV_SUFFIXES) for name in names):
        return len(names) > 1
    return not any(name.endswith(".shp") for name in names)


def unpack_archive(file: Location, folder: Path) -> None:
    with open_archive(file, file.title) as archive:
        names = _list_files(archive)
        if shutil.disk_usage(folder).free < sum(archive.getinfo(n).file_size for n in names):
            raise CabcastError(
                f"{file} does not fit in {folder} unpacked. Set TMPDIR to a larger disk."
            )
        archive.extractall(folder, names)
