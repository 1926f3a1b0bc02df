"""Streams some columns of a file, or of one part of it, in bounded memory."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest

import pyarrow as pa
import pyarrow.compute as pc

from cabcast.filesystem import locate
from cabcast.tables.blocks import RowBatch, read_blocks, refuse_cut, split_rows
from cabcast.tables.json_lines import split_objects
from cabcast.tables.layout import Layout, iterate_members
from cabcast.tables.opening import PARQUET
from cabcast.tables.parquet import open_parquet, read_row_groups, read_schema

# Someone who types a few rows may leave out the last one's optional fields.
_TYPED_ROWS = 50
_ENDING_BYTES = 1 << 14


def divide(layout: Layout, columns: Sequence[str], part_bytes: int) -> list[range | None]:
    """Parts that can be read in parallel: ranges of bytes or row groups. None is the whole file."""
    file = locate(layout.url)
    size = file.size()
    if layout.format == PARQUET:
        with open_parquet(file, layout.name) as parquet:
            first, last = 0, parquet.num_row_groups
    elif layout.is_seekable and not layout.has_quoted_line_ends:
        first, last = layout.first_byte, size
    else:
        return [None]
    # An odd last part would leave a core idle.
    count = min(2 * -(-size // (2 * part_bytes)), last - first) if size > part_bytes else 1
    if count <= 1:
        return [None]
    if layout.is_seekable and not layout.fields:  # no part can tell that it holds the last row
        stored = layout.stored
        needed = [place for place, name in enumerate(stored.columns, 1) if name in columns]
        with file.open() as stream:
            stream.seek(max(first, size - _ENDING_BYTES))
            refuse_cut(stream.read(), stored, max(needed, default=1))
    edges = [first + (last - first) * part // count for part in range(count + 1)]
    return list(map(range, edges, edges[1:]))


def find_bytes(layout: Layout, part: range | None) -> tuple[int, int]:
    """Where in its file one of `divide`'s parts starts and stops."""
    file = locate(layout.url)
    if part is None:
        return 0, file.size()
    if layout.format != PARQUET:
        return part.start, part.stop
    with open_parquet(file, layout.name) as parquet:
        groups = map(parquet.metadata.row_group, part)
        chunks = [group.column(place) for group in groups for place in range(group.num_columns)]
        start = min(chunk.dictionary_page_offset or chunk.data_page_offset for chunk in chunks)
        return start, start + sum(chunk.total_compressed_size for chunk in chunks)


def read_types(layout: Layout) -> dict[str, pa.DataType]:
    """The type of each column of a Parquet file or a frame. Empty for a text file."""
    if layout.format != PARQUET:
        return {}
    if layout.frame is not None:
        types = layout.frame.schema.types
    else:
        with open_parquet(locate(layout.url), layout.name) as parquet:
            types = read_schema(parquet).types
    return dict(zip_longest(layout.columns, types, fillvalue=pa.string()))


def read_batches(
    layout: Layout,
    columns: Sequence[str],
    part: range | None = None,
    *,
    optional: bool = False,
    extras: Sequence[str] = (),
    types: Mapping[str, pa.DataType] | None = None,
) -> Iterator[RowBatch]:
    """A row that stops before the last of `columns` is malformed, unless they are `optional`.

    `extras` follow them in each batch, and a row may stop before those.
    With `types`, the compiled kernel parses a CSV, which pays only for a large input. Each batch
    then has a column in its type, or as text if some cell is not of that type.
    """
    stored, wanted = layout.stored, (*columns, *extras)
    if layout.date_parts and layout.columns[-1] in wanted:
        columns = (*layout.date_parts, *columns)
    columns = [name for name in dict.fromkeys(columns) if name in stored.columns]
    columns = columns or stored.columns[:1]  # which tells how many rows there are
    extras = [name for name in extras if name in stored.columns and name not in columns]
    types = types and {name: kind for name, kind in types.items() if name in stored.columns}
    for member in iterate_members(stored):
        for batch in _read_table(member, columns, part, optional, extras, types):
            arrays = dict(zip((*columns, *extras), batch.columns, strict=True))
            yield replace(batch, columns=[_take_column(layout, arrays, name) for name in wanted])


def _take_column(layout: Layout, arrays: dict[str, pa.Array], name: str) -> pa.Array:
    if name in arrays:
        return arrays[name]
    if name in layout.partitions:
        return pa.repeat(layout.partitions[name], len(next(iter(arrays.values()))))
    parts = [_take_column(layout, arrays, part).cast(pa.string()) for part in layout.date_parts]
    is_whole = pc.greater(pc.binary_length(parts[-1]), 4)  # A day may be a date itself.
    return pc.if_else(is_whole, parts[-1], pc.binary_join_element_wise(*parts, "-"))


def _read_table(
    layout: Layout,
    columns: Sequence[str],
    part: range | None,
    optional: bool,
    extras: Sequence[str],
    types: Mapping[str, pa.DataType] | None,
) -> Iterator[RowBatch]:
    wanted = [layout.columns.index(column) for column in (*columns, *extras)]
    if layout.frame is not None:
        yield RowBatch([layout.frame.column(place) for place in wanted])
        return
    if layout.format == PARQUET:
        yield from map(RowBatch, read_row_groups(locate(layout.url), layout.name, wanted, part))
        return
    if layout.fields:
        fields = [layout.fields[place] for place in wanted]
        yield from (RowBatch(*split_objects(block, fields)) for block in read_blocks(layout, part))
        return
    least_fields = 1 if optional else max(wanted[: len(columns)]) + 1
    kinds = None if types is None else {layout.columns.index(c): t for c, t in types.items()}
    rows = short_rows = 0
    ending = b""
    for block in read_blocks(layout, part):
        batch = split_rows(block, layout, wanted, least_fields, kinds)
        rows += len(batch.columns[0])
        short_rows += batch.short_rows
        ending = (ending + block[-_ENDING_BYTES:])[-_ENDING_BYTES:]
        yield batch
    if part is not None:
        return
    if not optional:
        refuse_cut(ending, layout, least_fields)
    elif short_rows == 1 and rows > _TYPED_ROWS:
        refuse_cut(ending, layout, len(layout.columns))
