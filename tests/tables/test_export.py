import csv
import datetime as dt
import io
import json

import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest

from cabcast.core.errors import CabcastError
from cabcast.tables.export import write_csv, write_table


def read_back(*pieces):
    file = io.BytesIO()
    write_csv(pieces, file)
    return list(csv.reader(io.StringIO(file.getvalue().decode())))


def test_text_stays_text_in_a_spreadsheet():
    names = ["=1+1", "+cmd", "-x", "@sum", 'a "b", c', "two\nlines", "-3.5", "plain"]
    rows = read_back(pd.DataFrame({"=head": names, "n": -1.5}))
    assert rows[0] == ["'=head", "n"]
    assert [row[0] for row in rows[1:]] == ["'=1+1", "'+cmd", "'-x", "'@sum", *names[4:]]
    assert {row[1] for row in rows[1:]} == {"-1.5"}


def test_pieces_share_one_header_and_days_have_no_time():
    moment = pd.to_datetime(["2024-03-01"])
    piece = pd.DataFrame({"date": moment, "time": moment, "value": float("nan")})
    row = ["2024-03-01", "2024-03-01 00:00:00", ""]
    assert read_back(piece, piece) == [["date", "time", "value"], row, row]


def test_parquet_keeps_text_as_it_is(tmp_path):
    piece = pd.DataFrame({"date": pd.to_datetime(["2024-03-01"]), "zone": ["=A1"]})
    write_table([piece, piece], tmp_path / "out.parquet")
    row = {"date": dt.date(2024, 3, 1), "zone": "=A1"}
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == [row, row]


def test_text_stays_text_in_a_workbook(tmp_path):
    names = ["=1+1", "{=A1}", "007", "http://example.org", "<r><t>x</t></r>", "a < b & c"]
    write_table([pd.DataFrame({"=head": names})], tmp_path / "out.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [cell.value for cell in cells] == ["=head", *names]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}


def test_a_workbook_and_json_keep_each_kind_of_value(tmp_path):
    day, time = dt.datetime(2024, 3, 1), dt.datetime(2024, 3, 1, 6, 30)
    row = {"date": day, "time": time, "n": 3, "x": 0.5, "blank": None, "on": True, "id": 10**17 + 1}
    piece = pd.DataFrame([row]).astype({"blank": float, "time": "datetime64[ns]"})
    write_table([piece, piece], tmp_path / "out.xlsx")
    cells = tuple((row | {"id": "100000000000000001"}).values())
    assert list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.values) == [
        tuple(row),
        cells,
        cells,
    ]
    write_table([piece, piece[:0], piece], tmp_path / "out.json")
    spelt = row | {"date": "2024-03-01", "time": "2024-03-01T06:30:00"}
    assert json.loads((tmp_path / "out.json").read_text()) == [spelt, spelt]
    write_table([piece[:0]], tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text()) == []


@pytest.mark.parametrize("column", [range(1_048_576), ["x" * 40_000]], ids=["rows", "text"])
def test_what_a_workbook_would_cut_short_is_refused(tmp_path, column):
    with pytest.raises(CabcastError, match=r"Write it as \.csv"):
        write_table([pd.DataFrame({"n": column})], tmp_path / "out.xlsx")
    assert list(tmp_path.iterdir()) == []
