"""Dataclasses of arrays, made small while they wait in memory or travel to a reduce."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any, Self, TypeVar

import msgspec
import numpy as np
import pyarrow as pa

from cabcast.core.blocks import fill_blocks
from cabcast.core.columns import Columns, Rows
from cabcast.core.zone_ids import sort_zones

Value = TypeVar("Value")


def pack(value: object) -> memoryview:
    """Its arrays have one dimension."""
    return memoryview(msgspec.msgpack.encode(value, enc_hook=_pack_array))


def unpack(packed: memoryview, kind: type[Value]) -> Value:
    """What was packed inside it stays packed, and is not copied."""
    return msgspec.msgpack.decode(packed, type=kind, dec_hook=_unpack_array)


@dataclass(frozen=True)
class PackedRows:
    zones: tuple[str, ...]
    length: int
    content: memoryview

    @classmethod
    def of(cls, rows: Columns) -> Self:
        return cls(rows.zones, len(rows), pack(rows))


def join_packed(parts: Sequence[PackedRows], kind: type[Rows]) -> Rows:
    """Their concatenation, made with only one of them unpacked at a time."""
    zones = sort_zones(chain.from_iterable({part.zones for part in parts}))
    edges = [0, *accumulate(part.length for part in parts)]
    arrays = (unpack(part.content, kind).recode(zones).arrays for part in parts)
    blocks = zip(map(slice, edges, edges[1:]), arrays, strict=True)
    return kind(zones=zones, **fill_blocks(blocks, edges[-1], axis=0))


def _pack_array(array: np.ndarray) -> tuple[str, str, int, int, memoryview]:
    """Whole numbers are counted from their least, in as few bytes as that takes."""
    narrow, least = array, 0
    if array.dtype.kind == "i" and len(array):
        least = int(array.min())
        narrow = np.empty(len(array), np.min_scalar_type(int(array.max()) - least))
        np.subtract(array, least, out=narrow, casting="unsafe")
    content = pa.compress(np.ascontiguousarray(narrow).view(np.uint8), "lz4_raw")
    return array.dtype.str, narrow.dtype.str, least, narrow.nbytes, memoryview(content)


def _unpack_array(_: type, fields: Any) -> np.ndarray:
    dtype, narrow_dtype, least, size, content = fields
    narrow = np.frombuffer(pa.decompress(content, size, "lz4_raw"), narrow_dtype)
    return np.add(narrow, least, dtype=dtype, casting="unsafe") if least else narrow.astype(dtype)
