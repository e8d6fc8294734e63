"""xlsx."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import ParseError

from automations import values
from automations.errors import Invalid, suggestion
from automations.formats import tables
from automations.formats.xlsx_cells import MOST_EXACT, Cells, Merged, with_merges
from automations.formats.xlsx_parts import Book, Sheet
from automations.values import Json


def read(data: bytes, name: str | None, merged: Merged, layout: tables.Layout) -> Json:
    try:
        book = Book(data, layout.limits)
        sheet = _only_sheet(book) if name is None else _named_sheet(book, name)
        rows = with_merges(iter(Cells(book, sheet)), book.merged_ranges(sheet), merged)
        return tables.to_items(rows, layout, blank=None)
    except ValueError as error:  # also defusedxml's
        raise Invalid(f"The workbook holds XML entities or a value that cannot be read: {error}") from None
    except (zipfile.BadZipFile, zlib.error, ParseError, LookupError, EOFError, StopIteration):
        raise Invalid("The workbook is damaged or cut short. Save it again as .xlsx.") from None


def _named_sheet(book: Book, name: str) -> Sheet:
    for sheet in book.sheets:
        if sheet.name.casefold() == name.casefold():
            return sheet
    raise Invalid(f'There is no sheet "{name}".{suggestion(name, [sheet.name for sheet in book.sheets])}')


def _only_sheet(book: Book) -> Sheet:
    """The only visible one that holds data."""
    used = [sheet for sheet in book.sheets if sheet.is_visible and any(Cells(book, sheet))]
    if len(used) > 1:
        raise Invalid(f"Name a sheet, as several hold data: {', '.join(sheet.name for sheet in used)}.")
    if not used and (hidden := [sheet.name for sheet in book.sheets if any(Cells(book, sheet))]):
        raise Invalid(f"Name a sheet, as only hidden ones hold data: {', '.join(hidden)}.")
    return (used or book.sheets)[0]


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
    is_exact = isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < MOST_EXACT)
    if is_exact or cell is None:
        return not page.write(row, column, cell, style)
    # Never the library's `write` for text, which would make a formula or a link of it.
    return not page.write_string(row, column, values.to_text(cell), style)
