"""A user's Python, parsed here but never executed here: what it reads, and its form for the sandbox."""

import ast
import re
import textwrap
import warnings
from dataclasses import dataclass
from functools import lru_cache

from automations.nodes.code.callbacks import Callbacks
from automations.nodes.code.generators import Generators
from automations.nodes.code.imports import Imports
from automations.nodes.code.lines import Lines, map_lines
from automations.nodes.code.linking import link
from automations.nodes.code.mending import Mending, decorated, wrap_methods
from automations.nodes.code.refusals import refuse
from automations.nodes.code.shortcuts import Shortcuts
from automations.nodes.code.syntax import Names, load, runtime
from automations.references.grammar import Path

ROOTS = ("trigger", "steps", "vars", "item")
DATA = "_flow_data_"  # the input that holds the roots, as JSON text
OUTSIDE = "_flow_outside_"  # the function by which the library calls CPython
ANSWERS, UNANSWERED = "_flow_answers_", "_flow_unanswered_"  # inputs, for when the library cannot call that function
_SMALL = 5_000  # characters. A longer script takes longer to load than the library does
_LIBRARY_PROPERTIES = {"lastindex", "lastgroup", "port"}


@dataclass(frozen=True)
class Program:
    source: str
    lines: Lines


@dataclass(frozen=True)
class Script:
    full: Program
    hopeful: Program | None  # quicker, and right unless it raises. Then `full` is run
    is_expression: bool
    reads: tuple[Path, ...]


def check_script(source: str) -> str:
    prepare(source)
    return source


def check_expression(source: str) -> str:
    if not prepare(source).is_expression:
        raise ValueError("write one expression, or use core.code for statements")
    return source


@lru_cache(maxsize=1_024)
def prepare(source: str) -> Script:
    try:
        tree = _parse(source)
        with warnings.catch_warnings(action="ignore"):
            compile(tree, "code", "exec")  # finds what the parser lets by, such as a stray `return`
        names = Names(tree)
        refuse(tree, names, ROOTS)
        wrap_methods(tree)
        reads = _Reads()
        reads.visit(tree)
        if any(isinstance(n, ast.Name) and n.id == "steps" and isinstance(n.ctx, ast.Store) for n in ast.walk(tree)):
            # The script has a variable of that name, whose keys are no nodes.
            reads.paths = [Path("steps") if path.root == "steps" else path for path in reads.paths]
        is_expression = len(tree.body) == 1 and isinstance(tree.body[0], ast.Expr)
        full = _rewrite(tree, names, is_hopeful=False)
        hopeful = _hopeful(source, names) if OUTSIDE in full.source and len(source) <= _SMALL else None
    except SyntaxError as error:
        raise ValueError(f"{error.msg} (line {error.lineno or 1})") from None
    except (RecursionError, MemoryError):
        raise ValueError("the code nests too deeply") from None
    return Script(full, hopeful, is_expression, tuple(reads.paths))


