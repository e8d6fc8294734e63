"""A system check for what `expose` and `action` cannot know yet, as a later app may expose the model in question."""

from collections.abc import Iterator
from typing import Any

from django.core import checks

from automations.records.actions import unexposed_arguments
from automations.records.model_source import ModelSource, exposed
from automations.records.sources import SOURCES


@checks.register("automations")
def check_exposed(**_: Any) -> list[checks.CheckMessage]:
    problems = [*_unexposed_relations(), *unexposed_arguments()]
    return [checks.Error(each, "Expose that model too.", id="automations.E020") for each in problems]


def _unexposed_relations() -> Iterator[str]:
    for source in SOURCES.values():
        if isinstance(source, ModelSource):
            for name, relation in source.relations.items():
                if name not in source.fields and not exposed(relation.model):
                    yield f'{source.name} is exposed with "{name}", but {relation.label} is not exposed.'
