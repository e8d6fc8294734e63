"""Syntax trees to closures. An unknown root, function or argument count is found here, before any run."""

import inspect
from collections.abc import Callable
from functools import cache, partial
from operator import attrgetter

from automations.errors import Invalid, suggestion
from automations.references.functions import FUNCTIONS, LAZY
from automations.references.grammar import Call, Constant, Expression, Path
from automations.references.scope import MISSING, Key, KeyOfList, Scope, ask
from automations.values import Json, to_text

Evaluate = Callable[[Scope], Json]

_PLAIN_ROOTS: dict[str, Evaluate] = {
    "trigger": attrgetter("trigger"),
    "vars": attrgetter("vars"),
    "$json": attrgetter("item"),
    "$workflow": attrgetter("workflow"),
    "$execution": attrgetter("execution"),
}
_FIELDS = {"$workflow": ("id", "name"), "$execution": ("id", "actor")}
ROOTS = (*_PLAIN_ROOTS, "steps", "$node", "$env", "secrets")


def compile_expression(expression: Expression, reads: list[Path]) -> Evaluate:
    """A closure for the expression. Every path in it is added to `reads`."""
    match expression:
        case Constant(value):
            return lambda scope: value
        case Path(root, ()) if root in FUNCTIONS:
            return _call(Call(root, ()), reads)
        case Path():
            evaluate = _path(expression)
            reads.append(expression)
            return evaluate
        case Call():
            return _call(expression, reads)


def _path(path: Path) -> Evaluate:
    start, keys = _start(path)
    if not keys:
        return start

    def follow(scope: Scope) -> Json:
        value = start(scope)
        for key in keys:
            try:
                value = ask(value, key)
            except KeyOfList as error:
                raise type(error)(f"{path.text}: {error}") from None
            if value is MISSING:
                scope.log(f"{path.text} is missing, so it reads as null.")
                return None
        return value

    return follow


def _start(path: Path) -> tuple[Evaluate, tuple[Key, ...]]:
    """Where a path begins, and the keys that are left to follow."""
    match path.root, path.keys:
        case root, (key, *_) if root in _FIELDS and key not in _FIELDS[root]:
            raise Invalid(f"{root} has only {' and '.join(_FIELDS[root])}, not {key}.")
        case root, keys if root in _PLAIN_ROOTS:
            return _PLAIN_ROOTS[root], keys
        case "steps", ():
            return Scope.all_steps, ()
        case "steps", (name, *rest):
            return lambda scope: scope.steps.get(str(name)), tuple(rest)
        case "$node", (name, "json", *rest):
            return lambda scope: _first(scope.passed.get(str(name))), tuple(rest)
        case "$node", _:
            raise Invalid(f'Write $node["Name"].json, not {path.text}.')
        case "$env", (name,):
            return lambda scope: scope.env(str(name)), ()
        case "secrets", (name,):
            return lambda scope: scope.secrets.get(str(name)), ()
        case "$env" | "secrets", _:
            raise Invalid(f"Write {path.root}.NAME, not {path.text}.")
    raise Invalid(f'Unknown root "{path.root}".{suggestion(path.root, [*ROOTS, *FUNCTIONS])}')


def _first(item: Json) -> Json:
    return next(iter(item), None) if isinstance(item, list) else item


def _call(call: Call, reads: list[Path]) -> Evaluate:
    name = call.function
    if name not in FUNCTIONS:
        raise Invalid(f'Unknown function "{name}".{suggestion(name, FUNCTIONS)}')
    if any(isinstance(each, Path) and each.root == "secrets" for each in call.arguments):
        raise Invalid(f"A secret cannot be given to a function ({name}).")
    function = FUNCTIONS[name]
    takes_scope, count, takes_more = _signature(name)
    if len(call.arguments) < count or (len(call.arguments) > count and not takes_more):
        wanted = f"{'at least ' * takes_more}{count} argument{'s' * (count != 1)}"
        raise Invalid(f"{name} takes {wanted}, not {len(call.arguments)}.")
    arguments = [compile_expression(each, reads) for each in call.arguments]
    if name in LAZY:
        return lambda scope: function(*[partial(argument, scope) for argument in arguments])
    if takes_scope:
        arguments.insert(0, lambda scope: scope)

    def evaluate(scope: Scope) -> Json:
        given = [argument(scope) for argument in arguments]
        try:
            return function(*given)
        except Invalid as error:
            raise type(error)(f"{name}: {error}") from None

    computed = [index for index, each in enumerate(call.arguments, takes_scope) if isinstance(each, Call)]
    if len(computed) < 2:
        return evaluate
    for index in computed[:-1]:
        arguments[index] = _counted(arguments[index])
    return _releasing(evaluate)


def _counted(argument: Evaluate) -> Evaluate:
    """Each result is within its limit, but one reference can pile up a thousand of them."""

    def evaluate(scope: Scope) -> Json:
        value = argument(scope)
        scope.held += len(to_text(value))
        scope.limits.check("max_run_bytes", scope.held, "The size of a reference's arguments")
        return value

    return evaluate


def _releasing(call: Evaluate) -> Evaluate:
    def evaluate(scope: Scope) -> Json:
        held = scope.held
        try:
            return call(scope)
        finally:
            scope.held = held

    return evaluate


@cache
def _signature(name: str) -> tuple[bool, int, bool]:
    spec = inspect.getfullargspec(FUNCTIONS[name])
    takes_scope = spec.args[:1] == ["scope"]
    return takes_scope, len(spec.args) - takes_scope, spec.varargs is not None
