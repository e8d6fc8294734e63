"""Text and whole JSON values with references in them."""

from collections.abc import Callable
from urllib.parse import quote

from automations.errors import Invalid
from automations.references.expressions import Evaluate, compile_expression
from automations.references.grammar import Call, Expression, Path, split
from automations.references.scope import Scope
from automations.values import Json, encode, to_text

Render = Callable[[Scope], str]


def has_reference(value: Json) -> bool:
    return isinstance(value, str) and "{{" in value


def is_one_reference(text: str) -> bool:
    try:
        parts = split(text)
    except Invalid:
        return text.startswith("{{") and text.endswith("}}")
    return len(parts) == 1 and not isinstance(parts[0], str)


def compile_text(text: str, reads: list[Path], *, url: bool = False) -> Evaluate:
    """One reference and nothing else keeps its value's type. Anything more is text."""
    parts = split(text)
    if len(parts) == 1 and not isinstance(parts[0], str):
        return compile_expression(parts[0], reads)
    return _concatenate(
        [
            part if isinstance(part, str) else _as_text(part, reads, escape=url and index > 0)
            for index, part in enumerate(parts)
        ]
    )


def _as_text(expression: Expression, reads: list[Path], *, escape: bool) -> Render:
    evaluate = compile_expression(expression, reads)
    if escape and not (isinstance(expression, Call) and expression.function == "raw"):
        return lambda scope: _escape(to_text(evaluate(scope)))
    return lambda scope: to_text(evaluate(scope))


def _escape(text: str) -> str:
    # Bare dots would climb out of the path that the author wrote.
    return text.replace(".", "%2E") if text in (".", "..") else quote(text, safe="")


def _concatenate(parts: list[str | Render]) -> Render:
    def render(scope: Scope) -> str:
        pieces = []
        room = scope.limits.max_run_bytes
        for part in parts:
            piece = part if isinstance(part, str) else part(scope)
            # Counted as it grows: a thousand references to one large value must not be built first.
            if (room := room - len(piece)) < 0:
                raise scope.limits.exceeded("max_run_bytes", "The size of the step's settings")
            pieces.append(piece)
        return "".join(pieces)

    return render


class JsonTemplate:
    """An object that renders straight to JSON text, which is both recorded and validated."""

    def __init__(self) -> None:
        self.reads: list[Path] = []
        self.problems: list[str] = []
        self._parts: list[str | Render] = []
        self._fixed: list[str] = []

    def add(self, key: str, value: Json, *, literal: bool = False, url: bool = False) -> None:
        self._fixed.append(f"{',' * bool(self._fixed or self._parts)}{encode(key)}:")
        if literal:
            self._fixed.append(encode(value))
        else:
            self._write(value, key, url)

    def build(self) -> Render:
        first, *rest = [*self._parts, "".join([*self._fixed, "}"])]
        return _concatenate([f"{{{first}", *rest])

    def _write(self, value: Json, where: str, url: bool) -> None:
        if isinstance(value, dict | list) and value:
            is_object = isinstance(value, dict)
            for index, (key, child) in enumerate(value.items() if isinstance(value, dict) else enumerate(value)):
                self._fixed.append("," if index else "{" if is_object else "[")
                self._fixed.append(f"{encode(key)}:" * is_object)
                self._write(child, f"{where}.{key}"[:100], url)
            self._fixed.append("}" if is_object else "]")
        elif has_reference(value):
            try:
                evaluate = compile_text(value, self.reads, url=url)
            except Invalid as error:
                self.problems.append(f"{where}: {error}")
            else:
                self._parts += ["".join(self._fixed), lambda scope: encode(evaluate(scope))]
                self._fixed = []
        else:
            self._fixed.append(encode(value))
