"""The tables of demand as Parquet. Their rows come in blocks: a feed's, or a summed load's."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.columns import NO_ZONE, Columns, Rows, concatenate
from cabcast.core.counts import Counts
from cabcast.core.trips import NO_TIME
from cabcast.core.zone_ids import sort_zones
from cabcast.store.catalog import Feed
from cabcast.tables.arrow import to_numpy
from cabcast.tables.parquet import decode_dictionary, encode_dictionary, pack_table, unpack_table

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
    names = sorted({sources[block] for block in ids})
    source_codes = np.array([names.index(sources[block]) for block in ids], np.int32)
    labels = {
        "source": encode_dictionary(source_codes.repeat(sizes), names),
        _BLOCK: encode_dictionary(np.arange(len(ids), dtype=np.int32).repeat(sizes), ids),
    }
    return pack_table(_encode(concatenate([blocks[block] for block in ids])) | labels)


def unpack_rows(content: bytes, kind: type[Rows]) -> Rows:
    return _decode(unpack_table(content, _list_columns(kind)), kind)


def unpack_blocks(content: bytes, kind: type[Rows]) -> dict[str, Rows]:
    table = unpack_table(content, [*_list_columns(kind), _BLOCK])
    rows, (codes, ids) = _decode(table, kind), decode_dictionary(table[_BLOCK])
    return {
        block: rows.select(codes == code) if ids[1:] else rows for code, block in enumerate(ids)
    }


def pack_days(facts: Counts) -> bytes:
    dates = pa.array((facts.times // DAY_SECONDS).view("datetime64[D]"))
    columns = _encode(facts)
    return pack_table({"date": dates, "zone": columns["zone"], "pickups": columns["pickups"]})


def unpack_days(content: bytes) -> Counts:
    table = unpack_table(content).rename_columns(["time", "zone", "pickups"])
    return _decode(table, Counts).drop_unused_zones()


def _list_columns(kind: type[Columns]) -> list[str]:
    return [_NAMES.get(field.name, field.name) for field in fields(kind)[1:]]


def _encode(rows: Columns) -> dict[str, pa.Array]:
    rows = rows.drop_unused_zones()
    columns = {}
    for name, array in sorted(rows.arrays.items(), key=lambda item: item[0] != "times"):
        if name.endswith("_codes"):
            codes = pa.array(array.astype(np.int32, copy=False), mask=_mask(array == NO_ZONE))
            column = pa.DictionaryArray.from_arrays(codes, pa.array(rows.zones, pa.string()))
        elif name.endswith("times"):
            column = pa.array(array * 1000, mask=_mask(array == NO_TIME)).view(pa.timestamp("ms"))
        else:
            column = pa.array(array, from_pandas=True)
        columns[_NAMES.get(name, name)] = column
    return columns


def _mask(is_null: np.ndarray) -> np.ndarray | None:
    return is_null if is_null.any() else None


def _decode(table: pa.Table, kind: type[Rows]) -> Rows:
    columns = {
        field.name: table[name].combine_chunks()
        for field, name in zip(fields(kind)[1:], _list_columns(kind), strict=True)
    }
    texts = {n: c.dictionary.to_pylist() for n, c in columns.items() if n.endswith("_codes")}
    zones = sort_zones(zone for listed in texts.values() for zone in listed)
    places = {zone: place for place, zone in enumerate(zones)}
    arrays: dict[str, Any] = {}
    for name, column in columns.items():
        if name in texts:
            codes = np.array([*(places[zone] for zone in texts[name]), NO_ZONE], np.int32)
            arrays[name] = codes.take(to_numpy(column.indices, NO_ZONE))
        elif name.endswith("times"):
            milliseconds = column.cast(pa.timestamp("ms")).view(pa.int64())
            arrays[name] = to_numpy(pc.divide(milliseconds, 1000), NO_TIME)
        else:
            arrays[name] = to_numpy(column)
    return kind(zones=zones, **arrays)
