import datetime as dt

import pytest

from cabcast.core.errors import CabcastError
from cabcast.tables import ReadOptions, read_table
from tests.support.packing import save_workbook, save_zip

HEADER = ["time", "zone", "fare"]
ROWS = [
    [dt.datetime(2024, 3, 4, 23, 59, 59), 7, 1.234],
    [dt.datetime(2024, 3, 5), 7, 0.1 + 0.2],
    [dt.datetime(2024, 3, 5, 9, 59, 59, 999_000), "Café; East", 1500],
]
TITLE = [[], [None, "Trips; by day"], [None, "Exported", dt.date(2024, 4, 1)], []]


@pytest.mark.parametrize("decimal", [None, "comma"])
@pytest.mark.parametrize(
    ("rows", "merge"),
    [
        ([HEADER, *ROWS], None),
        ([HEADER, *ROWS, ["Total", None, 1501.534]], None),
        ([*TITLE, *([None, *row] for row in [HEADER, *ROWS])], "C6:C7"),
    ],
)
def test_a_sheet_reads_as_its_cells_show(tmp_path, rows, merge, decimal):
    book = save_workbook(tmp_path / "book.xlsx", merge, Trips=rows)
    table = read_table(book, ReadOptions(decimal=decimal))
    assert table.columns == tuple(HEADER)
    times = ["2024-03-04T23:59:59", "2024-03-05T00:00:00", "2024-03-05T10:00:00"]
    assert table.times("time").astype(str).tolist() == times
    assert table.text("zone").tolist() == ["7", "7", "Café; East"]
    assert table.numbers("fare").tolist() == [1.234, 0.3, 1500]


def test_times_of_day_may_pass_midnight(tmp_path):
    cells = [dt.time(), dt.time(8, 5), dt.timedelta(hours=25.5), dt.datetime(1900, 1, 1, 2)]
    book = save_workbook(tmp_path / "b.xlsx", A=[["n", "time"], *([1, cell] for cell in cells)])
    assert list(read_table(book).text("time")) == ["00:00:00", "08:05:00", "25:30:00", "26:00:00"]


def test_a_formulas_error_is_no_blank(tmp_path):
    book = save_workbook(tmp_path / "b.xlsx", A=[["a", "b"], [1, 2], [3, "#DIV/0!"], [4, 5]])
    with pytest.raises(CabcastError, match="row 2: '#DIV/0!' is not a number"):
        read_table(book).numbers("b")


def test_notes_and_empty_sheets_leave_no_doubt(tmp_path):
    book = save_workbook(tmp_path / "b.xlsx", Notes=[["Hi"], ["Bye"]], Trips=[HEADER, *ROWS], C=[])
    assert len(read_table(book)) == 3
    with pytest.raises(CabcastError, match="is empty"):
        read_table(book, ReadOptions(sheet="C"))


def test_one_of_several_tables_must_be_named(tmp_path):
    book = save_workbook(tmp_path / "b.xlsx", March=[HEADER, *ROWS], April=[HEADER, ROWS[0]])
    with pytest.raises(CabcastError, match=r"March, April\. Name one with --sheet"):
        read_table(book)
    assert [len(read_table(book, ReadOptions(sheet=s))) for s in ("april", "1")] == [1, 3]
    with pytest.raises(CabcastError, match=r"no sheet 'May'\. It has: March, April"):
        read_table(book, ReadOptions(sheet="May"))


def test_an_opendocument_sheet_is_a_workbook_too(tmp_path):
    cell = '<table:table-cell office:value-type="string" office:string-value="{}"/>'
    rows = (
        f"<table:table-row>{''.join(map(cell.format, r))}</table:table-row>" for r in ("ab", "12")
    )
    parts = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<table:table table:name="A">{"".join(rows)}</table:table>',
    }
    assert read_table(save_zip(tmp_path / "b.ods", parts)).numbers("b").tolist() == [2]
