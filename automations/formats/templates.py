"""Jinja templates, by minijinja."""

from automations import values
from automations.errors import Invalid, TooLarge
from automations.limits import Limits
from automations.values import Json

FUEL = 20_000_000  # instructions: enough for 100,000 rows
_WIDEST = 2**127


def names_in(source: str) -> set[str]:
    """Those that it reads. This parses it, and computes nothing."""
    import minijinja

    try:
        return set(minijinja.Environment(debug=False).undeclared_variables_in_str(source))
    except minijinja.TemplateError as error:
        raise Invalid(f"{error.detail or error.kind} (line {error.line}).") from None


def render(source: str, context: dict[str, Json], is_html: bool, limits: Limits) -> str:
    import minijinja

    environment = minijinja.Environment(
        fuel=FUEL,
        debug=False,
        undefined_behavior="chainable",
        auto_escape_callback=lambda name: "html" if is_html else None,
        finalizer=lambda value: NotImplemented if isinstance(value, str) else values.to_text(value),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    try:
        text = environment.render_str(source, "template", **_exact(context))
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
