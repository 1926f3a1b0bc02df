"""Tells a file's format by its first bytes, and opens it."""

import io
import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, BinaryIO

import msgspec
import pyarrow as pa

from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_TABLE_BYTES
from cabcast.core.wording import option
from cabcast.filesystem import Location
from cabcast.tables import archives
from cabcast.tables.options import ReadOptions

PARQUET, PLAIN, WORKBOOK, ZIP, JSON_LIST = "parquet", "plain", "workbook", "zip", "JSON list"

_FORMATS = {
    rb"PAR1": PARQUET,
    rb"\x1f\x8b": "gzip",
    rb"BZh\d1AY": "bz2",
    rb"\x28\xb5/\xfd": "zstd",
    rb"PK\x03\x04": ZIP,
    rb"\xd0\xcf\x11\xe0": WORKBOOK,
    rb"(\xef\xbb\xbf)?\s*\[\s*\{": JSON_LIST,
}
_NOT_TABLES = {
    rb"version https://git-lfs": (
        "is a Git LFS pointer, not the data. Run `git lfs pull`, or download the file itself."
    ),
    rb"(?i)\s*<(!doctype|html|head|body|\?xml|error)": (
        "is a web page or XML, not a table: perhaps a failed download's error. Download it again."
    ),
    rb"PK\x03\x04|\xfd7zXZ|7z\xbc\xaf|Rar!": "is an archive. Unpack it, and give the files in it.",
    rb"\xff\xfe|\xfe\xff": "is UTF-16 text. Add {utf_16}, or save it as CSV UTF-8.",
    rb"%PDF|\x89PNG|[^\n]*[\x00-\x08]": (
        "is not a table. Give a CSV, Parquet or Excel file; for UTF-16 add {encoding}."
    ),
}


def detect_format(file: Location) -> str:
    """PARQUET, PLAIN, WORKBOOK, ZIP, JSON_LIST or the name of a compression."""
    if not file.exists():
        raise CabcastError(f"{file} does not exist. Check the path.")
    if file.is_folder():
        raise CabcastError(f"{file} is a folder. Give one file.")
    with file.open() as stream:
        if not stream.seekable():
            raise CabcastError(f"{file} is a pipe, and a table is read twice. Save it as a file.")
        start = stream.read(64)
    found = next((name for magic, name in _FORMATS.items() if re.match(magic, start)), PLAIN)
    return WORKBOOK if found == ZIP and archives.is_workbook(file) else found


def refuse_other_content(start: bytes, name: str) -> None:
    """Says what a file is, if its first bytes are not those of CSV or JSON lines."""
    if not start.strip():
        raise CabcastError(f"{name} is empty. Export or download it again.")
    if re.match(rb"\s*\[\s*[\[{]", start):
        raise explain_json(name)
    for magic, verdict in _NOT_TABLES.items():
        if re.match(magic, start[:2048]):
            options = {"encoding": option("encoding"), "utf_16": option("encoding", "utf-16")}
            raise CabcastError(f"{name} {verdict.format(**options)}")


def load_json(file: Location) -> Any:
    try:
        return json.loads(file.read_bytes())
    except (ValueError, RecursionError) as error:
        raise CabcastError(
            f"{file.title} is not valid JSON ({error}). Download or export it again."
        ) from error


def explain_json(name: str) -> CabcastError:
    return CabcastError(
        f"{name} is JSON, but not a whole list of objects, or one on each line. Export it again "
        "as JSON lines or CSV."
    )


@contextmanager
def open_text(
    file: Location, file_format: str, name: str, options: ReadOptions, member: str = ""
) -> Iterator[BinaryIO]:
    """A table as text in UTF-8. `member` is the file to read in a zip."""
    if file_format == WORKBOOK:
        from cabcast.tables.workbooks import convert_sheet

        yield io.BytesIO(convert_sheet(file.read_bytes(), name, options.sheet, options.decimal))
        return
    with _open_unpacked(file, file_format, name, member) as stream:
        if not options.encoding:
            yield stream
            return
        try:
            yield io.BufferedReader(
                pa.transcoding_input_stream(pa.PythonFile(stream, "r"), options.encoding, "utf-8")
            )
        except UnicodeError as error:
            raise CabcastError(
                f"{name} is not {options.encoding} text ({error}). Give another "
                f"{option('encoding')}."
            ) from None


def _open_unpacked(
    file: Location, file_format: str, name: str, member: str
) -> AbstractContextManager[BinaryIO]:
    if file_format == PLAIN:
        return file.open()
    if file_format == ZIP:
        return archives.open_member(file, name, member)
    if file_format == JSON_LIST:
        return io.BytesIO(_convert_list(file, name))
    return io.BufferedReader(_Unpacker(file.open(), file_format, name))


def _convert_list(file: Location, name: str) -> bytes:
    """A JSON list as JSON lines."""
    if file.size() > MAX_TABLE_BYTES:
        raise CabcastError(
            f"{name} is a JSON list of over {MAX_TABLE_BYTES >> 20} MB, which is the limit. "
            "Export it as JSON lines."
        )
    flat = file.read_bytes().removeprefix(BOM_UTF8).translate(None, b"\r\n")
    try:
        return b"\n".join(msgspec.json.decode(flat, type=list[msgspec.Raw]))
    except (msgspec.DecodeError, RecursionError):
        raise explain_json(name) from None


class _Unpacker(io.RawIOBase):
    """Decompresses a stream, and refuses one that is damaged or expands past the limit."""

    def __init__(self, packed: BinaryIO, compression: str, name: str) -> None:
        self._packed, self._compression, self._name = packed, compression, name
        self._stream = pa.CompressedInputStream(packed, compression)
        self._unpacked_bytes = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with naming_damage(self._name, self._compression):
            added = self._stream.readinto(buffer)
        self._unpacked_bytes += added
        archives.check_expansion(self._name, self._packed.tell(), self._unpacked_bytes)
        return int(added)

    def close(self) -> None:
        self._stream.close()
        super().close()


@contextmanager
def naming_damage(name: str, file_format: str) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowInvalid) as error:
        # Arrow reports damage as an OSError too, but one of no special kind and with no number.
        if isinstance(error, OSError) and (error.errno or type(error) is not OSError):
            raise
        kind = "Parquet" if file_format == PARQUET else file_format
        raise CabcastError(
            f"{name} is a {kind} file that is cut off or damaged. Download or copy it again."
        ) from error
