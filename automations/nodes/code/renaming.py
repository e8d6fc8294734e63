"""Renaming nodes in a script, and leaving every other character as it was."""

import ast
import warnings
from collections.abc import Mapping
from itertools import accumulate

from automations import values
from automations.references.grammar import python_segment


def rename_steps(source: str, names: Mapping[str, str]) -> str:
    # An indented script parses as the body of a block, which keeps its columns true.
    head = "if 1:\n" * source.lstrip("\r\n")[:1].isspace()
    data = (head + source).encode()
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(data)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return source
    if any(isinstance(node, ast.Name) and node.id == "steps" and isinstance(node.ctx, ast.Store) for node in nodes):
        return source  # a variable of the script's own
    starts = [0, *accumulate(map(len, data.splitlines(keepends=True)))]
    # Inside an f-string, Python before 3.12 allows no quote of the kind that encloses it.
    quotes = {
        inner: "'" if ast.get_source_segment(head + source, node, padded=False).endswith('"') else '"'  # type: ignore[union-attr]
        for node in nodes
        if isinstance(node, ast.JoinedStr)
        for inner in ast.walk(node)
    }
    methods = {node.func for node in nodes if isinstance(node, ast.Call)}
    edits = []
    target: ast.expr
    for node in nodes:
        match node:
            case ast.Attribute(ast.Name("steps"), name) if name in names and node not in methods:
                target, text = node, f"steps{python_segment(names[name])}"
            case ast.Subscript(ast.Name("steps"), ast.Constant(str(name))) if name in names:
                target, text = node.slice, values.encode(names[name])
            case ast.Call(ast.Attribute(ast.Name("steps"), "get"), [ast.Constant(str(name)), *_]) if name in names:
                target, text = node.args[0], values.encode(names[name])
            case _:
                continue
        assert target.end_lineno
        assert target.end_col_offset
        span = starts[target.lineno - 1] + target.col_offset, starts[target.end_lineno - 1] + target.end_col_offset
        edits.append((*span, text.replace('"', "'") if quotes.get(node) == "'" else text))
    for start, end, text in sorted(edits, reverse=True):
        data = data[:start] + text.encode() + data[end:]
    return data.decode().removeprefix(head)
