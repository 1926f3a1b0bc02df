import datetime as dt

import pytest
import xlsxwriter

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


def test_an_opendocument_sheet_has_merged_cells_and_durations_too(tmp_path):
    text = '<table:table-cell office:value-type="string" office:string-value="{}" {}/>'
    time = '<table:table-cell office:value-type="time" office:time-value="{}"/>'
    gap = '<table:table-cell table:number-columns-repeated="2"/>'
    rows = [
        text.format("zone", "") + text.format("time", ""),
        text.format("Port", 'table:number-rows-spanned="2"') + time.format("PT08H05M00S"),
        "<table:covered-table-cell/>" + time.format("PT25H30M00S"),
        "<table:table-cell/>" + time.format("PT10H04M59.999999997S"),
    ]
    above = '<table:table-row table:number-rows-repeated="3"><table:table-cell/></table:table-row>'
    body = "".join(f"<table:table-row>{gap}{row}</table:table-row>" for row in rows)
    parts = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<table:table table:name="A">{above}{body}</table:table>',
    }
    table = read_table(save_zip(tmp_path / "b.ods", parts))
    assert list(table.text("zone")) == ["Port", "Port", ""]
    assert list(table.text("time")) == ["08:05:00", "25:30:00", "10:05:00"]


def test_the_calendar_of_1904_has_times_past_midnight_too(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "b.xlsx", {"date_1904": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["date", "time"])
        for row, days in enumerate([0.25, 1, 1.0625], 1):
            sheet.write(row, 0, 43893, book.add_format({"num_format": "yyyy-mm-dd"}))
            sheet.write(row, 1, days, book.add_format({"num_format": "hh:mm"}))
    table = read_table(tmp_path / "b.xlsx")
    assert list(table.text("time")) == ["06:00:00", "24:00:00", "25:30:00"]
    assert set(table.times("date").astype(str)) == {"2024-03-04T00:00:00"}
