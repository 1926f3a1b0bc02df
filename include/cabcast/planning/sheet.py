"""The roster as sheets to print and pin up: days across, areas and shifts down."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from cabcast.filesystem import locate
from cabcast.planning.roster import Roster
from cabcast.tables.export import add_table, convert_to_arrow, create_workbook, write_text

_DAYS_ACROSS = 7
_A4 = 9
_ROW_POINTS, _PAGE_ROWS = 21, 22


def write_roster(roster: Roster, subject: str, path: Path) -> None:
    """A fixed fleet also gets sheets of what is uncovered and needed. The last has the table."""
    ideal = replace(roster.settings, cabs=None).describe()
    sheets = {"Roster": ("cabs", "Cabs needed", ideal)}
    if roster.settings.cabs is not None:
        shortage = " ".join(roster.describe_shortage())
        sheets = {
            "Roster": ("cabs", "Cabs", roster.settings.describe()),
            "Uncovered": ("uncovered", "Requests with no cab", shortage),
            "Needed": ("needed", "Cabs needed", ideal),
        }
    with locate(path).publishing() as file, create_workbook(file) as workbook:
        for name, (column, title, note) in sheets.items():
            _add_grid(workbook, name, roster.lay_out(column).round(1), f"{title} {subject}", note)
        add_table(workbook, "Table", [convert_to_arrow(roster.table)])


def _add_grid(workbook: Any, sheet_name: str, grid: pd.DataFrame, title: str, note: str) -> None:
    """Each week starts a page."""

    def style(**more: object) -> object:
        return workbook.add_format({"font_size": 13, "valign": "vcenter", **more})

    heading = style(bold=True, bg_color="#E4E4E4", border=1, align="center")
    cells = [style(border=1, top=top, align="center") for top in (2, 1)]
    names = [style(bold=True, left=1, top=2, shrink=True), style(left=1)]
    sheet = workbook.add_worksheet(sheet_name)
    sheet.set_landscape()
    sheet.set_paper(_A4)
    sheet.fit_to_pages(1, 0)
    sheet.hide_gridlines(2)
    sheet.set_default_row(_ROW_POINTS)
    sheet.set_row(1, 1.5 * _ROW_POINTS)
    sheet.set_column(0, 0, 32)
    sheet.set_column(1, 1 + _DAYS_ACROSS, 14)
    sheet.repeat_rows(0, 1)
    wrapped = style(font_size=10, text_wrap=True)
    sheet.merge_range(1, 0, 1, 1 + _DAYS_ACROSS, "", wrapped)
    write_text(sheet, 0, 0, title, style(bold=True, font_size=16))
    write_text(sheet, 1, 0, note, wrapped)

    shifts = grid.index.get_level_values(1).nunique()
    row, breaks, per_page = 2, [], max(_PAGE_ROWS // shifts, 1) * shifts
    for day in range(0, grid.shape[1], _DAYS_ACROSS):
        for first in range(0, len(grid), per_page):
            page = grid.iloc[first : first + per_page, day : day + _DAYS_ACROSS]
            days = [f"{date:%a} {date.day} {date:%b}" for date in pd.to_datetime(page.columns)]
            for column, text in enumerate(["Area", "Shift", *days]):
                write_text(sheet, row, column, text, heading)
            for place, ((name, shift), *figures) in enumerate(page.itertuples()):
                row, is_later = row + 1, place % shifts > 0
                write_text(sheet, row, 0, "" if is_later else name, names[is_later])
                write_text(sheet, row, 1, shift, cells[is_later])
                sheet.write_row(row, 2, figures, cells[is_later])
            sheet.write_blank(row + 1, 0, None, style(top=1))
            row += 2
            breaks.append(row)
    sheet.set_h_pagebreaks(breaks[:-1])
