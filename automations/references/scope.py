"""What references can see, and how a path looks into it."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import datetime

from automations.errors import Invalid
from automations.limits import Limits
from automations.references.secrets import Secrets
from automations.values import Json, storable

Key = str | int
MISSING: Json = object()


@dataclass(slots=True)
class Scope:
    limits: Limits
    now: Callable[[], datetime]
    workflow: dict[str, Json]
    execution: dict[str, Json]
    allowed_env: Collection[str] = ()
    trigger: Json = None
    item: Json = None
    # When the step began. `now` reads this, so that a replay can give the same answer.
    began: datetime | None = None
    steps: dict[str, Json] = field(default_factory=dict)
    passed: dict[str, Json] = field(default_factory=dict)
    vars: dict[str, Json] = field(default_factory=dict)
    logs: list[str] = field(default_factory=list)
    secrets: Secrets = field(default_factory=Secrets)
    held: int = 0  # the size of the arguments that wait for the rest of their calls

    def log(self, line: str) -> None:
        if len(self.logs) < self.limits.max_log_lines:
            self.logs.append(storable(self.secrets.mask_text(line)[: self.limits.max_log_line_length]))

    def env(self, name: str) -> str:
        return os.environ.get(name, "") if name in self.allowed_env else ""

    def all_steps(self) -> dict[str, Json]:
        # Sorted, because a resumed run fills `steps` in another order.
        return dict(sorted(self.steps.items()))


class Headers(dict[str, Json]):
    """The value under a key called `headers`, whose names match in any letter case."""


class KeyOfList(Invalid):
    """A key was asked of a list. As null, it would send every element down the wrong branch of a run that succeeds."""


class KeyOfEmptyList(KeyOfList):
    """No element is overlooked here, and PHP writes an empty object as `[]`, so `default` and `hasKey` accept it."""


def look(value: Json, key: Key) -> Json:
    """One step along a path, into JSON and nothing else."""
    if isinstance(value, dict):
        found = value.get(str(key), MISSING)
        if found is MISSING and isinstance(value, Headers):
            lower = str(key).lower()
            found = next((each for name, each in value.items() if name.lower() == lower), MISSING)
        return Headers(found) if key == "headers" and isinstance(found, dict) else found
    if isinstance(value, list) and is_index(key) and int(key) < len(value):
        return value[int(key)]
    return len(value) if key == "length" and isinstance(value, list | str) else MISSING


def ask(value: Json, key: Key) -> Json:
    """As `look`, for a path that a user wrote: a list has positions and a length, and any other key is an error."""
    found = look(value, key)
    if found is MISSING and isinstance(value, list) and not is_index(str(key).removeprefix("-")):
        raise (KeyOfList if value else KeyOfEmptyList)(
            f'"{str(key)[:100]}" was asked of {"a" if value else "an empty"} list. '
            "Loop over the list with core.for_each, or name one element by its position, such as 0."
        )
    return found


def is_index(key: Key) -> bool:
    text = str(key)
    return text.isascii() and text.isdigit() and len(text) < 19
