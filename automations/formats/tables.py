"""Between a sheet's rows of cells and a list of objects, whichever format the sheet has."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

from automations import values
from automations.errors import Invalid, suggestion
from automations.formats import footers, headers
from automations.formats.cells import Covered, Row, Unreadable, is_blank
from automations.limits import Limits
from automations.values import Json

SAMPLE_ROWS = 100


@dataclass
class Layout:
    columns: Sequence[str]
    header_row: int | None  # 0 if there is none
    footer_rows: int | None
    limits: Limits


def to_items(rows: Iterator[Row], layout: Layout, blank: Json) -> Json:
    sample = list(islice(rows, SAMPLE_ROWS + (layout.header_row or 0)))
    header_row, names = _header(sample, layout)
    places = _places(names, layout.columns if header_row else (), header_row)
    body = (row for row in chain(sample, rows) if row[0] > header_row)
    items, size, last = [], 0, deque[Row](maxlen=footers.LAST_ROWS)
    unreadable: Unreadable | None = None
    for number, row in _without_last(body, layout.footer_rows or 0):
        if len(row) > len(names) or len(places) < len(names):
            _require_named(number, row, names)
        item = {name: row[index] if index < len(row) else blank for name, index in places.items()}
        if not {Covered, Unreadable}.isdisjoint(map(type, row)):
            item = {name: cell.value if isinstance(cell, Covered) else cell for name, cell in item.items()}
            unreadable = unreadable or next((cell for cell in item.values() if isinstance(cell, Unreadable)), None)
            item = {name: None if isinstance(cell, Unreadable) else cell for name, cell in item.items()}
        items.append(item)
        last.append((number, row))
        size += len(values.encode(item))
        layout.limits.check("max_output_bytes", size, "The size of the rows")
    if layout.footer_rows is None:  # first, as leaving out a total also leaves out its formula
        footers.refuse_total(last, items, places)
    if unreadable:
        raise Invalid(unreadable.reason)
    return {"items": items, "count": len(items), "columns": list(places), "header_row": header_row}


def _without_last(rows: Iterator[Row], count: int) -> Iterator[Row]:
    held = deque(islice(rows, count))
    for row in rows:
        held.append(row)
        yield held.popleft()


def _require_named(number: int, row: list[Json], names: list[str]) -> None:
    for column, (cell, name) in enumerate(zip_longest(row, names), 1):
        if not name and not is_blank(cell):
            raise Invalid(f"Row {number} has a value in the unnamed column {column}. Check header_row and separator.")


def _header(sample: list[Row], layout: Layout) -> tuple[int, list[str]]:
    if layout.header_row == 0:
        width = max((len(row) for _, row in sample), default=0)
        return 0, [*layout.columns, *(f"column {index + 1}" for index in range(len(layout.columns), width))]
    if not sample:
        raise Invalid("The table is empty, without even a header. If it never has one, set header_row to 0.")
    header_row = layout.header_row or headers.find(sample, layout.columns)
    if (cells := dict(sample).get(header_row)) is None:
        raise Invalid(f"Row {header_row} is empty, so it is no header.")
    for cell in () if layout.columns else cells:
        if isinstance(cell, Unreadable):
            raise Invalid(cell.reason)
    names = headers.names_in(cells)
    if not names[0] and any(not is_blank(row[0]) for number, row in sample if number > header_row):
        names[0] = "column 1"  # as over an index or a row's label
    return header_row, names


def _places(names: list[str], columns: Sequence[str], header_row: int) -> dict[str, int]:
    """From each key of an item to its cell. Wanted columns match in any letter case."""
    keys = [name.casefold() for name in names] if columns else names
    counts = Counter(keys)
    wanted = {name: name.casefold() for name in columns} or {name: name for name in names if name}
    for name, key in wanted.items():
        if counts[key] > 1:
            raise Invalid(f'The header, in row {header_row}, has two columns called "{name}".')
        if not counts[key]:
            raise Invalid(f'The header, in row {header_row}, has no column "{name}".{suggestion(name, names)}')
    indexes = {key: index for index, key in enumerate(keys)}
    return {name: indexes[key] for name, key in wanted.items()}


def to_rows(items: list[dict[str, Json]], columns: Sequence[str]) -> Iterator[list[Json]]:
    """The header first: `columns`, or else every key that occurs."""
    if names := list(columns or dict.fromkeys(key for item in items for key in item)):
        yield names
    yield from ([item.get(name) for name in names] for item in items)
