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


OWN = """fare,zip,card,phone,price,share,route,code,seats
1.5,01234,12345678901234567890,12125550199,$1.50,5%,1.1,1E5,4
9,90210,-9007199254740993,,(3),10%,1.10,2E3,
"""


def test_a_file_s_own_cells_come_back_unchanged(cli, tmp_path):
    (tmp_path / "own.csv").write_text(OWN)
    lines = cli("cluster", "own.csv", "--columns", "fare", "--k", 1).stdout.splitlines()
    assert [line.rpartition(",")[0] for line in lines] == OWN.splitlines()


@pytest.mark.parametrize("card", [12125550199, 2**53 + 1])
def test_parquet_s_ids_with_blanks_keep_their_digits(cli, card):
    pd.DataFrame({"fare": [1.5, 9], "card": pd.array([card, None])}).to_parquet("own.parquet")
    lines = cli("cluster", "own.parquet", "--columns", "fare", "--k", 1).stdout.splitlines()
    assert lines[1:] == [f"1.5,{card},0", "9,,0"]
