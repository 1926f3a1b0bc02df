"""How covariates are stored: for each source, a row for each filled cell.

Its `hour` is -1 for a whole day. Tables from before format 3 have only those, and lack the column.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from cabcast.core.history import Covariate
from cabcast.sources.covariates import CovariateCells, overlay_covariates
from cabcast.store.side_tables import list_paths, read_zone_lookup
from cabcast.store.snapshot import Snapshot
from cabcast.tables.parquet import pack_table, unpack_table

_KEY = ["name", "date", "hour", "zone"]
_WHOLE_DAY = -1


def read_covariates(snapshot: Snapshot, zones: Sequence[str]) -> tuple[Covariate, ...]:
    """The newest value of each cell. A table may give one of `zones` by its name."""
    layers = read_covariate_cells(snapshot)
    return overlay_covariates((), layers, read_zone_lookup(snapshot, zones)) if layers else ()


def read_covariate_cells(snapshot: Snapshot) -> list[CovariateCells]:
    """Oldest first."""
    tables = _read_tables(snapshot)
    if not tables:
        return []
    rows = pa.concat_tables(tables.values()).to_pandas(date_as_object=False)
    return [
        CovariateCells(
            name,
            _find_times(cells["date"].to_numpy("datetime64[D]"), cells["hour"].to_numpy()),
            cells["zone"].to_numpy(object),
            cells["value"].to_numpy(),
        )
        for (_, name), cells in rows.groupby(["revision", "name"])
    ]


def upsert_covariates(
    snapshot: Snapshot, path: str, columns: Sequence[CovariateCells], replace: bool
) -> bytes:
    """The source's table, with these cells over its older ones, or with `replace` alone.

    A cell keeps its revision, so that a new edition's old cells do not pass another file's.
    """
    tables = _read_tables(snapshot)
    revision = 1 + max((table["revision"].to_numpy().max() for table in tables.values()), default=0)
    rows = pa.concat_tables(_tabulate(cells, revision) for cells in columns)
    if path in tables and not replace:
        kept = tables[path].join(rows.select(_KEY), _KEY, join_type="left anti", use_threads=False)
        rows = pa.concat_tables([kept.cast(rows.schema), rows])
    return pack_table({name: rows[name].combine_chunks() for name in rows.column_names})


def _read_tables(snapshot: Snapshot) -> dict[str, pa.Table]:
    tables = {}
    for path in list_paths(snapshot, "covariates"):
        table = unpack_table(snapshot.read(path))
        columns = {name: table[name] for name in table.column_names}
        columns.setdefault("hour", np.full(len(table), _WHOLE_DAY, np.int8))
        tables[path] = pa.table(columns)
    return tables


def _find_times(days: np.ndarray, hours: np.ndarray) -> np.ndarray:
    return days if hours[0] == _WHOLE_DAY else days + hours.astype("timedelta64[h]")


def _tabulate(cells: CovariateCells, revision: int) -> pa.Table:
    days = cells.dates.astype("datetime64[D]")
    hours = (cells.dates - days).astype(np.int8)
    return pa.table(
        {
            "name": pa.repeat(cells.name, len(cells.dates)),
            "date": days,
            "zone": pa.array(cells.zones, pa.string()),
            "value": cells.values,
            "revision": np.full(len(cells.dates), revision, np.int64),
            "hour": hours if cells.dates.dtype != days.dtype else np.full_like(hours, _WHOLE_DAY),
        }
    )
