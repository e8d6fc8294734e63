"""CSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, takewhile

from automations import values
from automations.errors import Invalid
from automations.formats import headers, tables
from automations.formats.cells import Row, filled
from automations.limits import Limits
from automations.references.compare import as_number
from automations.values import Json

SEPARATORS = "\t;|,"  # the comma loses a tie, as it is also a decimal mark
_NO_SEPARATOR = "\uffff"  # never a character of text
_FORMULA_STARTS = tuple("=+-@\t\r\n\uff1d\uff0b\uff0d\uff20")


def read(text: str, separator: str | None, layout: tables.Layout) -> Json:
    csv.field_size_limit(len(text) + 1)
    text = text.removeprefix("\ufeff")
    if fenced := re.fullmatch(r"```\w*(\r?\n.*)```\s*", text, re.DOTALL):  # as in a language model's answer
        text = fenced[1]
    if named := re.match(r'"?sep=([^"\r\n])"?(?=[\r\n])', text):  # Excel's hint
        separator, text = separator or named[1], text[named.end() :]
    return tables.to_items(filled(_rows(text, separator or _separator(text, layout))), layout, blank="")


def _separator(text: str, layout: tables.Layout) -> str:
    samples = {each: _sample(text, each, layout) for each in SEPARATORS}
    best = max(SEPARATORS, key=lambda each: _fit(samples[each], each))
    sample = samples[best]
    uncut = list(takewhile(lambda row: len(row[1]) == 1, sample))
    if not uncut or len(uncut) == len(sample) or layout.header_row == 0:
        return best
    # The lines above the first that it cuts are a title, or else the start of a single column.
    (number, cells), *below = sample[len(uncut) :]
    if layout.header_row or layout.columns:
        header_row = layout.header_row or headers.find(sample, layout.columns)
        return _NO_SEPARATOR if header_row < number else best
    is_note = any(line.startswith("#") or ": " in line for _, [line] in uncut[:2])
    if is_note or number > uncut[-1][0] + 1 or headers.is_labelled(cells) or headers.figure_columns(cells, below):
        return best
    # Programs quote a cell that holds a comma or a tab, and people type a space after a comma.
    is_by_program = best in ",\t" and best.join(cells) in text and headers.could_be_names(cells)
    if is_by_program and len(cells) > 2 and {len(row) for _, row in below} == {len(cells)}:
        return best
    if below and len(below[0][1]) == 1 and 2 * sum(len(row) > 1 for _, row in below) < len(below):
        return _NO_SEPARATOR
    raise Invalid(
        f"Row {uncut[0][0]} may be a title, or the header of a single column whose cells hold {values.describe(best)}. "
        f"Set header_row to {uncut[0][0]} for a single column, or to the row of the table's header."
    )


def _sample(text: str, separator: str, layout: tables.Layout) -> list[Row]:
    sample = []
    with suppress(Invalid):
        for row in islice(filled(_rows(text, separator)), tables.SAMPLE_ROWS + (layout.header_row or 0)):
            sample.append(row)
    return sample


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            yield [cell.strip() for cell in row]
    except csv.Error as error:
        raise Invalid(f"Line {reader.line_num} is no CSV: {error}. A quote may not be closed.") from None


def _fit(sample: list[Row], separator: str) -> tuple[int, int]:
    """How many of the first rows it cuts into the same number of cells, and into how many."""
    widths = Counter(len(row) for _, row in sample)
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
