"""One node's settings: checked as far as is possible without data, and compiled."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeVar

from pydantic import ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from automations.errors import Invalid
from automations.graph.fields import Escaped, OnTrigger, PerItem, Verbatim
from automations.graph.file import NodeSpec
from automations.graph.issues import MOST_OF_A_KIND, Issues, explain
from automations.graph.registry import NodeType, RawSettings
from automations.references.expressions import Evaluate
from automations.references.grammar import Path
from automations.references.templates import (
    JsonTemplate,
    Render,
    compile_text,
    has_reference,
    is_one_reference,
)
from automations.values import encode

Marker = TypeVar("Marker")

_BEFORE_A_RUN = ("trigger", "$json", "$workflow", "$env")
_NEVER_TEXT = ("list_type", "dict_type", "model_type")


@dataclass
class CompiledSettings:
    render: Render
    reads: list[Path]
    # None where the outputs depend on settings that are not valid.
    outputs: tuple[str, ...] | None
    on_trigger: dict[str, Evaluate] = field(default_factory=dict)
    trigger_reads: list[Path] = field(default_factory=list)  # those of `on_trigger`


def compile_settings(spec: NodeSpec, node_type: NodeType, issues: Issues) -> CompiledSettings:
    fields = fields_of(node_type)
    raw = {key: info.default for key, info in fields.items() if has_reference(info.default)} | spec.settings
    literal = {key for key in raw if node_type.kind == "trigger" or marker_of(fields.get(key), Verbatim) is not None}

    per_item = {key for key in raw if marker_of(fields.get(key), PerItem)}
    problems = list(islice(_problems(node_type, raw, literal | per_item, list(fields)), MOST_OF_A_KIND + 1))
    for problem in problems:
        issues.add("invalid-settings", spec.name, problem)

    template, on_trigger = JsonTemplate(), {}
    trigger_reads: list[Path] = []
    for key, value in raw.items():
        info = fields.get(key)
        escaped = marker_of(info, Escaped)
        template.add(key, value, literal=key in literal | per_item, escaping=escaped.how if escaped else None)
        if key in per_item:
            template.check(key, value)
        if (verbatim := marker_of(info, Verbatim)) and verbatim.reads and not problems:
            template.reads += verbatim.reads(value)
        if marker_of(info, OnTrigger) and isinstance(value, str) and value:
            on_trigger[key] = compile_before_run(value, key, spec.name, issues, trigger_reads)
    if not node_type.takes_secrets and any(path.root == "secrets" for path in template.reads):
        template.problems.append(f"{node_type.name} cannot read secrets.")
    for problem in template.problems:
        issues.add("invalid-reference", spec.name, problem)

    outputs = _outputs(node_type, raw, problems)
    unique = None if outputs is None else tuple(dict.fromkeys(outputs))
    return CompiledSettings(template.build(), template.reads, unique, on_trigger, trigger_reads)


def _outputs(node_type: NodeType, raw: RawSettings, problems: list[str]) -> Sequence[str] | None:
    if not callable(node_type.outputs):
        return node_type.outputs
    if not problems:
        return node_type.outputs(raw)
    with suppress(KeyError):  # the settings that they depend on may be there, though others are not yet
        return node_type.outputs(raw) if all(each.endswith(" is missing.") for each in problems) else None
    return None


def compile_before_run(
    text: str, where: str, node: str | None, issues: Issues, noted: list[Path] | None = None
) -> Evaluate:
    """A filter or a key, which is evaluated while the run is being started. What it reads is added to `noted`."""
    reads: list[Path] = []
    try:
        evaluate = compile_text(text, reads)
    except Invalid as error:
        issues.add("invalid-reference", node, f"{where}: {error}")
        return lambda scope: None
    for path in reads:
        if path.root not in _BEFORE_A_RUN:
            issues.add("invalid-reference", node, f"{where}: {path.text} does not exist before the run starts.")
    if noted is not None:
        noted += reads
    return evaluate


def fields_of(node_type: NodeType) -> dict[str, FieldInfo]:
    return {info.alias or name: info for name, info in node_type.settings.model_fields.items()}


def marker_of(info: FieldInfo | None, marker: type[Marker]) -> Marker | None:
    return next((each for each in info.metadata if isinstance(each, marker)), None) if info else None


def _problems(node_type: NodeType, raw: RawSettings, literal: set[str], known: list[str]) -> Iterator[str]:
    try:
        node_type.settings.model_validate_json(encode(raw), extra="forbid")
    except ValidationError as error:
        for each in error.errors(include_url=False):
            if (each["loc"] and each["loc"][0] in literal) or not _depends_on_data(each):
                yield explain(each, known)
    try:
        if node_type.check:
            node_type.check(raw)
    except ValueError as error:
        yield str(error)


def _depends_on_data(error: ErrorDetails) -> bool:
    if error["type"] == "extra_forbidden" or not has_reference(error["input"]):
        return False
    return error["type"] not in _NEVER_TEXT or is_one_reference(error["input"])
