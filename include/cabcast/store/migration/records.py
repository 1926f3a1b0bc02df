"""Older records. Version 1 kept only sums, and version 2 gave a withdrawal a row of its own."""

from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabcast.core.counts import BLANK, Counts, concatenate_counts
from cabcast.core.errors import OutageError
from cabcast.store import paths, spans
from cabcast.store.catalog import Load, Service
from cabcast.store.facts import name_block, pack_blocks, unpack_blocks
from cabcast.store.records import RECORD, expand_counts, fill_columns, pack_records
from cabcast.store.snapshot import Converters, Snapshot
from cabcast.tables.parquet import unpack_table

_RENAMED = {f"{n}s": n for n in ("id", "vehicle", "key", "feed", "first_load", "last_load")}
_RENAMED |= {"is_rough": "is_coarse", "is_numbered": "is_id_numbered"}


class OldRecords:
    def __init__(self, old: Snapshot, service: str, summed: list[Load]) -> None:
        """`summed` are the loads of version 1 that have a feed."""
        self._old, self._service, self._summed = old, service, summed
        self._files = old.list_files(paths.of_service(paths.RECORDS, service))

    def list_converters(self, entry: Service) -> Converters:
        sources = {name_block(feed.number): feed.name for feed in entry.feeds}
        sources |= {load.id: load.source for load in entry.loads}
        found: Converters = {path: partial(self._convert, path) for path in self._files}
        for month in spans.list_months(span for load in self._summed for span in load.spans):
            records = paths.monthly(paths.RECORDS, self._service, month)
            facts = paths.monthly(paths.FACTS, self._service, month)
            if records not in found and self._old.holds(facts):
                found[records] = partial(self._expand, facts)
                found[facts] = partial(self._relabel, facts, sources)
        return found

    @cached_property
    def withdrawn(self) -> Counter[int]:
        """The trips and cells that each load withdrew."""
        return Counter(self._withdrawals["withdrawn_by"].to_pylist() if self._files else ())

    def _expand(self, facts: str) -> bytes:
        blocks = unpack_blocks(self._old.read(facts), Counts)
        held = (load for load in self._summed if load.id in blocks)
        return pack_records([expand_counts(blocks[n.id], next(iter(n.feeds)), [n]) for n in held])

    def _relabel(self, facts: str, sources: dict[str, str]) -> bytes:
        """With a block for each feed, in place of one for each load."""
        labels = {load.id: name_block(next(iter(load.feeds))) for load in self._summed}
        parts = defaultdict(list)
        for label, counts in unpack_blocks(self._old.read(facts), Counts).items():
            parts[labels.get(label, label)].append(counts)
        blocks = {label: concatenate_counts(own).sum_by(1) for label, own in parts.items()}
        return pack_blocks(blocks, sources)

    def _convert(self, path: str) -> bytes:
        old = unpack_table(self._old.read(path)).rename_columns(_RENAMED)
        old = old.filter(pc.invert(old["is_withdrawn"]))
        columns = {name: old[name].combine_chunks() for name in old.column_names}
        withdrawal = self._withdrawals.take(pc.index_in(old["key"], self._withdrawals["key"]))
        is_last = pc.equal(old["last_load"], withdrawal["last_load"])
        has_count = pc.and_not(pc.not_equal(old["pickups"], BLANK), old["is_trip"])
        for name in ("time", "dropoff_time"):
            columns[name] = pc.divide(columns[name].cast(pa.int64()), 1000)
        for name in ("id", "vehicle"):
            columns[name] = pc.if_else(columns[name].cast(pa.bool_()), columns[name], None)
        columns |= {
            "pickups": pc.if_else(has_count, old["pickups"], None),
            "is_id_shared": False,
            "withdrawn_by": withdrawal["withdrawn_by"],
            "is_current": pc.coalesce(is_last, old["is_current"]),
        }
        return pack_records([pa.table(fill_columns(columns, RECORD, len(old))).cast(RECORD)])

    @cached_property
    def _withdrawals(self) -> pa.Table:
        """`key`, `withdrawn_by`, and the `last_load` that held it.

        A trip that had only moved to another month was marked too, and has a later version.
        """
        marks = self._find_last_loads(lambda rows: rows["is_withdrawn"])
        if not len(marks):
            return marks.append_column("withdrawn_by", marks["last_load"])
        held = self._find_last_loads(
            lambda rows: pc.and_not(pc.is_in(rows["keys"], marks["key"]), rows["is_withdrawn"])
        )
        both = marks.rename_columns({"last_load": "withdrawn_by"}).join(held, "key")
        return both.filter(pc.greater(both["withdrawn_by"], both["last_load"]))

    def _find_last_loads(self, choose: Callable[[pa.Table], pa.ChunkedArray]) -> pa.Table:
        last: dict[int, int] = defaultdict(int)
        for path in self._files:
            with suppress(OutageError):  # A damaged month is reported where it is itself read.
                rows = unpack_table(self._old.read(path), ["keys", "last_loads", "is_withdrawn"])
                chosen = rows.filter(choose(rows)).to_pydict()
                for key, load in zip(chosen["keys"], chosen["last_loads"], strict=True):
                    last[key] = max(last[key], load)
        keys, loads = np.array(list(last), np.int64), np.array(list(last.values()), np.int32)
        return pa.table({"key": keys, "last_load": loads})
