from itertools import pairwise

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cabcast import CabcastError
from cabcast.filesystem import locate
from cabcast.tables import ReadOptions
from cabcast.tables.batches import divide, find_bytes
from cabcast.tables.layout import find_layout
from cabcast.tables.table import read_parts


def test_the_parts_of_a_parquet_file_fill_it_up_to_its_footer(tmp_path):
    path = tmp_path / "trips.parquet"
    pq.write_table(pa.table({"zone": range(8_000), "fare": [1.5] * 8_000}), path, 1_000)
    size = path.stat().st_size
    layout = find_layout(locate(path), path.name, ReadOptions())

    spans = [find_bytes(layout, part) for part in divide(layout, ["zone"], size // 4 + 1)]

    assert len(spans) == 4
    assert all(before[1] == after[0] for before, after in pairwise(spans))
    assert (spans[0][0], spans[-1][1]) == (4, size - 8 - pq.read_metadata(path).serialized_size)
    assert find_bytes(layout, None) == (0, size)


def test_a_malformed_row_in_a_part_of_a_small_table_is_refused(tmp_path):
    (tmp_path / "part-0.csv").write_text("date,name\n2024-06-14,Concert\n")
    rows = "2024-07-04,Fair\n2024-07-05,Match\n2024-07-06,Rock, paper\n2024-07-07,Fair\n"
    (tmp_path / "part-1.csv").write_text(f"date,name\n{rows}")
    with pytest.raises(CabcastError, match=r"part-1\.csv: some rows .*Rock, paper"):
        read_parts(list(map(locate, sorted(tmp_path.iterdir()))), "events", ReadOptions())
