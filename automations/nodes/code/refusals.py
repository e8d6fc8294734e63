"""What the sandbox cannot do, found at validation and answered with what to write instead.

A stored script must stay valid if it works. So only what the sandbox cannot parse, or would silently ignore, is refused
everywhere, and the rest not where a condition or a `try` may get round it, nor in a function that nothing uses.
"""

import ast
import builtins
from collections.abc import Collection, Iterator

from automations.errors import suggestion
from automations.nodes.code.imports import IMPORTABLE, offers
from automations.nodes.code.mending import BUILT_INS, DECORATORS
from automations.nodes.code.syntax import Names

_ADVICE = {
    "requests httpx urllib.request urllib3 aiohttp http socket": "Call the service with an http.request node",
    "zoneinfo pytz dateutil arrow pendulum": "Use datetime, and a date.calculate node for time zones and months",
    "pandas numpy": "Use lists and dicts, with statistics and collections",
    "bs4 lxml html.parser": "Use an html.extract node",
    "xml": "Use an xml.read node",
    "logging warnings traceback": "Use print, which writes to the step's log",
    "enum": "Use constants or a dict",
    "fractions": "Use decimal",
    "functools.cmp_to_key": "Give key= a function that returns a tuple",
    "typing.TypedDict typing.NamedTuple": "Use a dict or a dataclass",
    "bytearray memoryview io.BytesIO": "Use bytes, or a list of numbers",
    "exit quit sys.exit": "Put the rest of the script under an if",
    "delattr": "Keep the values in a dict, and use del",
}
MISSING_BUILT_INS = {
    *("aiter", "anext", "breakpoint", "bytearray", "compile", "delattr", "dir", "exit", "globals", "help", "input"),
    *("memoryview", "quit", "BrokenPipeError", "ConnectionError", "ConnectionRefusedError", "ConnectionResetError"),
    *("DeprecationWarning", "EOFError", "ExceptionGroup", "IOError", "SystemError", "UnicodeError", "Warning"),
}
# The sandbox never calls these, so a test, an operator or an f-string would silently go by the wrong value.
_IGNORED_METHODS = {
    *("__bool__", "__len__", "__format__", "__getattr__", "__getattribute__", "__setattr__", "__get__", "__set__"),
    *("__ne__", "__iadd__", "__isub__", "__imul__", "__itruediv__", "__ifloordiv__", "__imod__", "__ipow__"),
    *("__iand__", "__ior__", "__ixor__"),
}
_ORDERING = "Give sorted, min or max a key=, and compare attributes"


def refuse(tree: ast.Module, names: Names, roots: Collection[str]) -> None:
    for node in ast.walk(tree):
        _raise(node, _unparsable(node) or _ignored(node))
    for node in _reached(tree):
        _raise(node, _unknown_name(node, names, roots) or _failing(node, names))


def _raise(node: ast.AST, problem: str | None) -> None:
    if problem:
        raise SyntaxError(problem, ("code", getattr(node, "lineno", 1), 0, ""))


def _unparsable(node: ast.AST) -> str | None:
    match node:
        case ast.Yield() | ast.YieldFrom():
            return "yield is not available. Collect the values in a list, and return it"
        case ast.TryStar():
            return "except* is not available. Use except"
        case ast.FunctionDef(decorator_list=[ast.Attribute(_, "setter" | "deleter" as kind)]):
            return f"A property's {kind} is not available. Write an ordinary method"
    return None


def _ignored(node: ast.AST) -> str | None:
    for member in node.body if isinstance(node, ast.ClassDef) else ():
        match member:
            case ast.FunctionDef("__ne__", _, [ast.Return(ast.UnaryOp(ast.Not()))]):
                pass  # the opposite of `__eq__`, which is what the sandbox gives
            case ast.FunctionDef(name) | ast.Assign([ast.Name(name)]) if name in _IGNORED_METHODS:
                return f"{name} is not available. Write an ordinary method, and call it by name"
    return None


