"""A service's file of daily pickups, read a batch of rows at a time."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.zone_ids import sort_zones
from cabcast.tables.arrow import open_bytes, to_numpy

_BATCH_ROWS = 1 << 18


def list_daily_zones(content: bytes) -> tuple[str, ...]:
    """Those that have a row."""
    zones: set[str] = set()
    for [column] in _read_batches(content, "zone"):
        is_used = np.bincount(to_numpy(column.indices), minlength=len(column.dictionary)) > 0
        zones.update(
            zone for zone, used in zip(column.dictionary.to_pylist(), is_used, strict=True) if used
        )
    return sort_zones(zones)


def read_daily_grid(content: bytes, times: np.ndarray) -> tuple[tuple[str, ...], np.ndarray]:
    """The zones, and their pickups on the consecutive days that begin at `times`."""
    zones = list_daily_zones(content)
    places = {zone: place for place, zone in enumerate(zones)}
    grid = np.zeros(len(times) * len(zones))
    for dates, names, pickups in _read_batches(content, "date", "zone", "pickups"):
        columns = np.array([places.get(zone, 0) for zone in names.dictionary.to_pylist()])
        rows = to_numpy(dates.view(pa.int32())) - times[0] // DAY_SECONDS
        inside = (rows >= 0) & (rows < len(times))
        cells = rows * len(zones) + columns.take(to_numpy(names.indices))
        np.add.at(grid, cells[inside], to_numpy(pickups)[inside].astype(float))
    return zones, grid.reshape(len(times), len(zones))


def _read_batches(content: bytes, *columns: str) -> Iterator[list[pa.Array]]:
    file = pq.ParquetFile(open_bytes(content))
    return (
        batch.columns for batch in file.iter_batches(_BATCH_ROWS, None, columns, use_threads=False)
    )
