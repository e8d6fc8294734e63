"""Selectors with references in them. Whatever a value holds, it cannot change what the selector asks."""

import re

from automations.references.expressions import compile_expression
from automations.references.grammar import split
from automations.references.scope import Scope
from automations.values import Json, to_text

_SLOT = "\0"
_XPATH_TERM = re.compile(rf"""{_SLOT}|"[^"]*"|'[^']*'""")


def render(selector: str, scope: Scope) -> str:
    parts = split(selector)
    values = [compile_expression(part, [])(scope) for part in parts if not isinstance(part, str)]
    outline = "".join(part.replace(_SLOT, "") if isinstance(part, str) else _SLOT for part in parts)
    if not outline.startswith(("/", "./", "(")):  # page.js tells them apart in the same way
        return re.sub(_SLOT, lambda _: _for_css(values.pop(0)), outline)

    def term(match: re.Match[str]) -> str:
        if match[0] != _SLOT:
            return _xpath_string(re.sub(_SLOT, lambda _: to_text(values.pop(0)), match[0][1:-1]))
        value = values.pop(0)
        return str(value) if type(value) is int else _xpath_string(to_text(value))

    return _XPATH_TERM.sub(term, outline)


def _for_css(value: Json) -> str:
    """These escapes mean the same within quotes and within a name."""
    return re.sub(r"[^A-Za-z0-9]", lambda match: f"\\{ord(match[0]):x} ", to_text(value))


def _xpath_string(text: str) -> str:
    """XPath has no escapes, so a quote has to be joined in."""
    pieces = [f'"{piece}"' for piece in text.split('"')]
    return pieces[0] if len(pieces) == 1 else "concat(" + """, '"', """.join(pieces) + ")"
