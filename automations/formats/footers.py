"""Noticing a row of totals at a table's end, which would count every amount twice."""

import re
from collections.abc import Sequence
from decimal import Decimal

from automations.errors import Invalid
from automations.formats.cells import Row, Unreadable, is_blank, is_figure
from automations.references.compare import as_number
from automations.values import Json

LAST_ROWS = 5
_WORD = (
    r"(grand |sub-? ?)?totals?|sum|(gesamt|end)?summe|gesamt(ergebnis|betrag)?|insgesamt|total g[eé]n[eé]ral|totale"
    r"|totaal|totaux|totalt|summa|razem|celkem|итого|合计|总计|合計"
)
_LABEL = re.compile(rf"({_WORD})[ :]*", re.IGNORECASE)
_WITHIN = re.compile(rf"\b({_WORD})\b", re.IGNORECASE)


def refuse_total(last: Sequence[Row], items: list[dict[str, Json]], places: dict[str, int]) -> None:
    """`last` are the rows of the last few items."""
    found, is_end = 0, True
    for count, (_, row) in enumerate(reversed(last), 1):
        previous, above = last[-count - 1][1] if count < len(last) else [], items[:-count]
        if is_end:
            found = count if _is_total(row, previous, above, places) else found
        elif _is_labelled(row):  # with a tax or an average below it, so it must also add up
            if not _adds_up(row, above, places):
                break  # the subtotal of one group among several
            found = count
        is_note = sum(not is_blank(cell) for cell in row) == 1 and not len(places) == 1 == len(previous)
        is_end = is_end and is_note
    if found:
        below = ", with the rows below it" if found > 1 else ""
        raise Invalid(
            f"Row {last[-found][0]} looks like a total. Set footer_rows to {found} to leave it out{below}, "
            "or to 0 to keep it."
        )


def _is_labelled(row: list[Json]) -> bool:
    label = next(cell for cell in row if not is_blank(cell))
    return isinstance(label, str) and bool(_LABEL.fullmatch(label))


def _is_total(row: list[Json], previous: list[Json], above: list[dict[str, Json]], places: dict[str, int]) -> bool:
    texts = {index: cell for index, cell in enumerate(row) if isinstance(cell, str) and cell and not is_figure(cell)}
    if _LABEL.fullmatch(texts.get(0, "")):
        return True
    has_gap = any(is_blank(cell) and not is_blank(upper) for cell, upper in zip(row, previous, strict=False))
    if not texts:
        return is_blank(row[0]) and has_gap and len(above) > 1 and _adds_up(row, above, places)
    index, label = next(((index, text) for index, text in texts.items() if _WITHIN.search(text)), (0, ""))
    is_usual = any(item[name] == label for name, place in places.items() if place == index for item in above)
    if not label or is_usual:
        return False
    # A firm or a film may be called Total too, so the word alone is not enough.
    if has_gap and _LABEL.fullmatch(label) and all(map(is_blank, row[:index])):
        return True
    amounts = {name: place for name, place in places.items() if place > index}  # ids add up by chance: 1, 2, 3
    return (has_gap or not index or len(above) > 1) and _adds_up(row, above, amounts)


def _adds_up(row: list[Json], above: list[dict[str, Json]], places: dict[str, int]) -> bool:
    for name, index in places.items():
        cell = row[index] if index < len(row) else None
        if isinstance(cell, Unreadable):  # a formula
            return True
        total = Decimal(_amount(cell))
        if total and abs(total - sum(Decimal(_amount(item[name])) for item in above)) < Decimal("0.005"):
            return True
    return False


def _amount(cell: Json) -> int | Decimal:
    """In any spelling: the last mark is the decimal one, unless three digits follow it."""
    if (number := as_number(cell)) is not None or not isinstance(cell, str):
        return number or 0
    digits = re.sub(r"[^\d.,-]|[.,](?=\d{3}(?!\d))", "", cell)
    return as_number(digits.replace(",", ".")) or 0
