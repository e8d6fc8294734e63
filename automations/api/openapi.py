"""The OpenAPI document, from the routes' own annotations."""

import inspect
import re
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter

from automations.api.routing import APP_MODULE, Route, all_routes
from automations.api.shapes import Problem
from automations.values import Json

_PART = re.compile(r"<(\w+):(\w+)>")
_PART_SCHEMAS = {
    "str": {"type": "string", "minLength": 1},
    "int": {"type": "integer", "minimum": 0},
    "uuid": {"type": "string", "format": "uuid"},
}
_BINARY: Json = {"content": {"application/octet-stream": {}}}
_ORGANIZATION: Json = {
    "name": "organization",
    "in": "query",
    "description": "Its id, if several of yours have a flow of this name.",
    "schema": {"type": "string"},
}
_ERRORS = {
    400: "The request or the flow is not valid.",
    401: "The token is missing, wrong or expired.",
    403: "You lack a permission, or the token is read-only.",
    404: "It does not exist, or you may not see it.",
    409: "Someone else was first, or the run is past that.",
    413: "The body is too large.",
    429: "Too many requests, or a full backlog. See Retry-After.",
}


@cache
def document() -> Json:
    routes = all_routes()
    shapes = (each for route in routes for each in (route.body, route.query, *route.answers.values()))
    used = [each for each in shapes if each not in (None, bytes)]
    adapters: list[Any] = [(each, "validation", TypeAdapter(each)) for each in dict.fromkeys([Problem, *used])]
    found, definitions = TypeAdapter.json_schemas(adapters, ref_template="#/components/schemas/{model}")
    schemas, named = {key: schema for (key, _), schema in found.items()}, definitions["$defs"]
    paths: dict[str, Json] = {}
    for route in routes:
        path = "/" + _PART.sub(r"{\2}", route.path)
        paths.setdefault(path, {})[route.method.lower()] = _operation(route, schemas, named)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Automations", "version": version("django-celery-automations")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": named,
            "responses": {
                str(status): {"description": text, **_json(schemas[Problem])} for status, text in _ERRORS.items()
            },
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route, schemas: dict[Any, Json], named: dict[str, Json]) -> Json:
    def model_of(kind: object) -> Json:
        return named[schemas[kind]["$ref"].rpartition("/")[2]]

    parameters = [
        {"name": name, "in": "path", "required": True, "schema": _PART_SCHEMAS[kind]}
        for kind, name in _PART.findall(route.path)
    ]
    if route.names_flow:
        parameters.append(_ORGANIZATION)
    if route.query:
        parameters += _query_parameters(model_of(route.query))
    answers = {
        str(status): {"description": "Done.", **(_BINARY if shape is bytes else _json(schemas[shape]))}
        for status, shape in route.answers.items()
    }
    operation: Json = {
        "operationId": route.function.__name__,
        "summary": inspect.getdoc(route.function),
        "tags": [route.function.__module__.removesuffix(f".{APP_MODULE}").rpartition(".")[2]],
        "parameters": parameters,
        "responses": answers | {str(status): {"$ref": f"#/components/responses/{status}"} for status in _ERRORS},
    }
    if route.body is bytes:
        operation["requestBody"] = {"required": True, **_json({"type": "object"})}
    elif route.body:
        model_of(route.body)["additionalProperties"] = False
        operation["requestBody"] = {"required": "required" in model_of(route.body), **_json(schemas[route.body])}
    return operation


def _query_parameters(model: Json) -> Iterator[Json]:
    for name, schema in model["properties"].items():
        # A query has no null, and no lists here.
        plain = next(each for each in schema.get("anyOf", [schema]) if each.get("type") != "null")
        if plain.get("type") != "array":
            yield {"name": name, "in": "query", "description": schema.get("description", ""), "schema": plain}


def _json(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}
