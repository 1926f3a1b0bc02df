import gzip

import pytest

from cabcast.core.errors import CabcastError
from cabcast.tables import ReadOptions, archives, read_table
from tests.support.packing import save_zip

TEXT = "date,Zoné\n2021-03-01,Café\n2021-03-02,Port\n"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_text_is_read_in_the_encoding_that_is_named(tmp_path, encoding, pack):
    (tmp_path / "t.csv").write_bytes(pack(("Año 2021\n" + TEXT).encode(encoding)))
    table = read_table(tmp_path / "t.csv", ReadOptions(encoding=encoding))
    assert table.text("Zoné").tolist() == ["Café", "Port"]


def test_a_wrong_encoding_is_named(tmp_path):
    (tmp_path / "t.csv").write_bytes(TEXT.encode("cp1252"))
    with pytest.raises(CabcastError, match=r"not ascii text.*--encoding"):
        read_table(tmp_path / "t.csv", ReadOptions(encoding="ascii"))
    for name in ("klingon", "zip"):
        with pytest.raises(CabcastError, match="is not an encoding"):
            ReadOptions(encoding=name)


def test_a_zips_tables_are_one_if_their_columns_are(tmp_path):
    files = {"b.csv": "Zoné;date\nMill;2021-03-03", "a.csv": TEXT, "__MACOSX/._a.csv": "\0\5"}
    table = read_table(save_zip(tmp_path / "t.zip", files | {"README.txt": "Trips"}))
    assert table.text("Zoné").tolist() == ["Café", "Port", "Mill"]
    with pytest.raises(CabcastError, match=r"c\.csv has other columns than a\.csv"):
        len(read_table(save_zip(tmp_path / "t.zip", files | {"c.csv": "x,y\n1,2\n"})))


@pytest.mark.parametrize("member", ["a.csv", "xl/workbook.xml"])
def test_a_zip_or_workbook_that_swells_too_much_is_refused(tmp_path, monkeypatch, member):
    monkeypatch.setattr(archives, "FREE_EXPANSION_BYTES", 1000)
    with pytest.raises(CabcastError, match="unpacks to over 200 times"):
        read_table(save_zip(tmp_path / "t.zip", {member: "1,2\n" * 500_000}))
