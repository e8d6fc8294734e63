"""Picks from `library/` what a script uses, as source to put before it. The sandbox parses all of it for each step."""

import ast
import builtins
import re
import textwrap
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_FOLDER = Path(__file__).with_name("library")
_PACKAGE = f"{__package__}.library."
_BUILT_IN = "_flow_builtin_"
MODULES = {path.stem.replace("_", ".") for path in _FOLDER.glob("[a-z]*.py")} - {"runtime", "methods"}


@dataclass(frozen=True)
class _Part:
    """A top-level statement, or a member of a class."""

    source: str
    defines: frozenset[str]
    names: frozenset[str]
    attributes: frozenset[str]
    members: tuple["_Part", ...] = ()


def symbol(module: str, name: str) -> str:
    return f"_flow_{module.replace('.', '_')}__{name}"


def without_symbols(message: str) -> str:
    return re.sub(r"\b_flow_[a-z_]+?___?(?=[A-Za-z])", "", message)


@cache
def exports(module: str) -> frozenset[str]:
    own = [each for each in _tree(module).body if not isinstance(each, ast.Import | ast.ImportFrom)]
    return frozenset(name for each in own for name in _defined(each) if not name.startswith("_"))


def link(tree: ast.AST, shadowed: Collection[str]) -> str:
    """`shadowed` are the script's own names. The library shares its globals, and must still find `list` or `max`."""
    # `csv` and `json` call `write` and `read`, and text may name an attribute, as in `getattr`.
    attributes, names, size = {"write", "read"}, set[str](), -1
    for node in ast.walk(tree):
        match node:
            case ast.Name(name):
                names.add(name)
            case ast.Attribute(_, name) | ast.Constant(str(name)):
                attributes.add(name)
    while size < (size := len(names) + len(attributes)):
        modules = {name.removeprefix("_flow_").partition("__")[0] for name in names if name.startswith("_flow_")}
        parts = [part for module in _in_order(modules) for part in _parts(module) if part.defines & names]
        used = [each for part in parts for each in (part, *_used_members(part, attributes))]
        names.update(*(part.names for part in used))
        attributes.update(*(part.attributes for part in used))
    kept = [f"{_BUILT_IN}{name} = {name}\n" for name in sorted(shadowed) if _BUILT_IN + name in names]
    source = "".join(part.source for part in used)
    return "".join(kept) + re.sub(rf"{_BUILT_IN}(\w+)", lambda name: name[name[1] not in shadowed], source)


def _in_order(modules: set[str]) -> list[str]:
    """Any module may import from `runtime`, and from no other."""
    return ["runtime", *sorted(each for each in modules if each == "methods" or each.replace("_", ".") in MODULES)]


def _used_members(part: _Part, attributes: set[str]) -> list[_Part]:
    return [each for each in part.members if any(name in attributes or name[:2] == "__" for name in each.defines)]


def _tree(module: str) -> ast.Module:
    return ast.parse((_FOLDER / f"{module.replace('.', '_')}.py").read_bytes())


@cache
def _parts(module: str) -> list[_Part]:
    body, renamed = _tree(module).body, {name: _BUILT_IN + name for name in vars(builtins)}
    for statement in body:
        is_ours = isinstance(statement, ast.ImportFrom) and str(statement.module).startswith(_PACKAGE)
        renamed |= {name: symbol("runtime" if is_ours else module, name) for name in _defined(statement)}
    parts = []
    for statement in body:
        if isinstance(statement, ast.ImportFrom) or not (defines := _defined(statement)):
            continue
        defines = {renamed[name] for name in defines}
        statement = _Renaming(renamed).visit(statement)
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            statement.name = renamed[statement.name]
        members = statement.body if isinstance(statement, ast.ClassDef) else []
        inner = tuple(_part(each, _defined(each), "    ") for each in members)
        members[:] = [ast.Pass()]
        parts.append(_part(statement, defines, "", inner))
    return parts


def _part(statement: ast.stmt, defines: set[str], indent: str, members: tuple[_Part, ...] = ()) -> _Part:
    source = textwrap.indent(ast.unparse(ast.fix_missing_locations(statement)), indent) + "\n"
    return _Part(source, frozenset(defines), _names(statement), _attributes(statement), members)


def _defined(statement: ast.stmt) -> set[str]:
    match statement:
        case ast.FunctionDef(name) | ast.ClassDef(name):
            return {name}
        case ast.Import(aliases) | ast.ImportFrom(_, aliases):
            return {each.asname or each.name for each in aliases}
        case ast.Assign(targets):
            return {name for target in targets for name in _names(target)}
        case ast.AnnAssign(ast.Name(name), _, ast.expr()):
            return {name}
    return set()


def _names(tree: ast.AST) -> frozenset[str]:
    return frozenset(each.id for each in ast.walk(tree) if isinstance(each, ast.Name))


def _attributes(tree: ast.AST) -> frozenset[str]:
    return frozenset(each.attr for each in ast.walk(tree) if isinstance(each, ast.Attribute))


class _Renaming(ast.NodeTransformer):
    """Gives a module's top-level names their symbols, and drops its annotations and docstrings."""

    def __init__(self, renamed: dict[str, str]) -> None:
        self._renamed = renamed

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Name(self._renamed.get(node.id, node.id))

    def visit_alias(self, node: ast.alias) -> ast.AST:
        return ast.alias(node.name, self._renamed[node.asname or node.name])

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        parameters = {each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)}
        return _Renaming({old: new for old, new in self._renamed.items() if old not in parameters}).generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        return node.value and self.generic_visit(ast.Assign([node.target], node.value))

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)
