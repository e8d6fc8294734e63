"""Lets a `key=` function, or one given to `map` or `filter`, call CPython.

The sandbox cannot wait for the worker while a built-in such as `sorted` or `list` is calling a function, and the script
then has to start again for each answer. A comprehension can wait, so the usual callbacks are called from one.
"""

import ast

from automations.nodes.code.linking import symbol
from automations.nodes.code.syntax import Names, load, runtime

_TAKE_KEY = ("sorted", "min", "max", "itertools.groupby")
_READ_ALL = ("list", "tuple", "set", "frozenset", "dict", "sum", "sorted", "min", "max", "collections.Counter")


class Callbacks(ast.NodeTransformer):
    def __init__(self, names: Names) -> None:
        self._names = names

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        called, method = self._names.meaning(node.func), getattr(node.func, "attr", "")
        is_single = len(node.args) == 1 and not isinstance(node.args[0], ast.Starred)
        if any(each.arg == "key" for each in node.keywords):
            if called in _TAKE_KEY and is_single:
                node.func, node.args = load(symbol("runtime", "keyed")), [node.func, *node.args]
            elif isinstance(node.func, ast.Attribute) and method == "sort":
                node.func.value = runtime("sortable", node.func.value)
        elif is_single and (called in _READ_ALL or method in ("join", "extend")):
            node.args[0] = self._all_of(node.args[0])
        return node

    def visit_Starred(self, node: ast.Starred) -> ast.AST:
        self.generic_visit(node)
        node.value = self._all_of(node.value)
        return node

    def _all_of(self, node: ast.expr) -> ast.expr:
        is_lazy = isinstance(node, ast.Call) and self._names.meaning(node.func) in ("map", "filter")
        return runtime("all_of", node) if is_lazy else node
