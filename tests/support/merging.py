"""Runs the merge job on one source, with no store."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from cabcast.core.columns import concatenate
from cabcast.core.counts import BLANK, Cells, Counts
from cabcast.engine import LocalEngine
from cabcast.filesystem import locate
from cabcast.ingestion.merge import handover
from cabcast.ingestion.merge.job import merge
from cabcast.ingestion.merge.plan import describe_source
from cabcast.store.facts import unpack_rows
from cabcast.tables import ReadOptions


def count(path, *, service=None, timezone=None, shapes=None, split_bytes=None, **options):
    """The source's result, with its `counts`. A refusal is raised."""
    files = locate(path).children() or [locate(path)]
    plan = describe_source(files, str(path), ReadOptions(**options), service, timezone)
    engine = LocalEngine()
    engine.choose_split_bytes = lambda _: split_bytes or engine.split_bytes
    with engine.scratch() as folder:
        (result,) = merge([replace(plan, shapes_url=shapes and str(shapes))], engine, folder)
        return SimpleNamespace(**vars(result), counts=read_counts(plan, result).drop_unused_zones())


def read_counts(plan, result):
    if plan.month:
        return unpack_rows(handover.load_month(result.url).files["demand"], Counts)
    if plan.is_count_table:
        cells = handover.load_rows(result.url, Counts)
        return cells.select(cells.pickups != BLANK)
    trips = concatenate([unpack_rows(Path(url).read_bytes(), Cells) for url in result.files])
    return Counts(**vars(trips), pickups=np.ones(len(trips), int)).drop_unused_zones().sum_by(300)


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
