"""The tables of demand as Parquet. Their rows come in blocks: a feed's, or a summed load's."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.columns import NO_ZONE, Columns, Rows, concatenate, is_repeated, repeat_value
from cabcast.core.counts import Counts
from cabcast.core.trips import NO_TIME
from cabcast.core.zone_ids import sort_zones
from cabcast.store.catalog import Feed
from cabcast.tables.arrow import open_bytes, to_numpy
from cabcast.tables.parquet import (
    decode_dictionary,
    encode_dictionary,
    find_constants,
    pack_table,
    repeat_cell,
    unpack_table,
)

_BLOCK = "load"
_NAMES = {
    "times": "time",
    "zone_codes": "zone",
    "dropoff_times": "dropoff_time",
    "dropoff_codes": "dropoff_zone",
}


def name_block(feed: Feed) -> str:
    return f"feed-{feed.number}"


def pack_rows(rows: Columns) -> bytes:
    return pack_table(_encode(rows))


def pack_blocks(blocks: Mapping[str, Columns], sources: Mapping[str, str]) -> bytes:
    """`sources` has the name that each block goes by."""
    ids = sorted(blocks)
    sizes = [len(blocks[block]) for block in ids]
    labels = {"source": _label([sources[n] for n in ids], sizes), _BLOCK: _label(ids, sizes)}
    return pack_table(_encode(concatenate([blocks[block] for block in ids])) | labels)


def unpack_rows(content: bytes, kind: type[Rows]) -> Rows:
    return _decode(content, kind, _list_columns(kind))


def unpack_blocks(content: bytes, kind: type[Rows]) -> dict[str, Rows]:
    rows, (codes, ids) = (
        unpack_rows(content, kind),
        decode_dictionary(unpack_table(content, [_BLOCK])[0]),
    )
    return {
        block: rows.select(codes == code) if ids[1:] else rows for code, block in enumerate(ids)
    }


def pack_days(facts: Counts) -> bytes:
    dates = pa.array((facts.times // DAY_SECONDS).view("datetime64[D]"))
    columns = _encode(facts)
    return pack_table({"date": dates, "zone": columns["zone"], "pickups": columns["pickups"]})


def unpack_days(content: bytes) -> Counts:
    return _decode(content, Counts, ["zone", "date", "pickups"]).drop_unused_zones()


def _label(names: list[str], sizes: list[int]) -> pa.ChunkedArray:
    distinct = sorted(set(names))
    cells = encode_dictionary(np.array([*map(distinct.index, names)]), distinct)
    columns = (repeat_cell(cells[n : n + 1], size) for n, size in enumerate(sizes))
    return pa.chunked_array([chunk for column in columns for chunk in column.chunks], cells.type)


def _list_columns(kind: type[Columns]) -> list[str]:
    return [_NAMES.get(field.name, field.name) for field in fields(kind)[1:]]


def _encode(rows: Columns) -> dict[str, pa.Array | pa.ChunkedArray]:
    rows = rows.drop_unused_zones()
    return {
        _NAMES.get(name, name): repeat_cell(_encode_column(name, array[:1], rows.zones), len(array))
        if is_repeated(array)
        else _encode_column(name, array, rows.zones)
        for name, array in sorted(rows.arrays.items(), key=lambda item: item[0] != "times")
    }


def _encode_column(name: str, array: np.ndarray, zones: tuple[str, ...]) -> pa.Array:
    if name.endswith("_codes"):
        codes = pa.array(array.astype(np.int32, copy=False), mask=_mask(array == NO_ZONE))
        return pa.DictionaryArray.from_arrays(codes, pa.array(zones, pa.string()), safe=False)
    if name.endswith("times"):
        return pa.array(array * 1000, mask=_mask(array == NO_TIME)).view(pa.timestamp("ms"))
    return pa.array(array, from_pandas=True)


def _mask(is_null: np.ndarray) -> np.ndarray | None:
    return is_null if is_null.any() else None


def _decode(content: bytes, kind: type[Rows], names: list[str]) -> Rows:
    """`names` has the column for each of the kind's arrays."""
    parquet = pq.ParquetFile(open_bytes(content))
    constants = find_constants(parquet)
    table = parquet.read([name for name in names if name not in constants])
    columns = {field.name: name for field, name in zip(fields(kind)[1:], names, strict=True)}
    coded = {f: table[name].combine_chunks() for f, name in columns.items() if f.endswith("_codes")}
    texts = {field: column.dictionary.to_pylist() for field, column in coded.items()}
    zones = sort_zones(zone for listed in texts.values() for zone in listed)
    places = {zone: place for place, zone in enumerate(zones)}
    arrays: dict[str, Any] = {}
    for field, name in columns.items():
        if name in constants:
            arrays[field] = repeat_value(constants[name], table.num_rows)
        elif field in coded:
            codes = np.array([*(places[zone] for zone in texts[field]), NO_ZONE], np.int32)
            arrays[field] = codes.take(to_numpy(coded[field].indices, NO_ZONE))
        else:
            arrays[field] = table[name].to_numpy()
            if field.endswith("times"):
                arrays[field] = arrays[field].astype("M8[s]").view(np.int64)
    return kind(zones=zones, **arrays)
