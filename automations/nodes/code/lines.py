"""Finds the line that the user wrote, from a place in the rewritten script."""

import ast
from collections.abc import Iterator
from typing import NamedTuple


class Span(NamedTuple):
    start: int  # in bytes of a rewritten line
    end: int
    line: int


Lines = dict[int, list[Span]]


def map_lines(original: ast.Module, reparsed: ast.Module, offset: int) -> Lines:
    """For each rewritten line, its statement and then the parts of it that were written on later lines."""
    pairs = zip(_statements(reparsed), _statements(original), strict=True)
    return {new.lineno + offset: [Span(0, 0, old.lineno), *_parts(new, old, old.lineno)] for new, old in pairs}


def find_line(lines: Lines, source: str, line: int, column: int, end_column: int) -> int | None:
    """The columns count characters from 1, as the sandbox's do."""
    if line not in lines:
        return None
    text = source.split("\n")[line - 1]
    start, end = (len(text[: each - 1].encode()) for each in (column, end_column))
    statement, *parts = lines[line]
    return next((each for each in reversed(parts) if each.start <= start and end <= each.end), statement).line


def _statements(tree: ast.AST) -> list[ast.stmt]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]


def _parts(new: ast.AST, old: ast.AST, line: int) -> Iterator[Span]:
    # Before Python 3.12, the columns inside an f-string are not reliable.
    if type(new) is not type(old) or isinstance(new, ast.JoinedStr):
        return
    for new_child, old_child in zip(ast.iter_child_nodes(new), ast.iter_child_nodes(old), strict=False):
        if isinstance(new_child, ast.stmt) or new_child is getattr(new, "cause", None):  # `raise` is the culprit
            continue
        own = max(line, getattr(old_child, "lineno", 0))  # what a rewrite made has no line, or line 1
        if own > line and isinstance(new_child, ast.expr):
            yield Span(new_child.col_offset, new_child.end_col_offset or 0, own)
        yield from _parts(new_child, old_child, own)
