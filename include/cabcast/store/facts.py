"""The tables of demand as Parquet. Their rows come in blocks: a feed's, or a summed load's."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.columns import NO_ZONE, Columns, Rows, concatenate
from cabcast.core.counts import Counts, Grid
from cabcast.core.trips import NO_TIME
from cabcast.core.zone_ids import sort_zones
from cabcast.tables.arrow import open_bytes, to_numpy
from cabcast.tables.parquet import encode_dictionary, pack_table, unpack_table

_BLOCK = "load"
_BATCH_ROWS = 1 << 18
_NAMES = {
    "times": "time",
    "zone_codes": "zone",
    **{f"{name}_times": f"{name}_time" for name in ("dropoff", "booked", "wanted", "pickup")},
    "dropoff_codes": "dropoff_zone",
}


def name_block(feed: int) -> str:
    return f"feed-{feed}"


def list_columns(kind: type[Columns]) -> list[str]:
    return [_NAMES.get(field.name, field.name) for field in fields(kind)[1:]]


def pack_rows(rows: Columns) -> bytes:
    return pack_table(_encode(rows))


def pack_blocks(blocks: Mapping[str, Columns], sources: Mapping[str, str]) -> bytes:
    """`sources` has each block's feed or TLC month."""
    ids = sorted(blocks)
    sizes = [len(blocks[block]) for block in ids]
    labels = {"source": _label([sources[n] for n in ids], sizes), _BLOCK: _label(ids, sizes)}
    return pack_table(_encode(concatenate([blocks[block] for block in ids])) | labels)


def unpack_rows(content: bytes, kind: type[Rows]) -> Rows:
    return decode_rows(unpack_table(content, list_columns(kind)), kind)


def unpack_column(content: bytes, column: str) -> Counts:
    """One column of any table of times and zones, without its rows of zero."""
    table = unpack_table(content, ["time", "zone", column]).rename_columns({column: "pickups"})
    counts = decode_rows(table, Counts)
    return counts.select(counts.pickups > 0)


def unpack_blocks(content: bytes, kind: type[Rows]) -> dict[str, Rows]:
    rows, labels = unpack_rows(content, kind), unpack_table(content, [_BLOCK])[0].combine_chunks()
    codes = to_numpy(labels.indices)
    return {block: rows.select(codes == n) for n, block in enumerate(labels.dictionary.to_pylist())}


def pack_days(facts: Counts) -> bytes:
    dates = pa.array((facts.times // DAY_SECONDS).view("datetime64[D]"))
    columns = _encode(facts)
    return pack_table({"date": dates, "zone": columns["zone"], "pickups": columns["pickups"]})


def unpack_days(content: bytes) -> Counts:
    return decode_rows(unpack_table(content).rename_columns({"date": "time"}), Counts)


def list_daily_zones(content: bytes) -> tuple[str, ...]:
    """Those that have a row in a file of daily pickups."""
    return sort_zones(unpack_table(content, ["zone"])["zone"].unique().to_pylist())


def unpack_daily_grid(content: bytes, times: np.ndarray) -> Grid:
    """The pickups on the consecutive days that begin at `times`, read a batch at a time."""
    zones = list_daily_zones(content)
    places = {zone: place for place, zone in enumerate(zones)}
    grid = np.zeros(len(times) * len(zones))
    for batch in pq.ParquetFile(open_bytes(content)).iter_batches(_BATCH_ROWS, use_threads=False):
        dates, names, pickups = batch["date"], batch["zone"], batch["pickups"]
        columns = np.array([places.get(zone, 0) for zone in names.dictionary.to_pylist()])
        rows = to_numpy(dates.view(pa.int32())) - times[0] // DAY_SECONDS
        inside = (rows >= 0) & (rows < len(times))
        cells = rows * len(zones) + columns.take(to_numpy(names.indices))
        np.add.at(grid, cells[inside], to_numpy(pickups)[inside].astype(float))
    return Grid(times.view("datetime64[s]"), zones, grid.reshape(len(times), len(zones)))


def encode_zones(codes: np.ndarray, zones: tuple[str, ...]) -> pa.Array:
    indices = mask(codes.astype(np.int32, copy=False), codes == NO_ZONE)
    return pa.DictionaryArray.from_arrays(indices, pa.array(zones, pa.string()), safe=False)


def mask(values: np.ndarray, is_null: np.ndarray) -> pa.Array:
    return pa.array(values, mask=is_null if is_null.any() else None)


def decode_rows(table: pa.Table, kind: type[Rows], **blanks: int) -> Rows:
    """`blanks` stand for the nulls of columns that hold neither times nor zones."""
    names = (field.name for field in fields(kind)[1:])
    columns = {name: table[_NAMES.get(name, name)].combine_chunks() for name in names}
    texts = {n: c.dictionary.to_pylist() for n, c in columns.items() if n.endswith("_codes")}
    zones = sort_zones(zone for listed in texts.values() for zone in listed)
    places = {zone: place for place, zone in enumerate(zones)}
    arrays: dict[str, Any] = {}
    for name, column in columns.items():
        if name in texts:
            codes = np.array([*(places[zone] for zone in texts[name]), NO_ZONE], np.int32)
            arrays[name] = codes.take(to_numpy(column.indices, NO_ZONE))
        elif pa.types.is_temporal(column.type):
            arrays[name] = to_numpy(column).astype("datetime64[s]").view(np.int64)
        else:
            arrays[name] = to_numpy(column, NO_TIME if name.endswith("times") else blanks.get(name))
    return kind(zones=zones, **arrays)


def _label(names: list[str], sizes: list[int]) -> pa.Array:
    distinct = sorted(set(names))
    codes = np.array([distinct.index(name) for name in names], np.int32)
    return encode_dictionary(codes.repeat(sizes), distinct)


def _encode(rows: Columns) -> dict[str, pa.Array]:
    rows, columns = rows.drop_unused_zones(), {}
    for name, array in sorted(rows.arrays.items(), key=lambda item: item[0] != "times"):
        if name.endswith("_codes"):
            column = encode_zones(array, rows.zones)
        elif name.endswith("times"):
            column = pa.array(array * 1000).view(pa.timestamp("ms"))
        else:
            column = pa.array(array, from_pandas=True)
        columns[_NAMES.get(name, name)] = column
    return columns
