import pandas as pd
import pytest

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
