"""Text and whole JSON values with references in them."""

import html
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal
from urllib.parse import quote

from automations.errors import Invalid
from automations.references.expressions import Evaluate, compile_expression
from automations.references.grammar import Call, Expression, Path, split
from automations.references.scope import Scope
from automations.values import Json, decode, encode, to_text

Render = Callable[[Scope], str]
Escaping = Literal["url", "html"] | None


def has_reference(value: Json) -> bool:
    return isinstance(value, str) and "{{" in value


def is_one_reference(text: str) -> bool:
    try:
        parts = split(text)
    except Invalid:
        return text.startswith("{{") and text.endswith("}}")
    return len(parts) == 1 and not isinstance(parts[0], str)


def compile_text(text: str, reads: list[Path], *, escaping: Escaping = None) -> Evaluate:
    """One reference and nothing else keeps its value's type. Anything more is text."""
    parts = split(text)
    if len(parts) == 1 and not isinstance(parts[0], str) and escaping != "html":
        return compile_expression(parts[0], reads)
    return _concatenate(
        [
            part
            if isinstance(part, str)
            else _as_text(part, reads, None if (escaping, index) == ("url", 0) else escaping)
            for index, part in enumerate(parts)
        ],
        [index for index, part in enumerate(parts) if isinstance(part, Path) and part.root == "secrets"],
    )


@lru_cache(maxsize=256)
def compile_json(text: str) -> Evaluate:
    """A JSON value with references in it, to be evaluated again and again. The result shares parts with the scope."""

    def compiled(value: Json) -> Evaluate:
        if isinstance(value, dict):
            fields = {key: compiled(child) for key, child in value.items()}
            return lambda scope: {key: evaluate(scope) for key, evaluate in fields.items()}
        if isinstance(value, list):
            elements = list(map(compiled, value))
            return lambda scope: [evaluate(scope) for evaluate in elements]
        return compile_text(value, []) if has_reference(value) else lambda scope: value

    return compiled(decode(text))


def _as_text(expression: Expression, reads: list[Path], escaping: Escaping) -> Render:
    evaluate = compile_expression(expression, reads)
    if escaping and not (isinstance(expression, Call) and expression.function == "raw"):
        escape: Callable[[str], str] = _for_url if escaping == "url" else html.escape
        return lambda scope: escape(to_text(evaluate(scope)))
    return lambda scope: to_text(evaluate(scope))


def _for_url(text: str) -> str:
    # Bare dots would climb out of the path that the author wrote.
    return text.replace(".", "%2E") if text in (".", "..") else quote(text, safe="")


def _concatenate(parts: list[str | Render], secrets_at: Sequence[int] = ()) -> Render:
    def render(scope: Scope) -> str:
        pieces = []
        room = scope.limits.max_run_bytes
        for part in parts:
            piece = part if isinstance(part, str) else part(scope)
            # Counted as it grows: a thousand references to one large value must not be built first.
            if (room := room - len(piece)) < 0:
                raise scope.limits.exceeded("max_run_bytes", "The size of the step's settings")
            pieces.append(piece)
        for index in secrets_at:
            scope.secrets.conceal_joined("".join(pieces[:index]), pieces[index], "".join(pieces[index + 1 :]))
        return "".join(pieces)

    return render


class JsonTemplate:
    """An object that renders straight to JSON text, which is both recorded and validated."""

    def __init__(self) -> None:
        self.reads: list[Path] = []
        self.problems: list[str] = []
        self._parts: list[str | Render] = []
        self._fixed: list[str] = []

    def add(self, key: str, value: Json, *, literal: bool = False, escaping: Escaping = None) -> None:
        self._fixed.append(f"{',' * bool(self._fixed or self._parts)}{encode(key)}:")
        text = encode(value)
        if literal or "{{" not in text:
            self._fixed.append(text)
        else:
            self._write(value, key, escaping)

    def check(self, key: str, value: Json) -> None:
        """Note the reads and problems of a value that is evaluated later."""
        later = JsonTemplate()
        later.add(key, value)
        self.reads += later.reads
        self.problems += later.problems

    def build(self) -> Render:
        first, *rest = [*self._parts, "".join([*self._fixed, "}"])]
        return _concatenate([f"{{{first}", *rest])

    def _write(self, value: Json, where: str, escaping: Escaping) -> None:
        if isinstance(value, dict | list) and value:
            is_object = isinstance(value, dict)
            for index, (key, child) in enumerate(value.items() if isinstance(value, dict) else enumerate(value)):
                self._fixed.append("," if index else "{" if is_object else "[")
                self._fixed.append(f"{encode(key)}:" if is_object else "")
                self._write(child, f"{where}.{key}"[:100], escaping)
            self._fixed.append("}" if is_object else "]")
        elif has_reference(value):
            try:
                evaluate = compile_text(value, self.reads, escaping=escaping)
            except Invalid as error:
                self.problems.append(f"{where}: {error}")
            else:
                self._parts += ["".join(self._fixed), lambda scope: encode(evaluate(scope))]
                self._fixed = []
        else:
            self._fixed.append(encode(value))
