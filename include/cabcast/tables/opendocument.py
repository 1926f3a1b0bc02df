"""What calamine leaves unread in an OpenDocument sheet: merged cells, and long durations."""

import datetime as dt
import io
import re
import zipfile
from xml.parsers import expat

CellRange = tuple[tuple[int, int], tuple[int, int]]  # its first and last row and column

_DURATION = re.compile(r"(-?)P(?:(\d{1,5})D)?T(\d{1,6})H(\d\d?)M(\d\d?(?:\.\d+)?)S")


def read_duration(text: str) -> dt.timedelta | None:
    """A time cell of 24 hours or more comes as text, such as PT25H30M00S."""
    if not (found := _DURATION.fullmatch(text)):
        return None
    days, hours, minutes, seconds = (float(part or 0) for part in found.groups()[1:])
    duration = dt.timedelta(days, seconds, hours=hours, minutes=minutes)
    return -duration if found[1] else duration


def list_merged_cells(workbook: bytes, sheet: str) -> list[CellRange]:
    """Those that span several rows."""
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        content = archive.read("content.xml")
    merged: list[CellRange] = []
    is_chosen, row, next_row, column = False, 0, 0, 0

    def enter(tag: str, attributes: dict[str, str]) -> None:
        nonlocal is_chosen, row, next_row, column
        if tag == "table:table":
            is_chosen, next_row = attributes.get("table:name") == sheet, 0
        elif tag == "table:table-row":
            row, column = next_row, 0
            next_row += int(attributes.get("table:number-rows-repeated", 1))
        elif is_chosen and tag in ("table:table-cell", "table:covered-table-cell"):
            if (rows := int(attributes.get("table:number-rows-spanned", 1))) > 1:
                merged.append(((row, column), (row + rows - 1, column)))
            column += int(attributes.get("table:number-columns-repeated", 1))

    if b"number-rows-spanned" in content:
        parser = expat.ParserCreate()
        parser.StartElementHandler = enter
        parser.Parse(content, True)
    return merged
