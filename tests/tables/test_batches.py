from itertools import pairwise

import pyarrow as pa
import pyarrow.parquet as pq

from cabcast.filesystem import locate
from cabcast.tables import ReadOptions
from cabcast.tables.batches import divide, find_bytes
from cabcast.tables.layout import find_layout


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
