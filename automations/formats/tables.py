"""Between a sheet's rows of cells and a list of objects, whichever format the sheet has."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

from automations import values
from automations.errors import Invalid, suggestion
from automations.limits import Limits
from automations.references.compare import as_number
from automations.values import Json

SAMPLE_ROWS = 100
_TOTALS = ("total", "totals", "grand total", "sum")
Row = tuple[int, list[Json]]  # with its number, as a spreadsheet shows it


@dataclass
class Layout:
    columns: Sequence[str]
    header_row: int | None  # 0 if there is none
    footer_rows: int | None
    limits: Limits


def is_blank(cell: Json) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def filled(rows: Iterable[Sequence[Json]]) -> Iterator[Row]:
    return ((number, list(cells)) for number, cells in enumerate(rows, 1) if not all(map(is_blank, cells)))


def to_items(cells: Iterable[Sequence[Json]], layout: Layout, blank: Json) -> Json:
    rows = filled(cells)
    sample = list(islice(rows, SAMPLE_ROWS + (layout.header_row or 0)))
    header_row, names = _header(sample, layout)
    places = _places(names, layout.columns if header_row else (), header_row)
    items, size = [], 0
    for number, row in chain(sample, rows):
        if number > header_row:
            _require_named(number, row, names)
            items.append({name: row[index] if index < len(row) else blank for name, index in places.items()})
            size += len(values.encode(items[-1]))
            layout.limits.check("max_output_bytes", size, "The size of the rows")
    if items and layout.footer_rows is None and values.to_text(row[0]).casefold().strip(" :") in _TOTALS:
        raise Invalid(f"Row {number} looks like a total. Set footer_rows to 1 to leave it out, or to 0 to keep it.")
    del items[max(len(items) - (layout.footer_rows or 0), 0) :]
    return {"items": items, "count": len(items), "columns": list(places), "header_row": header_row}


def _require_named(number: int, row: list[Json], names: list[str]) -> None:
    for column, (cell, name) in enumerate(zip_longest(row, names), 1):
        if not name and not is_blank(cell):
            raise Invalid(f"Row {number} has a value in the unnamed column {column}. Check header_row and separator.")


def _header(sample: list[Row], layout: Layout) -> tuple[int, list[str]]:
    named = {number: [" ".join(values.to_text(cell).split()) for cell in row] for number, row in sample}
    if layout.header_row == 0 or not sample:
        width = max(map(len, named.values()), default=0)
        return 0, [*layout.columns, *(f"column {index + 1}" for index in range(len(layout.columns), width))]
    if layout.header_row and layout.header_row not in named:
        raise Invalid(f"Row {layout.header_row} is empty, so it is no header.")
    wanted = {name.casefold() for name in layout.columns}
    counts = {number: sum(map(bool, row)) for number, row in named.items()}
    if wanted:
        found = max(named, key=lambda number: len(wanted & {name.casefold() for name in named[number]}))
    else:  # a title above the table fills few cells
        [(usual, _)] = Counter(reversed(counts.values())).most_common(1)
        found = next(number for number, count in counts.items() if 2 * count > usual)
        # Or the "title" is the header, of a single column with decimal commas for one.
        if not layout.header_row and found > min(named) and any(as_number(name) is not None for name in named[found]):
            raise Invalid(f"Row {found} holds numbers, so it may be no header. Set header_row, and check separator.")
    header_row = layout.header_row or found
    names = named[header_row]
    if not names[0] and any(row[0] for number, row in named.items() if number > header_row):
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
