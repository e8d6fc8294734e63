"""What a table's cells can be, whichever format it has."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from automations.values import Json

Row = tuple[int, list[Json]]  # with its number, as a spreadsheet shows it
_FIGURE = re.compile(r"[\s$€£¥(+\u2212-]*\.?\d[\d\s.,:'\u2019/TZ+-]*[$€£¥%)]?(EUR|USD|GBP|CHF|AM|PM)?")


@dataclass
class Unreadable:
    """A cell that fails the step, but only if an item needs it."""

    reason: str


@dataclass
class Covered:
    """A cell that its left neighbour is merged over. It is blank, except under a column's name."""

    value: Json


def is_blank(cell: Json) -> bool:
    return not cell.strip() if isinstance(cell, str) else cell is None or isinstance(cell, Covered)


def is_figure(cell: Json) -> bool:
    """Whether it is a number or a date in any spelling, and so unlikely to be a column's name."""
    return bool(_FIGURE.fullmatch(cell)) if isinstance(cell, str) else isinstance(cell, int | float | Unreadable)


def filled(rows: Iterable[Sequence[Json]]) -> Iterator[Row]:
    return ((number, list(cells)) for number, cells in enumerate(rows, 1) if not all(map(is_blank, cells)))
