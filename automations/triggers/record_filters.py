"""The fields of a record that a trigger goes by. One that is gone reads as null, and could stop every run."""

from collections.abc import Collection
from functools import lru_cache

from automations.errors import Invalid, suggestion
from automations.references.grammar import Path
from automations.references.templates import compile_text
from automations.values import Json


class OnRecords:
    """For the settings of a trigger whose payload is {model, record}."""

    def fields_named(self) -> tuple[str, ...]:
        raise NotImplementedError


@lru_cache(maxsize=1_024)
def fields_read(when: str) -> tuple[str, ...]:
    reads: list[Path] = []
    compile_text(when, reads)
    fields = []
    for path in reads:
        match path.root, path.keys:
            case ("$json", (field, *_)) | ("trigger", ("record" | "previous", field, *_)):
                fields.append(str(field))
    return tuple(dict.fromkeys(fields))


def require_fields_read(settings: object, payload: Json) -> None:
    """For a payload that the trigger has turned down, which is no answer if it went by a field that is gone."""
    for field in settings.fields_named() if isinstance(settings, OnRecords) else ():
        require_field(payload["model"], field, payload["record"])


def require_field(model: str, field: str, known: Collection[str]) -> None:
    if field not in known:
        raise Invalid(f'{model} has no exposed field "{field}".{suggestion(field, known)}')
