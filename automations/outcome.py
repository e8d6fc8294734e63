from collections.abc import Callable
from dataclasses import dataclass, field
from uuid import UUID

from automations.errors import Error


@dataclass
class Outcome:
    """Of doing one thing to many: how often it was done, and why not to the others."""

    count: int = 0
    refused: list[dict[str, object]] = field(default_factory=list)

    def attempt(self, target: UUID, act: Callable[[UUID], object]) -> None:
        try:
            act(target)
            self.count += 1
        except Error as error:
            self.refused.append({"id": target, **error.report()})
