"""A sheet's cells, as the values that a reader of the sheet sees."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache, cached_property
from typing import Any, Literal
from xml.etree.ElementTree import Element

from openpyxl.styles.numbers import is_date_format, is_timedelta_format
from openpyxl.utils import column_index_from_string, get_column_letter, range_boundaries
from openpyxl.utils.datetime import from_excel, from_ISO8601

from automations.formats.cells import Covered, Row, Unreadable, is_blank
from automations.formats.xlsx_parts import Book, Sheet, text_of, unescaped
from automations.values import Json

MOST_EXACT = 10**15  # Excel keeps fifteen digits
_LONGEST_ID = 10**30
Merged = Literal["repeat", "once"] | None
_DECIMAL = re.compile(r"[+-]?\d+[.,]\d\d")
_FORMAT_PART = re.compile(r'"([^"]*)"|\\(.)|_.|(.)')  # "_" leaves a space as wide as what follows it


class Cells:
    def __init__(self, book: Book, sheet: Sheet) -> None:
        self._book, self._sheet = book, sheet
        self._reader = cache(self._number_reader)

    def __iter__(self) -> Iterator[Row]:
        """The rows that hold something. The sheet's stated size is ignored, as some programs state it wrongly."""
        number = 0
        for element in self._book.elements(self._sheet.path, "row"):
            number = int(float(element.get("r", number + 1)))
            space, column, row = element.tag.removesuffix("row"), 0, list[Json]()
            for cell in element.findall(f"{space}c"):
                place = cell.get("r")
                column = column_index_from_string(place.rstrip("0123456789")) if place else column + 1
                if len(cell) and (value := self._value(cell, space, column, number)) is not None:
                    if column > len(row):
                        row += [None] * (column - len(row))
                    row[column - 1] = value
            if not all(map(is_blank, row)):
                yield number, row

    def _value(self, cell: Element, space: str, column: int, number: int) -> Json:
        kind, saved = cell.get("t", "n"), cell.findtext(f"{space}v")
        if kind == "inlineStr" and (inline := cell.find(f"{space}is")) is not None:
            return text_of(inline)
        if (not saved or saved == "0") and cell.find(f"{space}f") is not None and self._lacks_result(kind, saved):
            return Unreadable(
                f"The formula in {get_column_letter(column)}{number} has no saved result. Open the file in a "
                "spreadsheet program, calculate and save it, or leave that column out with columns."
            )
        if not saved:
            return None
        if kind == "n":
            return self._reader(cell.get("s"))(saved)
        if kind == "s":
            return self._book.texts[int(saved)]
        if kind == "b":
            return saved in ("1", "true")
        return _from_time(from_ISO8601(saved)) if kind == "d" else unescaped(saved)

    def _lacks_result(self, kind: str, saved: str | None) -> bool:
        if saved == "0":
            return kind == "n" and self._book.awaits_calculation and self._has_only_zero_results
        return saved is None or kind != "str"  # empty text is a result

    @cached_property
    def _has_only_zero_results(self) -> bool:
        """XlsxWriter and others cannot calculate, and save 0 as the result of every formula."""
        rows = self._book.elements(self._sheet.path, "row")
        return all(cell.findtext("{*}v") in ("0", "", None) for row in rows for cell in row.iterfind("*/{*}f/.."))

    def _number_reader(self, style: str | None) -> Callable[[str], Json]:
        formats, index = self._book.formats, int(style or 0)
        code = formats[index] if index < len(formats) else ""
        if is_date_format(code):
            is_span = is_timedelta_format(code)
            return lambda saved: self._time(_number(saved), is_span)
        if mask := _mask(code):
            return lambda saved: _padded(_number(saved), *mask)
        return _number

    def _time(self, serial: float, is_span: bool) -> Json:
        with suppress(OverflowError, ValueError):
            return _from_time(from_excel(serial, self._book.epoch, timedelta=is_span))
        return serial


def _number(saved: str) -> int | float:
    if saved.isdigit() or saved.removeprefix("-").isdigit():
        return int(saved)
    number = float(saved)
    if number.is_integer() and abs(number) < _LONGEST_ID:
        return int(Decimal(repr(number)))  # int(number) would end a long id in digits that nobody typed
    return float(f"{number:.15g}")


def _from_time(cell: Any) -> Json:
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    if isinstance(cell, date | time):
        return cell.isoformat()
    return cell.total_seconds() if isinstance(cell, timedelta) else cell


def _mask(code: str) -> tuple[list[str], list[str]] | None:
    """If the format pads a code, as 00000 and "INV-"0#-## do: the text around each digit, and its padding."""
    around, pads = [""], list[str]()
    for quoted, escaped, plain in _FORMAT_PART.findall(re.sub(r"\[[^]<>=]*]", "", code).partition(";")[0]):
        if plain == "0" or (plain == "#" and pads):
            around.append("")
            pads.append(plain.strip("#"))
        elif plain in ("", "-", " ", "(", ")", "/"):
            around[-1] += quoted + escaped + plain
        else:
            return None
    is_amount = around[-1].strip() or re.search("[$€£¥]", around[0])
    return (around, pads) if len(pads) > 1 and not is_amount else None


def _padded(number: float, around: list[str], pads: list[str]) -> Json:
    if not isinstance(number, int) or number < 0:
        return number
    digits = [*pads[: -len(str(number))], *str(number)]
    extra = len(digits) - len(pads)
    placed = (digit + after for digit, after in zip(digits[extra:], around[1:], strict=True))
    return "".join([around[0], *digits[:extra], *placed]).strip()


def with_merges(rows: Iterator[Row], ranges: set[str], merged: Merged) -> Iterator[Row]:
    """Gives a merged cell's value to each row and column that it covers. A file holds it only in the first."""
    starts: dict[int, list[tuple[int, int, int, str]]] = {}
    for name in ranges if merged != "once" else ():
        left, top, right, bottom = (bound or 0 for bound in range_boundaries(name))
        starts.setdefault(top, []).append((left - 1, right, bottom, name))
    reaching: list[tuple[int, int, int, Json]] = []
    widest = 0  # a range may reach to the sheet's edge, far past any column with a name
    for number, row in rows:
        widest = max(widest, len(row))
        if not starts and not reaching:
            yield number, row
            continue
        reaching = [each for each in reaching if each[2] >= number]
        for left, _, _, value in reaching:
            row += [None] * (left + 1 - len(row))
            row[left] = value
        first = next(index for index, cell in enumerate(row) if not is_blank(cell))
        for left, right, bottom, name in starts.pop(number, ()):
            if left < len(row) and not is_blank(value := row[left]):
                if not merged and _may_be_amount(value, is_first=left == first):
                    value = Unreadable(
                        f'The number in {name} is merged over several cells. Set merged_cells to "repeat" to give '
                        'it to each, or to "once" if it must count only once.'
                    )
                reaching.append((left, right, bottom, value))
        if sum(not is_blank(cell) for cell in row) > 1:  # else it is a heading across the table
            for left, right, _, value in reaching:
                end = min(right, widest)
                row += [None] * (end - len(row))
                row[left + 1 : end] = [Covered(value)] * (end - left - 1)
        yield number, row


def _may_be_amount(value: Json, is_first: bool) -> bool:
    """A whole number is an id or a year if it begins its row, or is text."""
    if isinstance(value, str):
        return bool(_DECIMAL.fullmatch(value))
    return isinstance(value, float) or (type(value) is int and not is_first)
