"""The view `incoming`: a load's rows, each with a key, a depot's number and flags on its id."""

from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from cabcast.core.counts import Counts
from cabcast.core.names import fold_name
from cabcast.core.orders import State
from cabcast.ingestion.matching.bookings import find_known_until
from cabcast.ingestion.merge import handover
from cabcast.ingestion.staged_load import STRAY, StagedLoad
from cabcast.sources.zones.codes import unify_spelling
from cabcast.store import spans
from cabcast.store.catalog import Load
from cabcast.store.database import Database, quote
from cabcast.store.fact_writer import FactWriter
from cabcast.store.record_files import is_within
from cabcast.store.records import KEYS_PER_LOAD, STATED, select_state, state_cells

_MAX_DEPOTS = 50  # a column with more values is not one of depots
_STAGED = pa.unify_schemas([STATED, pa.schema({"depot": pa.string(), "folded_id": pa.uint64()})])

_REPEATS = "SELECT DISTINCT id FROM (SELECT id FROM staged QUALIFY id = lag(id) OVER (ORDER BY id))"
# The rows under one id are one trip if they are equal, if they have a time to the second in common,
# or if `updated` tells them apart and they keep the time or the places. Two cabs are two trips.
_JUDGE_REPEATS = f"""
SELECT id, depot, count(*) AS copies,
    arg_max(key, (state IS DISTINCT FROM {State.BOOKED}, coalesce(updated_time, 0), key))
        AS last_key,
    count(DISTINCT coalesce(wanted_time, time)) = 1 AS has_one_time,
    count(DISTINCT zone) = 1 AND count(DISTINCT dropoff_zone) <= 1 AS has_one_route,
    count(DISTINCT dropoff_time) <= 1 AND count(DISTINCT vehicle) <= 1 AND (
        has_one_time AND (has_one_route OR min(time % 60) > 0)
        OR count(dropoff_time) = copies AND min(dropoff_time % 60) > 0
        OR count(DISTINCT updated_time) = copies AND (has_one_time OR has_one_route)
    ) AS is_one_trip
FROM staged SEMI JOIN repeated USING (id)
GROUP BY id, depot HAVING copies > 1
"""


def define_trips(writer: FactWriter, staged: StagedLoad) -> tuple[list[str | None], int]:
    """Gives each depot's name by its number, and the moment up to which the file is known."""
    database, counted, feed = writer.database, staged.counted, staged.plan.options.feed
    files = {handover.fetch(url, database.name_file()): n for url, n in counted.files.items()}
    names = {fold_name(name): name for name in sorted(counted.depots, reverse=True)}
    if feed or len(names) > _MAX_DEPOTS:
        names = {"": feed or ""}
    edits = {"depot": "0"}
    if len(names) > 1:
        numbers = [list(names).index(fold_name(name)) for name in counted.depots]
        _fill_lookup(database, "depots", counted.depots, numbers)
        edits["depot"] = "coalesce((SELECT meant FROM depots WHERE written = depot), 0)"
    spellings = unify_spelling(counted.all_zones, [*writer.zones, *staged.zones])
    if spellings != list(counted.all_zones):
        _fill_lookup(database, "spellings", counted.all_zones, spellings)
        for column in ("zone", "dropoff_zone"):
            edits[column] = f"(SELECT meant FROM spellings WHERE written = {column})"
    replaced = ", ".join(f"{edit} AS {column}" for column, edit in edits.items())
    query = f"SELECT * REPLACE ({replaced}) FROM ({_select_staged(database, staged.load, files)})"
    if staged.plan.folds_ids:
        query = _adopt_folded_ids(writer, query)
    database.define("staged", query, staged.load.rows_counted)

    rows = "SELECT *, false AS is_id_shared FROM staged"
    if any(file.roles.id for file in staged.plan.files) and database.fill("repeated", _REPEATS):
        database.fill("repeats", _JUDGE_REPEATS)
        [shared] = database.read_row("SELECT sum(copies) FROM repeats WHERE NOT is_one_trip")
        # If most rows share their id with other trips, the column holds no ids at all.
        is_void = 2 * (shared or 0) > staged.load.rows_counted
        rows = f"""SELECT staged.*, {is_void} OR is_one_trip IS false AS is_id_shared
            FROM staged LEFT JOIN repeats USING (id, depot)
            WHERE {is_void} OR is_one_trip IS NOT true OR key = last_key"""

    known_until = find_known_until(database, staged)
    # A future row with no id stays booked, since a later export's row will take its place.
    is_lapsing = f"time > {staged.plan.now} AND (id IS NULL OR is_id_shared)"
    database.define(
        "incoming",
        f"""SELECT * REPLACE (if({is_lapsing}, {select_state("time")}, state) AS state),
            {counted.highest_id <= staged.load.rows_read} AS is_id_numbered,
            {select_state(str(known_until))} = {State.BOOKED} AS is_open
        FROM ({rows})""",
    )
    return [name or None for name in names.values()], known_until


def define_cells(writer: FactWriter, staged: StagedLoad, cells: Counts) -> None:
    database, file = writer.database, writer.database.name_file()
    pq.write_table(pa.table(state_cells(cells)), file, compression="none", use_dictionary=["zone"])
    rows = _select_staged(database, staged.load, {file: len(cells)})
    flags = "false AS is_id_shared, false AS is_id_numbered, false AS is_open"
    database.define("incoming", f"SELECT * REPLACE (0 AS depot), {flags} FROM ({rows})", len(cells))


def _select_staged(database: Database, load: Load, files: dict[Path, int]) -> str:
    """The rows of files of these lengths, each with a key, and without the strays."""
    # An empty file with the full schema supplies the columns that the log lacks.
    pq.write_table(_STAGED.empty_table(), blank := database.name_file())
    starts = [*accumulate(files.values(), initial=load.number * KEYS_PER_LOAD)]
    is_kept = is_within(spans.round_to_days(load.spans)) if load.set_aside.get(STRAY) else "true"
    return f"""
        SELECT *, {starts}[file_index::INT + 1] + file_row_number AS key
        FROM read_parquet(
            [{", ".join(map(quote, [*files, blank]))}],
            union_by_name = true, hive_partitioning = false
        ) WHERE {is_kept}"""


def _fill_lookup(database: Database, table: str, written: Sequence[str], meant: object) -> None:
    pairs = "SELECT unnest($written) AS written, unnest($meant) AS meant"
    database.fill(table, pairs, written=list(written), meant=meant)


def _adopt_folded_ids(writer: FactWriter, query: str) -> str:
    """Older formats hashed ids in lower case. A trip that one of them stored keeps that hash."""
    converted = f"key < {(writer.entry.loads_converted + 1) * KEYS_PER_LOAD}"
    stored = f"{writer.records.select(writer.records.list_months())} WHERE {converted}"
    folded = f"SELECT folded_id AS id FROM ({query}) WHERE folded_id <> id"
    if not writer.database.fill("folded", f"{folded} INTERSECT SELECT id {stored}"):
        return query
    return f"SELECT * REPLACE (if(folded_id IN (FROM folded), folded_id, id) AS id) FROM ({query})"
