"""A service's records while a change edits them: a local Parquet file for each month."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow.parquet as pq

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.orders import State
from cabcast.filesystem.location import naming_full_disk
from cabcast.store import paths, spans
from cabcast.store.catalog import Load, Span
from cabcast.store.database import list_numbers, scan
from cabcast.store.records import RECORD, pack_records, write_months
from cabcast.store.snapshot import Change

DAY = f"floor(time / {DAY_SECONDS})::BIGINT"

# A removed load's records go back to the feed's load before it, if that held them too.
_TAKE_OUT = f"""
FROM edited ANTI JOIN held USING (key)
UNION ALL BY NAME
SELECT * REPLACE (
    row_number() OVER (
        PARTITION BY key
        ORDER BY (state = {State.BOOKED}) IS true, updated_time DESC NULLS LAST, last_load DESC
    ) = 1 AS is_current
)
FROM (
    SELECT versions.* REPLACE (
        remaining.number AS last_load,
        if(withdrawn_by IN {{removed}}, NULL, withdrawn_by) AS withdrawn_by
    )
    FROM (FROM edited SEMI JOIN held USING (key)) AS versions
    ASOF JOIN remaining ON versions.feed = remaining.feed AND last_load >= remaining.number
    WHERE remaining.number >= first_load
)
"""


class RecordFiles:
    def __init__(self, change: Change, service: str) -> None:
        self._change, self._service, self._database = change, service, change.database
        self._files: dict[str, Path | None] = {}
        self._edited: set[str] = set()

    def list_months(self) -> list[str]:
        stored = self._change.list_files(paths.of_service(paths.RECORDS, self._service))
        return sorted({*(Path(path).stem for path in stored), *self._edited})

    def find_file(self, month: str) -> Path | None:
        if month not in self._files and self._change.holds(path := self._locate(month)):
            self._files[month] = self._change.link(path, self._database.name_file())
        return self._files.get(month)

    def count(self, months: Iterable[str]) -> int:
        files = filter(None, map(self.find_file, months))
        return sum(pq.read_metadata(file).num_rows for file in files)

    def select(self, months: Iterable[str]) -> str:
        """A query for all records of these months."""
        files = list(filter(None, map(self.find_file, months)))
        if not files:
            files.append(self._database.name_file())
            files[0].write_bytes(pack_records([]))
        return f"FROM {scan(files)}"

    def rewrite(self, months: Sequence[str], query: str) -> None:
        """Replace these months by the query's result. It reads their present rows as `edited`."""
        self._database.define("edited", self.select(months))
        files = {month: self._database.name_file() for month in months}
        batches = self._database.stream(f"SELECT {', '.join(RECORD.names)} FROM ({query})")
        with naming_full_disk(tempfile.gettempdir()):
            written = write_months(batches, files)
        for outdated in filter(None, map(self._files.get, months)):
            outdated.unlink()
        self._files |= {month: files[month] if month in written else None for month in months}
        self._edited.update(months)

    def take_out(self, removed: Sequence[Load], remaining: Sequence[Load]) -> list[Span]:
        """Undo the removed loads, and return the days that change."""
        database, numbers = self._database, list_numbers(load.number for load in removed)
        # A trip's versions may lie in any month.
        database.define("records", self.select(self.list_months()))
        is_held = f"last_load IN {numbers} OR withdrawn_by IN {numbers}"
        if not database.fill("held", f"SELECT key FROM records WHERE {is_held}"):
            return []
        runs = [(feed, load.number) for load in remaining for feed in load.feeds]
        database.fill(
            "remaining",
            "SELECT unnest($feeds::INT[]) AS feed, unnest($numbers::INT[]) AS number",
            feeds=[feed for feed, _ in runs],
            numbers=[number for _, number in runs],
        )
        days = self.list_days("FROM records SEMI JOIN held USING (key)")
        self.rewrite(spans.list_months(days), _TAKE_OUT.format(removed=numbers))
        return days

    def list_days(self, query: str) -> list[Span]:
        days = self._database.run(f"SELECT DISTINCT {DAY} FROM ({query})")
        return spans.span_days([day for (day,) in days])

    def save(self) -> None:
        for month in sorted(self._edited):
            self._change.drop(self._locate(month))
            if file := self._files[month]:
                self._change.put_file(self._locate(month), file)

    def _locate(self, month: str) -> str:
        return paths.monthly(paths.RECORDS, self._service, month)


def is_within(held: Iterable[Span]) -> str:
    """A condition on `time`."""
    return "(" + (" OR ".join(f"time >= {a} AND time < {b}" for a, b in held) or "false") + ")"
