"""JSON Schemas that users write, and the checking of what a model says against them."""

from typing import Annotated, Any

from pydantic import AfterValidator

from automations.extras import missing_extra
from automations.graph.fields import AsJson
from automations.values import Json

MAX_PARTS = 10_000

_DEFINITION = "#/$defs/"
_OTHER_REFERENCES = ("$dynamicRef", "$recursiveRef", "$id")


def mismatch(schema: Json, value: Json) -> str | None:
    """The first way in which the value does not fit. It quotes no value, which could be of any length."""
    if error := next(_validator(schema).iter_errors(value), None):
        where = ".".join(map(str, error.instance_path))
        return f"{where}: {error.message}" if where else str(error.message)
    return None


def _validator(schema: Json) -> Any:
    import jsonschema_rs

    # With this engine, no pattern can take more than linear time.
    patterns = jsonschema_rs.RegexOptions()
    return jsonschema_rs.Draft202012Validator(
        schema, offline=True, validate_formats=True, pattern_options=patterns, mask="the value"
    )


def _usable(schema: dict[str, Json]) -> dict[str, Json]:
    if schema.get("type") != "object":
        raise ValueError('the schema needs "type": "object"')
    _check_references(schema)
    if not missing_extra("ai", ""):  # which validation reports by itself
        try:
            _validator(schema)
        except ValueError as error:
            raise ValueError(f"the schema is not valid: {str(error).splitlines()[0]}") from None
    return schema


def _check_references(schema: dict[str, Json]) -> None:
    """A few lines of references could stand for more than any worker can check."""
    definitions = schema.get("$defs")
    parts: list[Json] = [schema]
    for part in parts:
        if isinstance(part, list):
            parts += part
        elif isinstance(part, dict):
            parts += part.values()
            if part is not schema and any(isinstance(part.get(key), str) for key in _OTHER_REFERENCES):
                raise ValueError(f"{', '.join(_OTHER_REFERENCES)} are not supported")
            if isinstance(reference := part.get("$ref"), str):
                parts.append(_definition(definitions, reference))
        if len(parts) > MAX_PARTS:
            raise ValueError(f"the schema refers to itself, or has over {MAX_PARTS:,} parts when written out")


def _definition(definitions: Json, reference: str) -> Json:
    name = reference.removeprefix(_DEFINITION)
    is_plain = reference.startswith(_DEFINITION) and not set(name) & set("/~%")
    if not (is_plain and isinstance(definitions, dict) and name in definitions):
        raise ValueError(f'a $ref must name one of the schema\'s own definitions, as "{_DEFINITION}name" does')
    return definitions[name]


Schema = Annotated[dict[str, Any], AfterValidator(_usable), AsJson()]
