"""JSON lines: an object for each row. A nested field is a column, named by dots."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.json as arrow_json

from cabcast.tables.arrow import flatten, open_bytes, simplify

_TYPES = {
    frozenset(): "string",
    frozenset({str}): "string",
    frozenset({bool}): "bool",
    frozenset({int}): "int64",
    frozenset({float}): "double",
    frozenset({int, float}): "double",
}


@dataclass(frozen=True)
class Field:
    path: tuple[str, ...]
    type: str | None  # Arrow's name for it, if the first rows' values are all of one plain type

    @property
    def name(self) -> str:
        return ".".join(self.path)


def find_fields(lines: Iterable[bytes]) -> tuple[Field, ...]:
    """Those that any of these lines has."""
    kinds: dict[tuple[str, ...], set[type]] = defaultdict(set)
    for row in map(decode_row, lines):
        for path, value in _walk(row or {}, ()):
            kinds[path].update(() if value is None else [type(value)])
    parents = {path[:length] for path in kinds for length in range(len(path))}
    return tuple(
        Field(path, _TYPES.get(frozenset(found)))
        for path, found in kinds.items()
        if path not in parents
    )


def split_objects(block: bytearray, fields: Sequence[Field]) -> tuple[list[pa.Array], list[str]]:
    """Each field as text, and the lines that are not objects.

    The types are given, since Arrow would turn text into times and drop their UTC offsets.
    """
    if all(field.type for field in fields):
        with suppress(pa.ArrowInvalid):  # A value is of another type, or a line is damaged.
            table = arrow_json.read_json(
                open_bytes(block),
                arrow_json.ReadOptions(use_threads=False, block_size=len(block) + 1),
                arrow_json.ParseOptions(
                    pa.schema(_nest(fields, 0)), unexpected_field_behavior="ignore"
                ),
            )
            table = flatten(table)
            return [simplify(table[field.name].cast(pa.string())) for field in fields], []
    rows = [(line, decode_row(line)) for line in block.splitlines() if line.strip()]
    objects = [row for _, row in rows if row is not None]
    columns = [pa.array([_spell(row, f.path) for row in objects], pa.string()) for f in fields]
    return columns, [line[:200].decode(errors="replace") for line, row in rows if row is None]


def decode_row(line: bytes | bytearray) -> dict[str, Any] | None:
    """None if the line is not an object."""
    try:
        row = json.loads(line.decode(errors="replace"))  # which takes NaN, as Arrow does
    except (ValueError, RecursionError):
        return None
    return row if isinstance(row, dict) else None


def _walk(row: dict[str, Any], above: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in row.items():
        path = (*above, key)
        yield from _walk(value, path) if isinstance(value, dict) else [(path, value)]


def _nest(fields: Sequence[Field], depth: int) -> list[tuple[str, pa.DataType]]:
    by_key: dict[str, list[Field]] = defaultdict(list)
    for field in fields:
        by_key[field.path[depth]].append(field)
    return [
        (key, pa.struct(_nest(below, depth + 1)))
        if below[0].path[depth + 1 :]
        else (key, pa.type_for_alias(below[0].type))
        for key, below in by_key.items()
    ]


def _spell(value: Any, path: tuple[str, ...]) -> str | None:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # JSON can escape half of a character.
    return None if value is None else json.dumps(value)
