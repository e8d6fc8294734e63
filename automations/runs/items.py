"""Which records a called run is given, where that is sure, so that erasing another record can spare it.

It is sure if the input is a record just as `record.find` or `record.get` gave it, or is made from such records alone.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TypeGuard

from automations.errors import Error, Invalid
from automations.graph.plan import Plan
from automations.records.model_source import ModelSource, exposed
from automations.records.sources import Record, RecordSource, find_source
from automations.references.expressions import compile_expression
from automations.references.grammar import Path
from automations.references.scope import Scope
from automations.references.templates import JsonTemplate, has_reference
from automations.runs.record_links import Given
from automations.values import Json

_WITHOUT_RECORDS = ("$workflow", "$execution", "$env", "secrets")


class Unsure(Exception):
    pass


def may_have_records(scope: Scope) -> bool:
    return any(map(_records_in, scope.steps.values()))


def _records_in(output: Json) -> list[Json]:
    match output:
        case {"records": list(records)}:
            return records
        case {"record": dict(record)}:
            return [record]
    return []


class Items:
    """For one step of a run. Its methods give nothing unless they are sure."""

    def __init__(self, plan: Plan, scope: Scope) -> None:
        self._scope = replace(scope, logs=[])  # or a missing path would be logged twice
        self._nodes = {node.name: node for node in plan.file.nodes}
        self._read = list[tuple[RecordSource, list[Json]]]()
        for name in (*plan.names_of("record.find"), *plan.names_of("record.get")):
            if not has_reference(model := self._nodes[name].settings.get("model")):
                with suppress(Error):
                    self._read.append((find_source(str(model)), _records_in(scope.steps.get(name))))

    def in_value(self, value: Json) -> list[Given]:
        with suppress(Unsure):
            return [
                given
                for source, records in self._read
                if _is_record(value) and value in records
                for given in _given(source, value, is_own=True)
            ]
        return []

    def in_setting(self, node: str, setting: str) -> list[Given]:
        template = JsonTemplate()
        template.add(setting, self._nodes[node].settings.get(setting))
        found = [self._on_path(path) for path in template.reads if path.root not in _WITHOUT_RECORDS]
        return [given for some in found for given in some] if all(found) else []

    def _on_path(self, path: Path) -> list[Given]:
        """From the first record that the path goes through."""
        for length in range(len(path.keys) + 1):
            with suppress(Invalid):  # too short to be a path, as `$node` is
                if found := self.in_value(compile_expression(Path(path.root, path.keys[:length]), [])(self._scope)):
                    return found
        return []


def _given(source: RecordSource, record: Record, *, is_own: bool = False) -> Iterator[Given]:
    """The record, and all that it includes."""
    id = record.get(source.model._meta.pk.name if isinstance(source, ModelSource) else "id")
    yield Given(source.name, id if isinstance(id, int | str) else None, is_own)
    if not isinstance(source, ModelSource):
        return
    if any(_has_object(record.get(name)) for name in source.computed):  # it may be a row of any model
        raise Unsure
    for name, relation in source.relations.items():
        related = record.get(name)
        for each in filter(_is_record, related if isinstance(related, list) else [related]):
            if not (target := exposed(relation.model)):
                raise Unsure
            yield from _given(target, each)


def _is_record(value: Json) -> TypeGuard[Record]:
    return isinstance(value, dict) and bool(value)


def _has_object(value: Json) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(map(_has_object, value)))
