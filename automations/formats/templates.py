"""Jinja templates, by minijinja."""

import re
from typing import Any

import minijinja

from automations import values
from automations.errors import Invalid, TooLarge
from automations.formats import template_functions
from automations.formats.template_source import rewritten
from automations.limits import Limits
from automations.values import Json

FUEL = 20_000_000  # instructions: enough for 100,000 rows
_WIDEST = 2**127
_IS = r"\s+is\s+(?:not\s+)?"
_BUILT_IN = {"range", "dict", "namespace", "debug", "loop", "self", "super", "caller", "varargs", "kwargs"}


def needed_names(source: str) -> set[str]:
    """Those that it reads, and neither sets nor allows to be missing. This parses it, and computes nothing."""
    optional = re.findall(r"\b(\w+)\s*(?:\|\s*d(?:efault)?\b|is\s+(?:not\s+)?(?:un)?defined\b)", source)
    assigned = " ".join(re.findall(r"\{%[-+]?\s*(?:set|macro)\s([\w\s,]+)", source))
    own = {*optional, *re.findall(r"\w+", assigned), *_BUILT_IN} - {"trigger", "steps", "vars"}
    return {path.partition(".")[0] for path in _paths(source)} - own


def _paths(source: str) -> set[str]:
    try:
        return set(minijinja.Environment(debug=False).undeclared_variables_in_str(source, nested=True))
    except minijinja.TemplateError as error:
        raise Invalid(f"{error.detail or error.kind} (line {error.line}).") from None


def _refuse_key_of_list(path: str, source: str, context: dict[str, Json]) -> None:
    found: Any = context
    parts = path.split(".")
    for index, part in enumerate(parts):
        if isinstance(found, list) and not part.isdigit() and not hasattr(found, part):
            name = ".".join(parts[:index])
            loop = f"Loop over it with {{% for row in {name} %}}."
            remedy = f"Write {name}|length." if part in ("length", "size") else loop
            # A template that tests for it expects either a list or an object.
            if not re.search(rf"\b{name}(\.{part}{_IS}(un)?defined|{_IS}(mapping|sequence|iterable))\b", source):
                raise Invalid(f'{name} is a list, so it has no "{part}". {remedy}')
        found = found.get(part) if isinstance(found, dict) else None


def render(source: str, context: dict[str, Json], is_html: bool, limits: Limits) -> str:
    for path in sorted(_paths(source)):
        _refuse_key_of_list(path, source, context)
    environment = minijinja.Environment(
        filters=template_functions.FILTERS,
        tests=template_functions.TESTS,
        globals=template_functions.GLOBALS,
        fuel=FUEL,
        debug=False,
        undefined_behavior="chainable",
        auto_escape_callback=lambda name: "html" if is_html else None,
        finalizer=lambda value: NotImplemented if isinstance(value, str) else values.to_text(value),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    try:
        text = environment.render_str(rewritten(source), "template", **_exact(context))
    except Invalid as error:
        raise Invalid(f"The template failed: {error}") from None
    except minijinja.TemplateError as error:
        if error.kind == "OutOfFuel":
            raise TooLarge(f"The template takes more than {FUEL:,} instructions (line {error.line}).") from None
        raise Invalid(f"The template failed: {error.detail or error.kind} (line {error.line}).") from None
    limits.check("max_output_bytes", len(text), "The size of the text")
    return text


def _exact(value: Json) -> Json:
    """The library would round a wider integer."""
    if isinstance(value, dict):
        return {key: _exact(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_exact(each) for each in value]
    return str(value) if isinstance(value, int) and abs(value) >= _WIDEST else value
