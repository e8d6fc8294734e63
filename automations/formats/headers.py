"""Finding a table's header among its first rows, below any title or account lines."""

from collections import Counter
from collections.abc import Sequence

from automations import values
from automations.errors import Invalid
from automations.formats.cells import Row, Unreadable, is_blank, is_figure
from automations.references.compare import as_number
from automations.values import Json

_MOST_ACCOUNT_LINES = 20
_PLACEHOLDERS = {"n/a", "na", "-", "?", "none", "null", "nan", "unknown", "tbd", "#n/a"}


def names_in(row: list[Json]) -> list[str]:
    return [
        "" if is_blank(cell) or isinstance(cell, Unreadable) else " ".join(values.to_text(cell).split()) for cell in row
    ]


def find(sample: list[Row], columns: Sequence[str]) -> int:
    """The number of the header's row."""
    if wanted := {name.casefold() for name in columns}:
        return max(sample, key=lambda row: len(wanted & {name.casefold() for name in names_in(row[1])}))[0]
    widths = [_width(cells) for _, cells in sample]
    _, usual = max((count, width) for width, count in Counter(widths).items())
    first = next(index for index, width in enumerate(widths) if 2 * width > usual)  # a title fills few cells
    number, cells = sample[first]
    if rival := _below_account_lines(sample, first):
        return rival
    # Or the "title" is the header, of a single column with decimal commas for one.
    if first and any(as_number(cell) is not None for cell in cells):
        raise Invalid(f"Row {number} holds numbers, so it may be no header. Set header_row, and check separator.")
    return number


def _below_account_lines(sample: list[Row], first: int) -> int | None:
    """The real header, if the first wide row is a line such as `Account:,Main,EUR`."""
    top, above = sample[first]
    for index in range(first + 1, min(len(sample), first + _MOST_ACCOUNT_LINES)):
        number, cells = sample[index]
        if is_labelled(cells) or not could_be_names(cells) or _width(cells) < _width(above) or cells == above:
            continue
        below = sample[index + 1 :]
        headed = figure_columns(cells, below)
        is_apart = number > sample[index - 1][0] + 1 and (not below or below[0][0] == number + 1)
        if headed and not is_apart and _is_amid_figures(cells, sample[first + 1 : index], below):
            continue
        if all(is_labelled(row) or _width(row) == 1 for _, row in sample[first:index]) and is_labelled(above):
            if headed or is_apart:
                return number
        elif not headed or not (is_apart or headed > 1 or _width(cells) > _width(above) or any(map(is_figure, above))):
            continue
        raise Invalid(f"Row {top} and row {number} both look like the header. Set header_row to the one that is.")
    return None


def _is_amid_figures(cells: list[Json], above: list[Row], below: list[Row]) -> bool:
    """Whether the figures below its words also stand above them, as with "pending" in a column of dates."""
    return figure_columns(cells, above) >= figure_columns(cells, above + below) == figure_columns(cells, below)


def figure_columns(names: list[Json], below: list[Row]) -> int:
    """How many of these cells are text above nothing but numbers or dates."""
    count = 0
    for index, name in enumerate(names):
        column = [row[index] for _, row in below if index < len(row) and not is_blank(row[index])]
        count += bool(column) and not is_blank(name) and not is_figure(name) and all(map(is_figure, column))
    return count


def could_be_names(cells: list[Json]) -> bool:
    if any(map(is_figure, cells)):
        return False
    names = [name.casefold() for name in names_in(cells) if name]
    return len(set(names) - _PLACEHOLDERS) == len(names)


def is_labelled(cells: list[Json]) -> bool:
    """Whether it is a label with a colon, and then its value."""
    names = [name for name in names_in(cells) if name]
    return len(names) > 1 and names[0].endswith(":") and not names[1].endswith(":")


def _width(cells: list[Json]) -> int:
    return sum(not is_blank(cell) for cell in cells)
