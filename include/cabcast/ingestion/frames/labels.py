"""How a DataFrame called its series and its times, so that its forecasts come back the same way."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from cabcast.tables.arrow import open_bytes
from cabcast.tables.table import as_pandas

ID, TIME, VALUE = "unique_id", "ds", "y"


@dataclass(frozen=True)
class SeriesLabels:
    """Of a frame of `ds`, `y` and perhaps `unique_id`."""

    zones: tuple[str, ...]
    packed_ids: bytes | None  # those of `zones`; None for a lone series
    unit: str  # of the caller's `ds`
    timezone: str | None  # of the caller's `ds`
    clock: str | None  # on which its days and hours are counted
    step_seconds: int
    last_time: np.ndarray  # datetime64[s], of its last value

    @property
    def ids(self) -> pd.Index | None:
        if self.packed_ids is None:
            return None
        table = pa.ipc.open_stream(open_bytes(self.packed_ids)).read_all()
        ids = table.to_pandas()[ID]
        return pd.Index(ids.astype(object) if b"is_object" in table.schema.metadata else ids)

    def find_zones(self, ids: Iterable[object]) -> list[str]:
        own = self.ids
        zones = {} if own is None else dict(zip(own, self.zones, strict=True))
        return [zones.get(each, str(each)) for each in ids]

    def name_zones(self, table: object) -> object:
        """A table of areas may call the series by their ids too."""
        if isinstance(areas := as_pandas(table), pd.DataFrame) and ID in areas:
            return areas.drop(columns=ID).assign(zone=self.find_zones(areas[ID]))
        return table

    def relabel(self, table: pd.DataFrame) -> pd.DataFrame:
        """A forecast's table with `unique_id` and `ds` as they came, one series after another."""
        time, ids = "time" if "time" in table else "date", self.ids
        stamps = table[time].dt.as_unit(self.unit)
        if self.clock:
            is_first = np.ones(len(stamps), bool)  # of an hour that the clock repeats
            stamps = stamps.dt.tz_localize(self.clock, is_first, "shift_forward")
            stamps = stamps.dt.tz_convert(self.timezone)
        order, labels = pd.factorize(table["zone"])
        places = pd.Index(self.zones).get_indexer(labels.astype(str))
        table = table.drop(columns=[time, "zone", "name"])
        table.insert(0, TIME, stamps)
        if ids is not None:
            own = labels if (places < 0).any() else ids.take(places)  # Areas have their own.
            table.insert(0, ID, pd.Series(own.take(order), table.index, own.dtype))
        return table.iloc[order.argsort(kind="stable")].reset_index(drop=True)


def pack_ids(ids: pd.Index) -> bytes:
    """With their dtype. Ids of several types become text."""
    try:
        table = pa.Table.from_pandas(ids.to_frame(False, ID))
    except pa.ArrowException:
        table = pa.Table.from_pandas(ids.astype(str).to_frame(False, ID))
    if ids.dtype == object:
        table = table.replace_schema_metadata(table.schema.metadata | {b"is_object": b""})
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as stream:
        stream.write_table(table)
    return sink.getvalue().to_pybytes()
