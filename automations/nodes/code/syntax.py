"""What the checks and rewrites of a script share: the meaning of its names, and ways to build nodes."""

import ast

from automations.nodes.code.linking import symbol


class Names:
    """The names of a whole script, whatever their scope."""

    def __init__(self, tree: ast.AST) -> None:
        self.attributes: set[str] = set()
        self.loaded: set[str] = set()
        self.assigned: set[str] = set()
        self._imported: dict[str, set[str]] = {}
        for node in ast.walk(tree):
            match node:
                case ast.Attribute(_, name):
                    self.attributes.add(name)
                case ast.Name(name, ast.Load()):
                    self.loaded.add(name)
                case ast.Import(aliases):
                    for each in aliases:
                        top = each.name.partition(".")[0]
                        self._imported.setdefault(each.asname or top, set()).add(each.name if each.asname else top)
                case ast.ImportFrom(module, aliases):
                    for each in aliases:
                        self._imported.setdefault(each.asname or each.name, set()).add(f"{module}.{each.name}")
                case (
                    ast.Name(name, ast.Store())
                    | ast.arg(name)
                    | ast.FunctionDef(name)
                    | ast.AsyncFunctionDef(name)
                    | ast.ClassDef(name)
                    | ast.ExceptHandler(_, str(name))
                    | ast.MatchAs(_, str(name))
                    | ast.MatchStar(str(name))
                    | ast.MatchMapping(rest=str(name))
                ):
                    self.assigned.add(name)
        self.has_imports = bool(self._imported)
        self.bound = self.assigned | set(self._imported)

    def meaning(self, node: ast.AST) -> str:
        """Such as "len" or "datetime.timedelta". Empty unless it is sure to be that built-in or import."""
        match node:
            case ast.Name(name) if name not in self.assigned and len(found := self._imported.get(name, {name})) == 1:
                return next(iter(found))
            case ast.Attribute(value, name) if base := self.meaning(value):
                return f"{base}.{name}"
        return ""


def load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def runtime(function: str, *arguments: ast.expr) -> ast.Call:
    """A call of a function in `library/runtime.py`."""
    return ast.Call(load(symbol("runtime", function)), list(arguments), [])


def expression(source: str) -> ast.expr:
    return ast.parse(source, mode="eval").body


def assign(name: str, value: ast.expr, at: ast.AST) -> ast.stmt:
    return ast.copy_location(ast.Assign([ast.Name(name, ast.Store())], value), at)
