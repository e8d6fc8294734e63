"""The sandbox makes a list of each generator expression, `zip` and `enumerate`.

This has those that may be left unfinished stop early. The others stay lists, which are faster, and which stored
scripts may index, return or read twice.
"""

import ast

from automations.nodes.code.linking import symbol
from automations.nodes.code.syntax import Names, expression, load, runtime

_TAKE_PART = ("next", "iter", "itertools.islice", "itertools.takewhile")
_GIVE_LISTS = ("zip", "enumerate", "reversed", "finditer")


class Generators(ast.NodeTransformer):
    def __init__(self, tree: ast.AST, names: Names) -> None:
        self._names = names
        calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and self._called(node) in _TAKE_PART]
        self._taken_in_parts = {each.id for call in calls for each in call.args[:2] if isinstance(each, ast.Name)}

    def _called(self, node: ast.Call) -> str:
        return self._names.meaning(node.func)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        match self._called(node), node.args:
            case "any" | "all" as name, [ast.GeneratorExp(element, loops)]:
                loops[-1].ifs.append(element if name == "any" else ast.UnaryOp(ast.Not(), element))
                node.args[0] = _first(ast.Constant(name == "any"), loops)
            case "next", [ast.GeneratorExp(element, loops), *_]:
                node.args[0] = runtime("iterator", _first(element, loops))
            case "next", [ast.Call() as call, *_]:  # a function of the script's may return a generator expression
                node.args[0] = runtime("iterator", call)
            case name, arguments if name in _TAKE_PART:
                node.args = list(map(_iterator, arguments))
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        if any(isinstance(each, ast.Name) and each.id in self._taken_in_parts for each in node.targets):
            node.value = _iterator(node.value)
        return node

    def visit_For(self, node: ast.For) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.iter, ast.GeneratorExp):  # its body may break, or change what the conditions read
            node.iter = _iterator(node.iter)
        elif isinstance(call := node.iter, ast.Call) and call.args and _needs_laziness(node, call):
            match self._called(call), call.keywords:
                case ("enumerate" as name, _) | ("zip" as name, []):
                    call.func = load(symbol("runtime", f"lazy_{name}"))
        return node


def _needs_laziness(loop: ast.For, call: ast.Call) -> bool:
    """Whether the loop may end early, or change what it goes through."""
    read = {each.id for argument in call.args for each in ast.walk(argument) if isinstance(each, ast.Name)}
    body = (each for statement in loop.body for each in ast.walk(statement))
    return any(isinstance(each, ast.Break | ast.Return) or getattr(each, "id", None) in read for each in body)


def _first(element: ast.expr, loops: list[ast.comprehension]) -> ast.expr:
    """A list of at most one element. It is still a comprehension, so `:=` in it binds where it did."""
    for loop in loops:
        loop.iter = runtime("while_open", load("_flow_gate_"), loop.iter)
    loops[-1].ifs.append(expression("_flow_gate_.pop()"))
    gate = ast.comprehension(ast.Name("_flow_gate_", ast.Store()), expression("[[1]]"), [], 0)
    return ast.ListComp(element, [gate, *loops])


def _iterator(node: ast.expr) -> ast.expr:
    match node:
        case ast.GeneratorExp(element, loops):
            # In a lambda, `:=` would bind another variable and `await` is not allowed.
            if not any(isinstance(each, ast.NamedExpr | ast.Await) for each in ast.walk(node)):
                return _lazy(element, loops)
            return runtime("iterator", node)
        case ast.Call(ast.Name(name) | ast.Attribute(_, name)) if name in _GIVE_LISTS:
            return runtime("iterator", node)
    return node


def _lazy(element: ast.expr, loops: list[ast.comprehension]) -> ast.expr:
    first, *rest = loops
    once = ast.comprehension(first.target, expression("[_flow_each_]"), first.ifs, 0)
    function = expression("lambda _flow_each_: 0")
    assert isinstance(function, ast.Lambda)
    function.body = ast.ListComp(_lazy(element, rest) if rest else element, [once])
    results = runtime("lazily", first.iter, function)
    return runtime("flattened", results) if rest else results
