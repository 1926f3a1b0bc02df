"""A split of a log as a Parquet file, which waits for its turn to be matched with the store."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cabcast.core.orders import NO_STATE
from cabcast.core.trips import NO_TIME, Trips
from cabcast.filesystem import Location
from cabcast.ingestion.merge import handover
from cabcast.ingestion.merge.labels import find_highest_number, fold_case, hash_texts, spell
from cabcast.ingestion.merge.plan import SourcePlan
from cabcast.ingestion.merge.result import StagedTrips
from cabcast.store.facts import encode_zones, mask
from cabcast.tables.arrow import factorize
from cabcast.tables.parquet import encode_dictionary
from cabcast.tables.text import clean, is_blank


@dataclass(frozen=True)
class TripBatch:
    """The rows that count, with those of their other columns that the file has, by role."""

    trips: Trips
    labels: dict[str, pa.Array]
    times: dict[str, np.ndarray]
    states: np.ndarray | None


def stage_log(batches: Iterator[TripBatch], source: SourcePlan, file: Location) -> StagedTrips:
    """The file has those of a record's stated columns that the log has, and its `depot`."""
    rows, highest_id, writer = 0, 0.0, None
    depots: set[str] = set()
    zones: tuple[str, ...] = ()
    with handover.writing(file) as path:
        for batch in batches:
            columns, zones = _tabulate(batch), batch.trips.zones
            if "id" in batch.labels:
                ids = spell(batch.labels["id"])
                columns["id"] = hash_texts(ids)
                highest_id = max(highest_id, find_highest_number(ids))
                if source.folds_ids:
                    columns["folded_id"] = hash_texts(fold_case(ids))
            depots.update(columns["depot"].dictionary.to_pylist() if "depot" in columns else [""])
            table = pa.table(columns)
            texts = [
                name for name, column in columns.items() if pa.types.is_dictionary(column.type)
            ]
            writer = writer or pq.ParquetWriter(
                path,
                table.schema,
                compression="none",
                use_dictionary=texts,
                write_statistics=["time"],
            )
            writer.write_table(table)
            rows += len(table)
        if writer:
            writer.close()
    files = {str(file): rows} if rows else {}
    return StagedTrips(files, frozenset(zones), frozenset(depots), highest_id)


def _tabulate(batch: TripBatch) -> dict[str, pa.Array]:
    trips = batch.trips
    times = {"time": trips.times, "dropoff_time": trips.dropoff_times} | batch.times
    columns = {name: mask(seconds, seconds == NO_TIME) for name, seconds in times.items()}
    columns |= {
        "zone": encode_zones(trips.zone_codes, trips.zones),
        "dropoff_zone": encode_zones(trips.dropoff_codes, trips.zones),
        "revenue": mask(trips.revenue, np.isnan(trips.revenue)),
    }
    if batch.states is not None:
        columns["state"] = mask(batch.states, batch.states == NO_STATE)
    if "vehicle" in batch.labels:
        columns["vehicle"] = hash_texts(fold_case(spell(batch.labels["vehicle"])))
    if "depot" in batch.labels:
        codes, written = factorize(batch.labels["depot"])
        spelt = spell(pa.array(written, pa.string())).to_pylist()
        columns["depot"] = encode_dictionary(
            codes, ["" if is_blank(n) else clean(n) for n in spelt]
        )
    return columns
