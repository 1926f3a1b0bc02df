"""What a load does to the records: the rows that it adds, confirms, changes and withdraws."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from cabcast.core.orders import State
from cabcast.ingestion.receipt import Outcome
from cabcast.ingestion.staged_load import StagedLoad
from cabcast.store import spans
from cabcast.store.catalog import Feed, Span
from cabcast.store.fact_writer import FactWriter
from cabcast.store.feeds import note_source
from cabcast.store.record_files import DAY, is_within
from cabcast.store.records import STATED, select_state

# A row's new version. A blank keeps the old value, unless that is the state "booked".
_MERGED = {name: f"coalesce(new.{name}, old.{name})" for name in STATED.names if name != "id"} | {
    "state": f"coalesce(new.state, nullif(old.state, {State.BOOKED}))"
}
_DIFFERS = " OR ".join(
    f"{merged} IS DISTINCT FROM old.{name}"
    for name, merged in _MERGED.items()
    if name != "updated_time"
)
# A finished booking never becomes open again.
_IS_OLDER = """if(
    new.is_open = old.is_open, (new.updated_time < old.updated_time) IS true, new.is_open
)"""
_KEEPS_ID = "(new.id IS NULL OR old.id IS NOT NULL AND (new.is_id_shared OR new.is_id_numbered))"
_TABLES = """
CREATE OR REPLACE TEMP TABLE pairs (
    new_key BIGINT, old_key BIGINT, new_depot UTINYINT, old_feed INT, old_load INT, old_day INT,
    was_live BOOL, is_same BOOL, is_correction BOOL, is_older BOOL
);
CREATE OR REPLACE TEMP TABLE withdrawn (withdrawn_key BIGINT, old_day INT);
"""


class Revision:
    """Collects a load's pairs and withdrawals, and then rewrites the records once."""

    def __init__(self, writer: FactWriter, staged: StagedLoad, known_until: int) -> None:
        self.writer, self.database, self.staged = writer, writer.database, staged
        self.load = load = replace(staged.load, known_until=known_until)
        self.window = spans.round_to_days([(load.start, load.end)], 1)
        self.is_coarse = not staged.counted.is_step_evident
        months = spans.list_months(self.window)
        # The current records within a day of the load, withdrawn ones too.
        near = f"{self.select_current(months)} AND {is_within(self.window)}"
        self.database.define("near", near, writer.records.count(months))
        self.database.run(_TABLES)

    def select_current(self, months: Sequence[str]) -> str:
        """The records' current versions, with `is_open`. More conditions may follow."""
        feeds = " ".join(f"WHEN {n.number} THEN {n.known_until}" for n in self.writer.entry.feeds)
        state = select_state(f"CASE feed WHEN 0 THEN 0 {feeds} END")
        records = self.writer.records.select(months)
        return f"SELECT *, {state} = {State.BOOKED} AS is_open {records} WHERE is_current"

    def pair(self, join: str) -> int:
        """`join` is a FROM clause that joins incoming rows, `new`, to their records, `old`."""
        [pairs] = self.database.read_row(f"""
            INSERT INTO pairs
            SELECT new.key, old.key, new.depot, old.feed, old.last_load,
                {DAY.replace("time", "old.time")}, old.withdrawn_by IS NULL,
                NOT ({_DIFFERS}) AND ({_KEEPS_ID} OR new.id = old.id) IS true
                    AND (new.updated_time IS NULL OR new.updated_time <= old.updated_time) IS true
                    AND (NOT old.is_coarse OR {self.is_coarse}),
                ({_DIFFERS}) AND NOT old.is_coarse,
                {_IS_OLDER}
            FROM {join}""")
        return pairs

    def pair_copies(self, ours: str, theirs: str) -> int:
        """Pairs the rows of two queries that have an id and are equal in every column.

        Most of an export is such rows, and one hash of each spares joining all their columns.
        """
        digest = f"hash({', '.join(STATED.names)}) AS digest"
        ours, theirs = (
            f"SELECT *, {digest} {rows} AND id IS NOT NULL AND NOT is_id_shared"
            for rows in (ours, theirs)
        )
        [pairs] = self.database.read_row(f"""
            INSERT INTO pairs
            SELECT new.key, old.key, depot, feed, last_load, {DAY}, withdrawn_by IS NULL,
                true AS is_same, false AS is_correction, false AS is_older
            FROM ({ours}) AS new JOIN ({theirs}) AS old USING (time, digest)""")
        return pairs

    def withdraw(self, records: str) -> None:
        self.database.run(
            f"INSERT INTO withdrawn SELECT key, {DAY} FROM ({records}) EXCEPT FROM withdrawn"
        )

    def ignore(self, rows: str) -> None:
        """Ignores incoming rows that are out of date: they neither add nor change a record."""
        self.withdraw(f"FROM ({rows}) ANTI JOIN pairs ON key = new_key")
        self.database.run(f"UPDATE pairs SET is_older = true WHERE new_key IN (SELECT key {rows})")

    def is_copy(self, rows: int) -> bool:
        """Whether one stored load holds just these rows."""
        same, loads, number = self.database.read_row("""
            SELECT count_if(is_same AND was_live), count(DISTINCT old_load), min(old_load)
            FROM pairs""")
        if same != rows or loads != 1 or self.database.count("FROM withdrawn"):
            return False
        return self.database.count(f"FROM near WHERE last_load = {number}") == rows

    def write(
        self, feeds: Sequence[Feed], held: Mapping[int, Sequence[Span]], rows: int
    ) -> Outcome:
        """`feeds` has each depot's feed, and `held` the time that the load covers in each."""
        load, database = self.load, self.database
        numbers, last_loads = [feed.number for feed in feeds], [feed.last_load for feed in feeds]
        # A record continues if the feed's last load held it too. Otherwise it gets a new version.
        database.define(
            "judged",
            f"""
            SELECT *, is_same AND was_live AND old_feed = {numbers}[new_depot + 1]
                AND old_load = {last_loads}[new_depot + 1] AS continues
            FROM pairs""",
        )
        known, corrected, versions = database.read_row("""
            SELECT count(*) FILTER (was_live),
                count(*) FILTER (was_live AND is_correction AND NOT is_older),
                count(*) FILTER (NOT continues)
            FROM judged""")
        withdrawn = database.count("FROM withdrawn")
        days = database.run("SELECT old_day FROM pairs UNION SELECT old_day FROM withdrawn")
        changed = [*load.spans, *spans.span_days([day for (day,) in days])]

        stamp = f"""{numbers}[new.depot + 1] AS feed, {load.step_seconds} AS step_seconds,
            {self.is_coarse} AS is_coarse,
            {load.number} AS first_load, {load.number} AS last_load"""
        parts = [self._edit_stored(), self._add_new(stamp)]
        parts += [self._add_versions(stamp)] * bool(versions)
        self.writer.records.rewrite(spans.list_months(changed), " UNION ALL BY NAME ".join(parts))
        self.writer.touch(changed)

        covers = {n: tuple(spans.until(own, load.known_until)) for n, own in held.items()}
        for feed in feeds:
            self.writer.set_known_until(feed, max(feed.known_until, load.known_until))
            feed.note_wait(feed.seen, covers[feed.number])
            feed.seen, feed.last_load = spans.unite([*feed.seen, *covers[feed.number]]), load.number
            feed.last_withdrawal = load.number if withdrawn else feed.last_withdrawal
            note_source(feed, load.source)
        self.writer.add(replace(load, feeds=covers, withdrawn=withdrawn))
        return Outcome(rows - known, known - corrected, corrected, withdrawn)

    def _edit_stored(self) -> str:
        load = self.load
        return f"""
            SELECT edited.* REPLACE (
                if(is_current AND continues, {load.number}, last_load) AS last_load,
                if(is_current AND continues, least(arrived_by, {load.known_end}), arrived_by)
                    AS arrived_by,
                is_current AND (continues OR is_older) IS NOT false AS is_current,
                coalesce(withdrawn_by, if(withdrawn_key = key, {load.number}, NULL)) AS withdrawn_by
            )
            FROM edited LEFT JOIN judged ON key = old_key
            LEFT JOIN withdrawn ON key = withdrawn_key"""

    def _add_new(self, stamp: str) -> str:
        return f"""
            SELECT *, {stamp}, {self.load.known_end} AS arrived_by, true AS is_current
            FROM incoming AS new ANTI JOIN pairs ON key = new_key
            ANTI JOIN withdrawn ON key = withdrawn_key"""

    def _add_versions(self, stamp: str) -> str:
        inherited = [f"{merged} AS {name}" for name, merged in _MERGED.items()]
        inherited += [
            f"if({_KEEPS_ID}, old.{name}, new.{name}) AS {name}"
            for name in ("id", "is_id_shared", "is_id_numbered")
        ]
        return f"""
            SELECT {", ".join(inherited)}, {stamp}, old.key,
                least(old.arrived_by, {self.load.known_end}) AS arrived_by,
                NOT is_older AS is_current
            FROM judged
            JOIN incoming AS new ON new.key = new_key
            JOIN edited AS old ON old.key = old_key AND old.is_current
            WHERE NOT continues"""