def _parse(source: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(textwrap.dedent(source) if source[:1].isspace() else source)


def _hopeful(source: str, names: Names) -> Program | None:
    tree = _parse(source)
    if any(isinstance(node, ast.Try | ast.With) for node in ast.walk(tree)):  # it could catch the error that we need
        return None
    wrap_methods(tree)
    tree = (shortcuts := Shortcuts(names)).visit(tree)
    if not shortcuts.complete:
        return None
    program = _rewrite(tree, names, is_hopeful=True)
    return None if OUTSIDE in program.source else program


def _rewrite(tree: ast.Module, names: Names, *, is_hopeful: bool) -> Program:
    has_classes = any(isinstance(node, ast.ClassDef) for node in ast.walk(tree))
    has_context = not {"getcontext", "localcontext"}.isdisjoint(names.loaded | names.attributes)
    settable = names.attributes if has_classes else {"prec", "rounding"} if has_context else set()
    dots = _Dots(settable, decorated(tree, "property") | _LIBRARY_PROPERTIES)
    if names.has_imports and not is_hopeful:  # other scripts call CPython seldom or never
        tree = Callbacks(names).visit(tree)
    for rewriting in (Generators(tree, names), Mending(tree, names, is_hopeful), Imports(names), dots):
        tree = rewriting.visit(tree)
    if tree.body and isinstance(last := tree.body[-1], ast.Expr):
        last.value = runtime("result", last.value)
    data = runtime("decode", load(DATA))
    head = link(ast.Module([*tree.body, ast.Expr(data)], []), names.bound)
    head += f"{', '.join(ROOTS)} = {ast.unparse(data)}\n{DATA} = None\n"
    rewritten = ast.unparse(tree)
    return Program(head + rewritten, map_lines(tree, _parse(rewritten), head.count("\n")))


def _lookup(node: ast.AST) -> tuple[ast.expr, str] | None:
    """The two sides of `x.key`, `x["key"]` or `x.get("key")`."""
    match node:
        case (
            ast.Attribute(value, key)
            | ast.Subscript(value, ast.Constant(str(key)))
            | ast.Call(ast.Attribute(value, "get"), [ast.Constant(str(key)), *_])
        ):
            return value, key
    return None


class _Reads(ast.NodeVisitor):
    """Every use of a root, with as much of its path as is written out."""

    def __init__(self) -> None:
        self.paths: list[Path] = []

    def visit(self, node: ast.AST) -> None:
        keys: list[str] = []
        defaults: list[ast.expr] = []
        base = node
        while found := _lookup(base):
            defaults += base.args[1:] if isinstance(base, ast.Call) else []
            base, key = found
            keys.insert(0, key)
        if isinstance(base, ast.Name) and base.id in ROOTS:
            self.paths.append(Path(base.id, tuple(keys)))
        elif isinstance(base, ast.Call) and isinstance(base.func, ast.Attribute):
            # A method's name is no key: it works on the whole of what comes before it.
            defaults += [base.func.value, *base.args, *(keyword.value for keyword in base.keywords)]
        else:
            self.generic_visit(base)
        for each in defaults:
            self.visit(each)


class _Dots(ast.NodeTransformer):
    """Makes `order.items` read a key, as the sandbox has no `__getattr__`. `order.items()` stays a call."""

    def __init__(self, settable: set[str], properties: set[str]) -> None:
        self._settable, self._properties = settable, properties

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if not isinstance(method := node.func, ast.Attribute):
            return self.generic_visit(node)
        method.value = self._base(node, method.value)
        node.args = [self.visit(each) for each in node.args]
        node.keywords = [self.visit(each) for each in node.keywords]
        return node

    def visit_match_case(self, node: ast.match_case) -> ast.AST:
        pattern, node.pattern = node.pattern, ast.MatchAs()  # a call in a pattern would be read as a class
        self.generic_visit(node)
        node.pattern = pattern
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        node.value = self._base(node, node.value)
        node.slice = self.visit(node.slice)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        is_data = not isinstance(node.ctx, ast.Load) and re.split(r"[.\[]", ast.unparse(node))[0] in ROOTS
        node.value = self._base(node, node.value)
        if isinstance(node.ctx, ast.Load):
            read = runtime("computed" if node.attr in self._properties else "dot", node.value, ast.Constant(node.attr))
            return ast.copy_location(read, node)
        # But for the script's own classes and decimal's context, only a dict can be on the left of an assignment's dot.
        return (
            node
            if node.attr in self._settable and not is_data
            else ast.Subscript(node.value, ast.Constant(node.attr), node.ctx)
        )

    def _base(self, node: ast.AST, base: ast.expr) -> ast.expr:
        outer, inner = _lookup(node), _lookup(base)
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        visited: ast.expr = self.visit(base)
        if is_read and outer and inner and inner[1] == "headers":
            return runtime("any_case", visited, ast.Constant(outer[1]))
        return visited
