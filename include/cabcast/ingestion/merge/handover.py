"""What the merge job's tasks hand on: small summaries, and files in the job's scratch folder."""

import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa

from cabcast.core.columns import Columns, Rows
from cabcast.core.counts import Counts
from cabcast.core.serialization import deserialize
from cabcast.filesystem import Location, locate
from cabcast.filesystem.location import naming_full_disk
from cabcast.filesystem.scratch import scratch_folder
from cabcast.ingestion.merge.tally import Tally
from cabcast.store.months import PackedMonth
from cabcast.tables.arrow import open_bytes


@dataclass
class MapOutput:
    """What a map found in its split."""

    tally: Tally = field(default_factory=Tally)
    url: str = ""  # of the rows that count, if there are any
    values: list[str] = field(default_factory=list)  # a count table's distinct counts, as text
    # The rest is about trips.
    rows: int = 0
    totals: list[Counts] = field(default_factory=list)  # the whole city's, by five minutes
    edges: list[int] = field(default_factory=list)  # each batch's first and last time
    zones: set[str] = field(default_factory=set)  # those with pickups
    all_zones: tuple[str, ...] = ()
    depots: set[str] = field(default_factory=set)
    highest_id: float = 0


@dataclass(frozen=True)
class MergeResult:
    """What the reduce makes of one source."""

    totals: Counts  # the whole city's, by five minutes or by a count table's step
    zones: tuple[str, ...]  # those with counts
    step_seconds: int  # five minutes for trips; a multiple of that, up to a day, for counts
    earliest: int  # the exact times of the first and last rows that count
    latest: int
    days_with_rows: np.ndarray  # datetime64[D]: rows that were set aside included
    rows_read: int
    set_aside: dict[str, int]  # by reason; the other rows count
    url: str = ""  # of a TLC month's sums, or of a count table's cells
    files: dict[str, int] = field(default_factory=dict)  # a log's rows at each URL, in its order
    all_zones: tuple[str, ...] = ()  # those with drop-offs too
    depots: tuple[str, ...] = ()  # as they are spelt; "" where a row names none
    highest_id: float = 0  # of the numbers that the ids end in; infinite if one ends in none
    is_step_evident: bool = True  # a table of a few scattered times may have a finer one
    days_with_weather: int = 0  # of `days_with_rows`
    holidays: tuple[str, ...] = ()  # the names of those among `days_with_rows`


def name_file(folder_url: str) -> Location:
    """A name of its own for each try, since a map may run twice."""
    return locate(folder_url) / uuid.uuid4().hex


def save_bytes(folder: Location, content: bytes) -> str:
    file = name_file(str(folder))
    with writing(file) as path:
        Path(path).write_bytes(content)
    return str(file)


@contextmanager
def writing(file: Location) -> Iterator[str]:
    """A local path, whose content is at `file` once the block ends."""
    with naming_full_disk(tempfile.gettempdir()):
        if file.is_local:
            yield str(file)
            return
        with scratch_folder() as folder:
            (local := folder / file.name).touch()
            yield str(local)
            locate(local).copy_to(file)


def fetch(url: str, spare: Path) -> Path:
    """A local path with the file's content: its own, or else `spare`."""
    if (file := locate(url)).is_local:
        return Path(url)
    file.copy_to(locate(spare))
    return spare


def save_rows(file: Location, rows: Columns) -> str:
    """In Arrow's own format, which on a local disk is little more than a copy."""
    table = pa.table(rows.arrays, metadata={"zones": msgspec.json.encode(rows.zones)})
    options = pa.ipc.IpcWriteOptions(compression=None if file.is_local else "zstd")
    with writing(file) as path, pa.ipc.new_stream(path, table.schema, options=options) as stream:
        stream.write_table(table)
    return str(file)


def load_rows(url: str, kind: type[Rows]) -> Rows:
    file = locate(url)
    with pa.OSFile(url) if file.is_local else open_bytes(file.read_bytes()) as stream:
        table = pa.ipc.open_stream(stream).read_all()
    zones = msgspec.json.decode(table.schema.metadata[b"zones"], type=tuple[str, ...])
    return kind(zones, **{name: table[name].to_numpy() for name in table.column_names})


def load_month(url: str) -> PackedMonth:
    return deserialize(locate(url).read_bytes(), PackedMonth)
