"""JSON lines: an object for each row. A nested field is a column, named by dots."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec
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

_Path = tuple[str, ...]


@dataclass(frozen=True)
class Field:
    path: _Path
    type: str | None  # Arrow's name for it, if the values seen are all of one plain type

    @property
    def name(self) -> str:
        return ".".join(self.path)


def find_fields(blocks: Iterable[bytes]) -> tuple[Field, ...]:
    """Those that any row has. Only a block with a new field is looked at row by row."""
    types: dict[_Path, set[type]] = defaultdict(set)
    leaves: list[_Path] = []
    for block in blocks:
        # Raw takes any value unparsed. A field that has only been null may yet hold an object.
        known = {path: msgspec.Raw if types[path] else None for path in leaves}
        with suppress(msgspec.DecodeError, ValueError, RecursionError):
            msgspec.json.Decoder(_nest(known, _as_struct)).decode_lines(block)
            continue
        for row in map(decode_row, block.splitlines()):
            for path, value in _walk(row or {}, ()):
                types[path].update(() if value is None else [type(value)])
        parents = {path[:length] for path in types for length in range(len(path))}
        leaves = [path for path in types if path not in parents]
    return tuple(Field(path, _TYPES.get(frozenset(types[path]))) for path in leaves)


def split_objects(block: bytearray, fields: Sequence[Field]) -> tuple[list[pa.Array], list[str]]:
    """Each field as text, and the lines that are not objects.

    The types are given, since Arrow would turn text into times and drop their UTC offsets.
    """
    if all(field.type for field in fields):
        row_type = _nest({f.path: pa.type_for_alias(f.type) for f in fields}, pa.struct)
        with suppress(pa.ArrowInvalid):  # A value is of another type, or a line is damaged.
            table = arrow_json.read_json(
                open_bytes(block),
                arrow_json.ReadOptions(use_threads=False, block_size=len(block) + 1),
                arrow_json.ParseOptions(pa.schema(row_type), unexpected_field_behavior="ignore"),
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


def _walk(row: dict[str, Any], above: _Path) -> Iterator[tuple[_Path, Any]]:
    for key, value in row.items():
        path = (*above, key)
        yield from _walk(value, path) if isinstance(value, dict) else [(path, value)]


def _nest(types: Mapping[_Path, Any], make_struct: Callable[[dict[str, Any]], Any]) -> Any:
    """The type of an object that has these types at these paths."""
    if () in types:
        return types[()]
    by_key: dict[str, dict[_Path, Any]] = defaultdict(dict)
    for path, kind in types.items():
        by_key[path[0]][path[1:]] = kind
    return make_struct({key: _nest(below, make_struct) for key, below in by_key.items()})


def _as_struct(types: dict[str, Any]) -> Any:
    """A type that refuses any other key. A key need not be a Python name, so each has an alias."""
    keys = {f"field{place}": key for place, key in enumerate(types)}
    fields = [(alias, types[key], None) for alias, key in keys.items()]
    return msgspec.defstruct("Row", fields, rename=keys, forbid_unknown_fields=True) | None


def _spell(value: Any, path: _Path) -> str | None:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # JSON can escape half of a character.
    return None if value is None else json.dumps(value)
