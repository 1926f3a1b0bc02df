"""However a log is stored, split and read in blocks, it gives what a row-by-row count gives."""

import csv
import datetime as dt
import gzip
import io
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.merging import count, list_cells, write

HEADER = ("note", "pickup_time", "zone", "total")
FIRST = ("", dt.datetime(2021, 3, 25, 8, 1), "1", 5)
trips = st.tuples(
    st.sampled_from(["", "ok", "a, b", 'a "b"', "a\nb", "\n,2021-03-25 08:00,1,5\n"]),
    st.none() | st.datetimes(dt.datetime(2021, 3, 1), dt.datetime(2021, 3, 31, 23, 59)),
    st.sampled_from(["1", "2", "Port", ""]),
    st.sampled_from([5, 0, -5]),
)


def count_by_hand(rows):
    return Counter(
        (f"{time:%Y-%m-%dT%H}:{time.minute // 5 * 5:02}", zone)
        for _, time, zone, total in rows
        if time and zone and total >= 0
    )


@settings(max_examples=50, deadline=None)
@given(
    rows=st.lists(trips, max_size=25),
    form=st.sampled_from(["csv", "csv", "gzip", "parquet"]),
    spelling=st.sampled_from(["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M"]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    lead=st.sampled_from([1, 130]),  # enough plain rows to hide a quoted line end from the sample
    split_bytes=st.integers(1, 2_000),
    block_bytes=st.integers(150, 2_000),
    kernel_rows=st.sampled_from([0, 1 << 30]),
    name=st.sampled_from(["log", "city_tripdata_2021-03"]),
)
def test_any_split_gives_the_same_counts(
    tmp_path_factory,
    rows,
    form,
    spelling,
    line_end,
    lead,
    split_bytes,
    block_bytes,
    kernel_rows,
    name,
):
    rows = [FIRST] * lead + rows
    path = tmp_path_factory.getbasetemp() / name
    if form == "parquet":
        table = pa.table(list(zip(*rows, strict=True)), HEADER)
        pq.write_table(table, path, row_group_size=7)
    else:
        written = [(note, time and time.strftime(spelling), *rest) for note, time, *rest in rows]
        csv.writer(text := io.StringIO(), lineterminator=line_end).writerows([HEADER, *written])
        path.write_bytes((gzip.compress if form == "gzip" else bytes)(text.getvalue().encode()))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cabcast.tables.blocks.BLOCK_BYTES", block_bytes)
        patch.setattr("cabcast.ingestion.merge.job._KERNEL_ROWS", kernel_rows)
        counted = count(path, split_bytes=split_bytes, skip_bad_rows=True)
    assert list_cells(counted) == count_by_hand(rows)
    assert (
        counted.rows_read
        == len(rows)
        == counted.counts.pickups.sum() + sum(counted.set_aside.values())
    )
    assert np.all(
        np.diff(counted.counts.times * len(counted.counts.zones) + counted.counts.zone_codes) > 0
    )


def test_a_split_that_starts_inside_quotes_counts_no_false_rows(tmp_path):
    row = "2021-03-25 08:01,1,ok"
    quoted = '2021-03-25 08:01,2,"' + f"\n{row}" * 100 + '"'
    path = write(tmp_path / "log.csv", "pickup_time,zone,note", *[row] * 200, quoted, row)
    assert count(path, split_bytes=500).counts.pickups.tolist() == [201, 1]


def test_a_busy_cell_does_not_overflow(tmp_path):
    path = write(tmp_path / "log.csv", "pickup_time,zone", *["2021-03-25 08:01,1"] * 70_000)
    assert count(path, split_bytes=100_000).counts.pickups.tolist() == [70_000]
