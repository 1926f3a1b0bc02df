import pandas as pd
import pyarrow as pa
import pytest

import cabcast
from cabcast.tables import read_table
from cabcast.tables.frames import to_frame
from tests.support.panels import simulate_panel


def test_an_arrow_table_is_read_as_its_frame_is(tmp_path):
    frame = simulate_panel(steps=3)
    pd.testing.assert_frame_equal(
        to_frame(read_table(pa.table(frame))), to_frame(read_table(frame))
    )
    cabcast.ingest(tmp_path, pa.table(frame))
    assert cabcast.demand(tmp_path)["pickups"].sum() == frame["y"].sum()


@pytest.mark.parametrize("given", [{"zone": [1]}, pd.Series([1]), pa.array([1]), 7])
def test_what_is_no_table_is_refused(given):
    with pytest.raises(cabcast.CabcastError, match="a path or a DataFrame"):
        read_table(given)
