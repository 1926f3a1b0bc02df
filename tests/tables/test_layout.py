import bz2
import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from cabcast.core.errors import CabcastError
from cabcast.tables import read_table
from cabcast.tables.frames import to_frame

HEADER = "date,zone,pickups\n"
ROWS = "2021-03-01,Old Town,12\n2021-03-02,Port,7\n2021-03-03,Port,30\n2021-03-04,Café,5\n"
CLEAN = HEADER + ROWS


def open_bytes(tmp_path, content):
    path = tmp_path / "table.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path)


def to_parquet(text):
    return pd.read_csv(io.StringIO(text), parse_dates=["date"]).to_parquet()


def zip_up(name):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(name, CLEAN)
    return buffer.getvalue()


SAVED_FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "a stray byte-order mark": CLEAN + "\ufeff",
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "capitals and spaces": " DATE , Zone,Pick-ups \n" + ROWS,
    "spaces after commas": CLEAN.replace(",", ", "),
    "spaces before quotes": CLEAN.replace(",Port", ', "Port"'),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "empty rows": HEADER + "\n" + ROWS.replace("12\n", "12\n,,\n  \n") + "\n,,\n",
    "title": "Pickups, by day\n\n" + CLEAN,
    "padded title": "Pickups,,\nExported,2021-04-01,\n,,\n" + CLEAN,
    "title with a comma over semicolons": "Pickups, by day\n" + CLEAN.replace(",", ";"),
    "another table above": "city,latitude,longitude\nLisbon,38.7,-9.1\n\n" + CLEAN,
    "a repeated title block": "Report,,\n\nFilter,none\n\n" + CLEAN,
    "groups above the names": "Where,,How many\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "totals": CLEAN + "Total,,54\n",
    "units": HEADER + "(day),,(trips)\n" + ROWS,
    "footer": CLEAN + "(4 rows)\n\nSource: the dispatch office",
    "trailing commas on rows": HEADER + ROWS.replace("\n", ",,\n"),
    "trailing comma on one row": CLEAN.replace("7\n", "7,\n"),
    "trailing commas everywhere": CLEAN.replace("\n", ",\n"),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip in two members": gzip.compress(HEADER.encode()) + gzip.compress(ROWS.encode()),
    "zip": zip_up("export/trips.CSV"),
    "bzip2": bz2.compress(CLEAN.encode()),
    "zstandard": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "Parquet named .csv": to_parquet(CLEAN),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_each_saved_form_gives_the_clean_result(tmp_path, form):
    table = open_bytes(tmp_path, SAVED_FORMS[form])
    assert len(table.columns) == 3
    assert np.array_equal(table.times("date"), np.arange("2021-03-01", "2021-03-05", dtype="M8[D]"))
    assert table.text("zone").tolist() == ["Old Town", "Port", "Port", "Café"]
    assert table.numbers("pickups").tolist() == [12, 7, 30, 5]


LONG = HEADER + ROWS * 30
REFUSED = {
    "is empty": b"",
    "is empty\\.": "\ufeff\r\n",
    "header but no rows": HEADER,
    "Git LFS pointer": "version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 5\n",
    "web page": "<!DOCTYPE html><html><body>403</body></html>",
    "web page or XML": '<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>',
    "cannot be read as a workbook": zip_up("xl/workbook.xml"),
    "holds no CSV file": zip_up("trips.pdf"),
    "zip file or workbook that is cut off": zip_up("trips.csv")[:-30],
    "archive": b"7z\xbc\xaf\x27\x1c",
    "UTF-16.*--encoding utf-16": CLEAN.encode("utf-16"),
    "not UTF-8.*--encoding": CLEAN.encode("cp1252"),
    "JSON": '[["date"], ["2021-03-01"]]',
    "not a table": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
    "Parquet file that is cut off": to_parquet(CLEAN)[:-20],
    "gzip file that is cut off": gzip.compress(LONG.encode())[:-20],
    "ends in the middle of a row": LONG + "2021-03-05,Po",
    "quote is never closed": CLEAN + '2021-03-05,"Port,3\n2021-03-06,Port,4\n',
    "not have the header's fields.*Port, east": CLEAN + "2021-03-05,Port, east,3\n",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, cause):
    with pytest.raises(CabcastError, match=rf"table\.csv.*{cause}"):
        to_frame(open_bytes(tmp_path, REFUSED[cause]))


def test_a_missing_file_and_a_folder_are_told_apart(tmp_path):
    with pytest.raises(CabcastError, match="does not exist"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(CabcastError, match="is a folder"):
        read_table(tmp_path)


def test_typed_rows_may_leave_out_their_last_fields_and_keep_their_order(tmp_path):
    table = open_bytes(
        tmp_path, "date,name,end\n2021-01-01,A\n2021-02-01,B,2021-02-03\n2021-03-01,C"
    )
    assert table.text("name").tolist() == ["A", "B", "C"]
    assert np.isnat(table.times("end")).tolist() == [True, False, True]


def test_quoted_fields_keep_separators_quotes_and_line_ends(tmp_path):
    table = open_bytes(tmp_path, 'id,note\n1,"a, ""b""\nc"\n2,5" of snow\n3,plain\n')
    assert table.text("note").tolist() == ['a, "b"\nc', '5" of snow', "plain"]


@pytest.mark.parametrize(
    ("content", "columns", "rows"),
    [
        (",x,x\n0,1,2\n1,3,4\n", ("column1", "x", "x_3"), 2),
        ("1.5,2\n3.5,4\n5,6\n", ("column1", "column2"), 3),
        ("date,1,2\n2021-01-01,5,6\n2021-01-02,7,8\n", ("date", "1", "2"), 2),
        ("name,borough\nPort,East\nMill,West\n", ("name", "borough"), 2),
        ("value\n1,5\n2,5\n3,5\n", ("value",), 3),
        ("id,tags\n1,a;b\n2,c;d\n3,e;f\n", ("id", "tags"), 3),
        ("a,b,c\nNA,NA,NA\n1,2,3\n4,5,6\n", ("a", "b", "c"), 3),
        ("x,y,label\n,,cat\n1,2,dog\n3,4,cat\n", ("x", "y", "label"), 3),
        ("name,size\nA,small\n\nB,large\nC,1\nD,2\n", ("name", "size"), 4),
    ],
)
def test_unusual_headers_lose_no_row(tmp_path, content, columns, rows):
    table = open_bytes(tmp_path, content)
    assert (table.columns, len(table)) == (columns, rows)


def test_an_unknown_column_gets_the_list_of_those_there_are(tmp_path):
    table = open_bytes(tmp_path, CLEAN)
    with pytest.raises(CabcastError, match=r"no column 'trips'\. It has: date, zone, pickups"):
        table.numbers("trips")


def test_a_frame_keeps_codes_as_text(tmp_path):
    frame = to_frame(open_bytes(tmp_path, "code;n;x\n007;1;1,5\n010;2;\n"))
    expected = pd.DataFrame({"code": ["007", "010"], "n": [1, 2], "x": [1.5, np.nan]})
    pd.testing.assert_frame_equal(frame, expected)


def test_a_dataframe_reads_like_a_file():
    columns = {"zone": [1, "Port"], "kind": pd.Categorical(["a", None]), "tags": [["x"], []]}
    table = read_table(pd.DataFrame(columns, pd.to_datetime(["2021-03-01", "2021-03-02"])))
    assert table.times("time").astype(str).tolist() == [
        "2021-03-01T00:00:00",
        "2021-03-02T00:00:00",
    ]
    assert table.text("zone").tolist() == ["1", "Port"]
    assert table.text("kind").tolist() == ["a", ""]
