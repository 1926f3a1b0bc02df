import csv
import datetime as dt
import io

import pandas as pd
import pyarrow.parquet as pq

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
