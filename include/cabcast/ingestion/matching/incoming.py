"""The view `incoming`: a load's rows, each with a key, a depot's number and a verdict on its id."""

from itertools import accumulate
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from cabcast.core.counts import Counts
from cabcast.core.orders import State
from cabcast.ingestion.matching.bookings import find_known_until
from cabcast.ingestion.merge import handover
from cabcast.ingestion.staged_load import STRAY, StagedLoad
from cabcast.sources.zones.codes import unify_case
from cabcast.store import spans
from cabcast.store.database import quote
from cabcast.store.fact_writer import FactWriter
from cabcast.store.record_files import is_within
from cabcast.store.records import KEYS_PER_LOAD, STATED, fill_columns, select_state, state_cells

_MOST_DEPOTS = 50  # a column with more values holds something else
_STAGED = pa.unify_schemas([STATED, pa.schema({"depot": pa.string(), "folded_id": pa.uint64()})])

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
    database, trips = writer.database, staged.counted.trips
    files = [handover.fetch(url, database.name_file()) for url in trips.files]
    names = {name.casefold(): name for name in sorted(trips.depots, reverse=True)}
    if staged.plan.options.feed or len(names) > _MOST_DEPOTS:
        names = {"": staged.plan.options.feed or ""}
    depots = {name: [*names].index(name.casefold()) for name in trips.depots if len(names) > 1}
    zones = sorted({*staged.counted.zones, *trips.dropoff_zones})
    query = _select_staged(writer, staged, files, [*trips.files.values()], zones, depots)
    if staged.plan.folds_ids:
        query = _adopt_folded_ids(writer, query)
    database.define("staged", query, staged.load.rows_counted)

    rows = "SELECT *, false AS is_id_shared FROM staged"
    repeats = (
        "SELECT DISTINCT id FROM (SELECT id FROM staged QUALIFY id = lag(id) OVER (ORDER BY id))"
    )
    if any(file.roles.id for file in staged.plan.files) and database.fill("repeated", repeats):
        database.fill("repeats", _JUDGE_REPEATS)
        [shared] = database.read_row("SELECT sum(copies) FROM repeats WHERE NOT is_one_trip")
        # Where most ids name several trips, the others are single only by chance.
        is_void = 2 * (shared or 0) > staged.load.rows_counted
        rows = f"""SELECT staged.*, {is_void} OR is_one_trip IS false AS is_id_shared
            FROM staged LEFT JOIN repeats USING (id, depot)
            WHERE {is_void} OR is_one_trip IS NOT true OR key = last_key"""

    known_until = find_known_until(database, staged)
    # With no id, a row in the future is never served itself. A later export's row takes its place.
    is_lapsing = f"time > {staged.plan.now} AND (id IS NULL OR is_id_shared)"
    database.define(
        "incoming",
        f"""SELECT * REPLACE (if({is_lapsing}, {select_state("time")}, state) AS state),
            {trips.highest_id <= staged.load.rows_read} AS is_id_numbered,
            {select_state(str(known_until))} = {State.BOOKED} AS is_open
        FROM ({rows})""",
    )
    return [name or None for name in names.values()], known_until


def define_cells(writer: FactWriter, staged: StagedLoad, cells: Counts) -> None:
    file = writer.database.name_file()
    columns = fill_columns(state_cells(cells), STATED, len(cells))
    pq.write_table(pa.table(columns), file, compression="none", use_dictionary=["zone"])
    query = _select_staged(writer, staged, [file], [len(cells)], list(cells.zones), {})
    flags = "false AS is_id_shared, false AS is_id_numbered, false AS is_open"
    writer.database.define("incoming", f"SELECT *, {flags} FROM ({query})", len(cells))


def _select_staged(
    writer: FactWriter,
    staged: StagedLoad,
    files: list[Path],
    sizes: list[int],
    zones: list[str],
    depots: dict[str, int],
) -> str:
    database, load = writer.database, staged.load
    # A file with no rows lends the columns that the others lack.
    pq.write_table(_STAGED.empty_table(), blank := database.name_file())
    starts = [*accumulate(sizes, initial=load.number * KEYS_PER_LOAD)]
    query = f"""
        SELECT *, {starts}[file_index::INT + 1] + file_row_number AS key
        FROM read_parquet(
            [{", ".join(map(quote, [*files, blank]))}],
            union_by_name = true, hive_partitioning = false
        )"""
    if load.set_aside.get(STRAY):
        query += f" WHERE {is_within(spans.round_to_days(load.spans))}"

    def look_up(column: str, table: str) -> str:
        return f"(SELECT meant FROM {table} WHERE written = {column})"

    spellings = dict(zip(zones, unify_case(zones, [*writer.zones, *staged.zones]), strict=True))
    edits = {"depot": look_up("depot", "depots") if depots else "0"}
    if is_respelt := any(written != meant for written, meant in spellings.items()):
        edits |= {column: look_up(column, "spellings") for column in ("zone", "dropoff_zone")}
    for table, meanings in {"depots": depots, "spellings": is_respelt and spellings}.items():
        if meanings:
            pairs = "SELECT unnest($written) AS written, unnest($meant) AS meant"
            database.fill(table, pairs, written=[*meanings], meant=[*meanings.values()])
    edits["depot"] = f"coalesce({edits['depot']}, 0)"
    return f"SELECT * REPLACE ({', '.join(f'{e} AS {n}' for n, e in edits.items())}) FROM ({query})"


def _adopt_folded_ids(writer: FactWriter, query: str) -> str:
    """Older formats hashed ids in lower case. A trip that one of them stored keeps that hash."""
    converted = f"key < {(writer.entry.loads_converted + 1) * KEYS_PER_LOAD}"
    stored = f"{writer.records.select(writer.records.list_months())} WHERE {converted}"
    folded = f"SELECT folded_id AS id FROM ({query}) WHERE folded_id <> id"
    if not writer.database.fill("folded", f"{folded} INTERSECT SELECT id {stored}"):
        return query
    return f"SELECT * REPLACE (if(folded_id IN (FROM folded), folded_id, id) AS id) FROM ({query})"
