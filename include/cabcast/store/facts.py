"""The fact table: pickups by load, time and zone, in one Parquet file per service and month."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.counts import Counts, concatenate_counts
from cabcast.tables.parquet import decode_dictionary, encode_dictionary, pack_table, unpack_table


def pack_month(by_load: Mapping[str, Counts], sources: Mapping[str, str]) -> bytes:
    """A month's file, from each load's rows and the name of each load's source."""
    loads = sorted(by_load)
    facts = concatenate_counts([by_load[load] for load in loads]).drop_unused_zones()
    sizes = [len(by_load[load]) for load in loads]
    names = sorted({sources[load] for load in loads})
    source_codes = np.array([names.index(sources[load]) for load in loads], np.int32)
    return pack_table(
        {
            "time": pa.array((facts.times * 1000).view("datetime64[ms]")),
            "zone": encode_dictionary(facts.zone_codes, facts.zones),
            "pickups": pa.array(facts.pickups),
            "source": encode_dictionary(source_codes.repeat(sizes), names),
            "load": encode_dictionary(np.arange(len(loads), dtype=np.int32).repeat(sizes), loads),
        }
    )


def unpack_month(content: bytes) -> Counts:
    return _to_facts(unpack_table(content, ["time", "zone", "pickups"]), "time")


def unpack_month_by_load(content: bytes) -> dict[str, Counts]:
    table = unpack_table(content, ["time", "zone", "pickups", "load"])
    facts, (codes, loads) = _to_facts(table, "time"), decode_dictionary(table["load"])
    return {load: facts.select(codes == code) for code, load in enumerate(loads)}


def pack_days(facts: Counts) -> bytes:
    facts = facts.drop_unused_zones()
    return pack_table(
        {
            "date": pa.array((facts.times // DAY_SECONDS).view("datetime64[D]")),
            "zone": encode_dictionary(facts.zone_codes, facts.zones),
            "pickups": pa.array(facts.pickups),
        }
    )


def unpack_days(content: bytes) -> Counts:
    return _to_facts(unpack_table(content), "date").drop_unused_zones()


def _to_facts(table: pa.Table, time_column: str) -> Counts:
    times = table[time_column].to_numpy().astype("datetime64[s]").view(np.int64)
    codes, zones = decode_dictionary(table["zone"])
    return Counts(times, codes, table["pickups"].to_numpy(), tuple(zones))
