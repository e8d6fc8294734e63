"""Patterns that are written out in a script, given straight to the sandbox's engine.

That spares a small script the millisecond that `library/re.py` takes to load. On text that needs the library the
shortcut raises, and the script is run again in full.
"""

import ast
import re

from automations.formats import patterns
from automations.nodes.code.linking import symbol
from automations.nodes.code.syntax import Names, load, runtime

_FIRST = ("search", "match", "fullmatch")
_SCANS = ("findall", "finditer", "split", "sub")
_MOST_CHARACTERS = 500


class Shortcuts(ast.NodeTransformer):
    """`complete` tells whether no other use of `re` is left."""

    def __init__(self, names: Names) -> None:
        self._names, self.complete = names, True

    def visit_Import(self, node: ast.Import) -> ast.AST:
        node.names = [each for each in node.names if (each.name, each.asname) != ("re", None)]
        return node if node.names else ast.copy_location(ast.Pass(), node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        self.complete &= node.id != "re"
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        try:
            return self.generic_visit(self._direct(node) or node)
        except (re.error, IndexError, ValueError, OverflowError):  # which the full script raises in its place
            return self.generic_visit(node)

    def _direct(self, call: ast.Call) -> ast.Call | None:
        module, _, name = self._names.meaning(call.func).partition(".")
        if module != "re" or name not in (*_FIRST, *_SCANS) or any(isinstance(each, ast.Starred) for each in call.args):
            return None
        count = 3 if name == "sub" else 2
        flags = [*call.args[count:], *(each.value for each in call.keywords)]
        if any(each.arg != "flags" for each in call.keywords) or (call.args[count:] and name in ("sub", "split")):
            return None
        literals = [each.value for each in call.args[: count - 1] if isinstance(each, ast.Constant)]
        texts = [each for each in literals if isinstance(each, str) and len(each) <= _MOST_CHARACTERS]
        if len(call.args) < count or len(texts) < count - 1 or len(flags) > 1:
            return None
        bits = self._flags(flags[0]) if flags else 0
        about = patterns.describe(texts[0], bits)
        spellings = about["spellings"]
        only_ascii = any(about["odd"]) or (False, False) not in spellings
        if not (spelling := spellings.get((only_ascii, False))) or (name in _SCANS and not about["scans"]):
            return None
        given = [spelling, *(patterns.template(each, texts[0], bits)[1] for each in texts[1:])]
        if None in given:
            return None
        minds_newline = spelling != spellings.get((only_ascii, True))
        text = call.args[count - 1]
        if only_ascii or minds_newline:
            text = runtime("usual_text", text, ast.Constant(only_ascii), ast.Constant(minds_newline))
        function = ast.Attribute(load(symbol("runtime", "re")), name, ast.Load())
        return ast.Call(function, [*map(ast.Constant, given), text], [])

    def _flags(self, node: ast.expr) -> int:
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
            return self._flags(node.left) | self._flags(node.right)
        module, _, name = self._names.meaning(node).partition(".")
        if module != "re" or name not in re.RegexFlag.__members__:
            raise ValueError("the flags are not written out")
        return int(re.RegexFlag[name])
