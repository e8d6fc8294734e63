"""xlsx."""

import io
import re
import zipfile
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

from automations import values
from automations.errors import Invalid, suggestion
from automations.formats import tables
from automations.values import Json

UNPACKED_TIMES = 10
_CONTROL = re.compile(r"_x(00[01][0-9A-F])_")  # as a workbook holds a carriage return, for one
_MOST_EXACT = 10**15  # Excel keeps fifteen digits


def read(data: bytes, sheet: str | None, layout: tables.Layout) -> Json:
    import openpyxl

    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
        layout.limits.check("max_file_bytes", unpacked // UNPACKED_TIMES, "A tenth of the file's unpacked size")
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, OSError):
        raise Invalid("The file is no xlsx workbook, or has a password. Save it again as .xlsx.") from None
    rows = _rows(book, sheet)
    return tables.to_items(([_from_cell(cell) for cell in row] for row in rows), layout, blank=None)


def _rows(book: Any, name: str | None) -> Any:
    """Of the sheet with this name, or else of the only one that holds data."""
    sheets = {each.title.casefold(): each for each in book.worksheets}
    for each in sheets.values():
        each.reset_dimensions()  # some programs state them wrongly
    if name is not None:
        if name.casefold() not in sheets:
            raise Invalid(f'There is no sheet "{name}".{suggestion(name, book.sheetnames)}')
        return sheets[name.casefold()].values
    visible = (each for each in sheets.values() if each.sheet_state == "visible")
    used = [each for each in visible if next(tables.filled(each.values), None)]
    if len(used) > 1:
        raise Invalid(f"Name a sheet, as several hold data: {', '.join(each.title for each in used)}.")
    return used[0].values if used else ()


def _from_cell(cell: object) -> Json:
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < _MOST_EXACT else float(f"{cell:.15g}")
    if isinstance(cell, str):
        return _CONTROL.sub(lambda found: chr(int(found[1], 16)), cell).strip()
    return cell.total_seconds() if isinstance(cell, timedelta) else cell


def write(items: list[dict[str, Json]], columns: Sequence[str], sheet: str) -> bytes:
    import xlsxwriter

    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"in_memory": True}) as book:
        page, bold = book.add_worksheet(sheet), book.add_format({"bold": True})
        page.freeze_panes(1, 0)
        for number, row in enumerate(tables.to_rows(items, columns)):
            for index, cell in enumerate(row):
                if not _put(page, number, index, cell, None if number else bold):
                    place = f"Row {number + 1}, column {index + 1}"
                    raise Invalid(f"{place} is past Excel's limits on cells or their length.")
    return data.getvalue()


def _put(page: Any, row: int, column: int, cell: Json, style: Any) -> bool:
    """Whether it fitted."""
    is_exact = isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < _MOST_EXACT)
    if is_exact or cell is None:
        return not page.write(row, column, cell, style)
    # Never the library's `write` for text, which would make a formula or a link of it.
    return not page.write_string(row, column, values.to_text(cell), style)
