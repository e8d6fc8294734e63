"""Rewrites statements, calls and classes that the sandbox lacks or gets wrong into calls of `library/`."""

import ast
import builtins
from types import MethodDescriptorType

from automations.nodes.code.linking import exports, symbol
from automations.nodes.code.syntax import Names, assign, expression, load, runtime

BUILT_INS = {"ascii": "as_ascii", "callable": "is_callable", "getattr": "get_attribute", "hasattr": "has_attribute"}
DECORATORS = {"property": "Property", "staticmethod": "StaticMethod", "classmethod": "ClassMethod"}
_RIGHT_OR_RAISING = ("encode", "decode", "fromisoformat")
_TYPES = ("str", "list", "dict", "set")


def decorated(tree: ast.AST, decorator: str) -> set[str]:
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    return {each.name for each in functions if decorator in map(ast.unparse, each.decorator_list)}


def wrap_methods(tree: ast.AST) -> None:
    """The sandbox can call a method but not pass one on, as `max(d, key=d.get)` and `map(str.strip, lines)` do.

    Only where a function is expected: anywhere else, `order.items` is a key, and must raise if it is missing.
    """
    for node in list(ast.walk(tree)):
        match node:
            case ast.Call(ast.Name("map" | "filter"), [ast.Attribute() as method, *_]):
                node.args[0] = _as_function(method)
            case ast.Call(ast.Name("sorted" | "min" | "max" | "groupby") | ast.Attribute(_, "sort" | "groupby")):
                for keyword in node.keywords:
                    if keyword.arg == "key" and isinstance(keyword.value, ast.Attribute):
                        keyword.value = _as_function(keyword.value)


def _as_function(method: ast.Attribute) -> ast.expr:
    if isinstance(method.value, ast.Name) and method.value.id in _TYPES:
        return _unbound(method.attr)
    return ast.Call(expression(f"lambda self: lambda *given: self.{method.attr}(*given)"), [method.value], [])


def _unbound(name: str) -> ast.expr:
    return expression(f"lambda self, *rest, **named: self.{name}(*rest, **named)")


class Mending(ast.NodeTransformer):
    def __init__(self, tree: ast.AST, names: Names, is_hopeful: bool) -> None:
        """A hopeful script leaves alone the calls that are right unless they raise."""
        self._names, self._is_hopeful = names, is_hopeful
        self._class_methods = decorated(tree, "classmethod")
        self._errors = {node.name for node in ast.walk(tree) if isinstance(node, ast.ExceptHandler) and node.name}

    def visit_Delete(self, node: ast.Delete) -> list[ast.stmt]:
        return [each for target in node.targets for each in self._delete(target)] or [
            ast.copy_location(ast.Pass(), node)
        ]

    def _delete(self, target: ast.expr) -> list[ast.stmt]:
        match target:
            case ast.Tuple(targets) | ast.List(targets):
                return [each for inner in targets for each in self._delete(inner)]
            case ast.Name(name):
                # The end of a handler is the sandbox's only way to unbind a name.
                block = ast.parse(f"{name}\ntry: 1 / 0\nexcept ZeroDivisionError as {name}: pass")
                return [ast.copy_location(each, target) for each in block.body]
            case ast.Attribute(value, name):
                key: ast.expr = ast.Constant(name)
            case ast.Subscript(value, ast.Slice(lower, upper, step)):
                key = runtime("part", *[each or ast.Constant(None) for each in (lower, upper, step)])
            case ast.Subscript(value, key):
                pass
        # An assignment, as an expression on the last line would be the script's result.
        return [assign("_flow_deleted_", self.visit(runtime("delete", value, key)), target)]

    def visit_Name(self, node: ast.Name) -> ast.AST:
        name = BUILT_INS.get(self._names.meaning(node))
        return load(symbol("runtime", name)) if name else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if self._names.meaning(node.value) in _TYPES and _is_method(self._names.meaning(node.value), node.attr):
            return _unbound(node.attr)
        self.generic_visit(node)
        if node.attr in ("msg", "lineno", "colno", "pos") and getattr(node.value, "id", "") in self._errors:
            node.value = runtime("located", node.value)
        return runtime("class_of", node.value) if node.attr == "__class__" and type(node.ctx) is ast.Load else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        called = self._names.meaning(node.func)
        self.generic_visit(node)
        given = [*node.args, *(each.value for each in node.keywords)]
        if called == "datetime.timedelta" and not all(_is_constant(each, int) for each in given):
            node.func, node.args = load(symbol("runtime", "duration")), [node.func, *node.args]
        elif called == "json.loads" and [each.arg for each in node.keywords] == ["strict"]:
            node.func = runtime("remote", ast.Constant("loads"))
        elif _is_exception(called) and given and "args" not in self._names.attributes:
            if len(given) > 1 or not _is_constant(given[0], str):  # the sandbox's exceptions take only one text
                node.args = [runtime("message_of", *node.args)]
        elif isinstance(method := node.func, ast.Attribute):
            if method.attr in self._class_methods:
                method.value = runtime("with_class", method.value, ast.Constant(method.attr))
            is_left = _works_as_it_is(method.attr, node) or (self._is_hopeful and method.attr in _RIGHT_OR_RAISING)
            if method.attr in exports("methods") and not is_left:
                method.value = ast.Call(load(symbol("methods", method.attr)), [method.value], [])
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        body: list[ast.stmt] = []
        for member in node.body:
            body.append(member)
            if isinstance(member, ast.FunctionDef):
                _replace_super(member, node)
                for decorator in reversed(member.decorator_list):
                    ours = DECORATORS.get(ast.unparse(decorator))
                    function = load(symbol("runtime", ours)) if ours else decorator
                    body.append(assign(member.name, ast.Call(function, [load(member.name)], []), decorator))
                member.decorator_list = []
        node.body = body
        return self.generic_visit(node)


def _replace_super(method: ast.FunctionDef, owner: ast.ClassDef) -> None:
    """`super().save()` becomes `Base.save(self)`, which is the same where a class has one base."""
    if len(owner.bases) > 1 or not method.args.args:
        return
    for node in ast.walk(method):
        match node:
            case ast.Call(ast.Attribute(ast.Call(ast.Name("super")), name) as attribute):
                if owner.bases and ast.unparse(owner.bases[0]) != "object":
                    attribute.value = expression(ast.unparse(owner.bases[0]))
                    node.args.insert(0, load(method.args.args[0].arg))
                elif name == "__init__":
                    node.func = expression("lambda: None")


def _is_method(kind: str, name: str) -> bool:
    """Whether `kind.name`, such as `str.upper`, takes an instance first."""
    return isinstance(getattr(getattr(builtins, kind), name, None), MethodDescriptorType)


def _is_constant(node: ast.expr, kind: type) -> bool:
    return isinstance(node, ast.Constant) and type(node.value) is kind


def _is_exception(name: str) -> bool:
    return isinstance(kind := getattr(builtins, name, None), type) and issubclass(kind, Exception)


def _works_as_it_is(name: str, call: ast.Call) -> bool:
    """The commonest calls, which then cost nothing more."""
    match name, call.args, call.keywords:
        case "strptime", [_, ast.Constant(str(pattern))], []:
            return "%Y" not in pattern
        case "encode" | "decode", [] | [ast.Constant("utf-8" | "ascii"), *_], []:
            return True
        case "union" | "intersection" | "difference", [other], []:
            return not isinstance(other, ast.Starred)
    return False
