"""CSV."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from automations import values
from automations.errors import Invalid
from automations.formats import tables
from automations.limits import Limits
from automations.references.compare import as_number
from automations.values import Json

SEPARATORS = "\t;|,"  # the comma loses a tie, as it is also a decimal mark
_FORMULA_STARTS = tuple("=+-@\t\r\n\uff1d\uff0b\uff0d\uff20")


def read(text: str, separator: str | None, layout: tables.Layout) -> Json:
    csv.field_size_limit(len(text) + 1)
    text = text.removeprefix("\ufeff")
    separator = separator or max(SEPARATORS, key=lambda each: _fit(text, each))
    return tables.to_items(_rows(text, separator), layout, blank="")


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            yield [cell.strip() for cell in row]
    except csv.Error as error:
        raise Invalid(f"Line {reader.line_num} is no CSV: {error}. A quote may not be closed.") from None


def _fit(text: str, separator: str) -> tuple[int, int]:
    """How many of the first rows it cuts into the same number of cells, and into how many."""
    widths = Counter[int]()
    with suppress(Invalid):
        for _, row in islice(tables.filled(_rows(text, separator)), tables.SAMPLE_ROWS):
            widths[len(row)] += 1
    uncut = (0, 1) if separator == "," else (0, 0)  # a single column is read as if by commas
    return max(((count, width) for width, count in widths.items() if width > 1), default=uncut)


def write(items: list[dict[str, Json]], columns: Sequence[str], separator: str, limits: Limits) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator)
    for row in tables.to_rows(items, columns):
        writer.writerow(map(_harmless, row))
        limits.check("max_file_bytes", text.tell(), "The size of the file")
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel misreads accents


def _harmless(cell: Json) -> str:
    """A spreadsheet would take such text for a formula."""
    text = values.to_text(cell)
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) and as_number(text) is None else text
