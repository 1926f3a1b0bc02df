"""Runs the merge job on one source, with no store."""

from collections import Counter
from dataclasses import replace

import numpy as np

from cabcast.core.errors import CabcastError
from cabcast.core.packing import join_packed
from cabcast.core.trips import Measures
from cabcast.engine import LocalEngine
from cabcast.filesystem import locate
from cabcast.ingestion.merge.job import merge
from cabcast.ingestion.merge.plan import describe_source
from cabcast.tables import ReadOptions


def count(path, *, service=None, timezone=None, shapes=None, split_bytes=None, **options):
    """The source's counts. A refusal is raised."""
    files = locate(path).children() or [locate(path)]
    plan = describe_source(files, str(path), ReadOptions(**options), service, timezone)
    engine = LocalEngine()
    engine.split_bytes = split_bytes or engine.split_bytes
    (result,) = merge([plan], engine, shapes and str(shapes))
    if isinstance(result, CabcastError):
        raise result
    return list_zones(result.unpack())


def list_zones(counted):
    """With each zone's counts, which a summed source keeps packed."""
    if not counted.sums:
        return counted
    days = [day for month in counted.sums.months.values() for day in month]
    return replace(counted, counts=join_packed(days, Measures).counts.drop_unused_zones())


def list_cells(counted, unit="m"):
    """Pickups by (time, zone), with times like "2021-03-01T08:05" or, in unit "D", "2021-03-01"."""
    times = np.datetime_as_string(counted.counts.times.astype("datetime64[s]"), unit).tolist()
    cells = Counter()
    for time, code, pickups in zip(
        times, counted.counts.zone_codes, counted.counts.pickups.tolist(), strict=True
    ):
        cells[time, counted.counts.zones[code]] += pickups
    return dict(cells)


def write(path, *lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", newline="")
    return path
