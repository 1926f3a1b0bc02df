"""The files in which a task hands its rows on. They lie in the job's scratch folder."""

import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import pyarrow as pa

from cabcast.core.columns import Columns, Rows
from cabcast.core.serialization import deserialize, serialize
from cabcast.core.trips import Measures, Routes, TripSums
from cabcast.filesystem import Location, locate
from cabcast.filesystem.location import naming_full_disk
from cabcast.ingestion.merge.plan import SourcePlan
from cabcast.store.months import Block, PackedMonth, pack_month


def name_file(folder_url: str) -> Location:
    """A name of its own for each try, since a map may run twice."""
    return locate(folder_url) / uuid.uuid4().hex


@contextmanager
def writing(file: Location) -> Iterator[str]:
    """A local path, whose content is at `file` once the block ends."""
    with naming_full_disk(tempfile.gettempdir()):
        if file.is_local:
            yield str(file)
            return
        with tempfile.NamedTemporaryFile(prefix="cabcast-") as local:
            yield local.name
            locate(local.name).copy_to(file)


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
    with tempfile.NamedTemporaryFile(prefix="cabcast-") as spare:
        table = pa.ipc.open_stream(pa.OSFile(str(fetch(url, Path(spare.name))))).read_all()
    arrays = {name: table[name].to_numpy() for name in table.column_names}
    return kind(
        msgspec.json.decode(table.schema.metadata[b"zones"], type=tuple[str, ...]), **arrays
    )


def save_month(file: Location, source: SourcePlan, sums: TripSums) -> str:
    """As the store will hold it, if it has nothing else in that month."""
    packed = pack_month(str(source.month), {source.load_id: Block.of(source.stored_name, sums)})
    with writing(file) as path:
        Path(path).write_bytes(serialize(packed))
    return str(file)


def load_month(url: str) -> PackedMonth:
    return deserialize(locate(url).read_bytes(), PackedMonth)


def save_sums(file: Location, sums: TripSums) -> str:
    save_rows(file.parent / f"{file.name}.routes", sums.routes)
    return save_rows(file, sums.measures)


def load_sums(url: str) -> TripSums:
    return TripSums(load_rows(url, Measures), load_rows(f"{url}.routes", Routes))