def _failing(node: ast.AST, names: Names) -> str | None:
    match node:
        case ast.Import(aliases):
            return next((_lacking(each.name) for each in aliases if each.name not in IMPORTABLE), None)
        case ast.ImportFrom(str(module), aliases):
            if module not in IMPORTABLE:
                return _lacking(module)
            lacked = (each.name for each in aliases if each.name != "*" and not offers(module, each.name))
            return next((_lacking(f"{module}.{name}") for name in lacked), None)
        case ast.Attribute(value, name) if (module := names.meaning(value)) in IMPORTABLE and name[0] != "_":
            is_imported = ast.unparse(value).partition(".")[0] in names.bound
            return None if offers(module, name) or not is_imported else _lacking(f"{module}.{name}")
        case ast.Attribute(_, "__dict__"):
            return "__dict__ is not available. Use dataclasses.asdict, or build the dict"
        case ast.Call(function, _, keywords) if names.meaning(function) in ("json.loads", "json.load"):
            if hook := next((each.arg for each in keywords if each.arg in ("object_hook", "object_pairs_hook")), None):
                return f"{hook} is not available. Convert the values after reading them"
        case ast.Call(function, _, keywords) if names.meaning(function) == "dataclasses.dataclass":
            if "order=True" in map(ast.unparse, keywords):
                return f"order=True is not available. {_ORDERING}"
        case ast.Call(ast.Attribute(_, "move_to_end")) if "move_to_end" not in names.bound:
            return "move_to_end is not available. Write d[key] = d.pop(key)"
        case ast.ClassDef(_, bases, _, body):
            for base in map(names.meaning, bases):
                if base != "object" and isinstance(kind := getattr(builtins, base, None), type):
                    advice = "Raise ValueError" if issubclass(kind, BaseException) else f"Keep a {base} in an attribute"
                    return f"A class cannot inherit from {base}. {advice} instead"
            for member in body:
                if isinstance(member, ast.FunctionDef) and member.name in ("__lt__", "__le__", "__gt__", "__ge__"):
                    return f"{member.name} is not available. {_ORDERING}"
    return None


def _unknown_name(node: ast.AST, names: Names, roots: Collection[str]) -> str | None:
    if not isinstance(node, ast.Name) or node.id in names.bound or "*" in names.bound or node.id[0] == "_":
        return None
    if node.id in MISSING_BUILT_INS:
        return _lacking(node.id, "Use Exception or ValueError" if node.id[0].isupper() else "Do without it")
    if node.id in (*roots, *BUILT_INS, *DECORATORS) or hasattr(builtins, node.id) or "exec" in names.loaded:
        return None
    if node.id == "secrets":
        return "Code cannot read a flow's secrets. For Python's module of that name, import it first"
    if node.id in IMPORTABLE:
        return f"{node.id} is not defined. Import it first"
    hint = suggestion(node.id, [*names.bound, *roots])
    return f"{node.id} is not defined.{hint or ' The data is in ' + ', '.join(roots)}"


def _lacking(name: str, otherwise: str = "") -> str:
    known = (advice for key, advice in _ADVICE.items() if {name, name.partition(".")[0]} & set(key.split()))
    modules = ", ".join(sorted(IMPORTABLE - {"__future__", "email", "urllib"}))
    is_member = name.rpartition(".")[0] in IMPORTABLE
    otherwise = otherwise or ("Write it as a function in the script" if is_member else f"Use one of {modules}")
    return f"{name} is not available. {next(known, otherwise)}"


def _reached(tree: ast.Module) -> Iterator[ast.AST]:
    """The nodes that any run comes to, if its loops have elements."""
    waiting: dict[str, list[ast.AST]] = {}  # the bodies of functions, until something names them
    named = {"__init__"}
    stack: list[ast.AST] = [tree]
    while stack:
        yield (node := stack.pop())
        children: list[ast.AST]
        match node:
            case ast.If(test) | ast.IfExp(test) | ast.While(test) | ast.Match(test) | ast.Assert(test):
                children = [test]
            case ast.BoolOp(_, [first, *_]):
                children = [first]
            case ast.Try(handlers=[_, *_]) | ast.With() | ast.AnnAssign(value=None):
                children = []
            case ast.AnnAssign(value=ast.expr() as value):
                children = [value]
            case ast.FunctionDef(name, _, body, decorators) | ast.AsyncFunctionDef(name, _, body, decorators):
                children = [*decorators]
                (children if name in named else waiting.setdefault(name, [])).extend(_until_exit(body))
            case ast.For(_, values, body):
                children = [values, *_until_exit(body)]
            case ast.Name(name) | ast.Attribute(_, name):
                named.add(name)
                children = [*ast.iter_child_nodes(node), *waiting.pop(name, [])]
            case _:
                children = list(ast.iter_child_nodes(node))
        stack += reversed(children)


def _until_exit(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in body:
        yield statement
        if any(isinstance(each, ast.Return | ast.Continue | ast.Break) for each in ast.walk(statement)):
            return
