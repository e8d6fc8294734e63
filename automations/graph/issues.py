"""What validation reports."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from automations.errors import Invalid, suggestion

Model = TypeVar("Model", bound=BaseModel)

_WARNINGS = ("unreachable", "unknown-field")
# A small file can hold millions of mistakes, as each loop is checked against each edge.
MOST_OF_A_KIND = 5_000
LONGEST_MESSAGE = 2_000


@dataclass(frozen=True)
class Issue:
    code: str
    severity: Literal["error", "warning"]
    node: str | None
    message: str

    def __str__(self) -> str:
        return f'"{self.node}": {self.message}' if self.node else self.message


class Issues(list[Issue]):
    def __init__(self) -> None:
        self._counts = Counter[str]()

    def add(self, code: str, node: str | None, message: str) -> None:
        self._counts[code] += 1
        if (too_many := self._counts[code] - MOST_OF_A_KIND) > 1:
            return
        if too_many == 1:
            node, message = None, f"There are over {MOST_OF_A_KIND:,} issues of this kind. The rest are left out."
        if len(message) > LONGEST_MESSAGE:
            message = f"{message[:LONGEST_MESSAGE]}..."
        self.append(Issue(code, "warning" if code in _WARNINGS else "error", node, message))

    @property
    def errors(self) -> list[Issue]:
        return [issue for issue in self if issue.severity == "error"]

    def report(self) -> dict[str, object]:
        return {"valid": not self.errors, "issues": list(self)}


class InvalidFlow(Invalid):
    def __init__(self, issues: Issues) -> None:
        first, *more = issues.errors
        super().__init__(f"The flow is not valid. {first}" + (f" (And {len(more)} more.)" if more else ""))
        self.issues = issues

    def report(self) -> dict[str, object]:
        return {**super().report(), **self.issues.report()}


def mistakes(error: ValidationError) -> list[ErrorDetails]:
    """One more than can be reported, at most."""
    return error.errors(include_url=False)[: MOST_OF_A_KIND + 1]


def explain(error: ErrorDetails, known: Sequence[str] = ()) -> str:
    """One of pydantic's errors as a sentence."""
    where = ".".join(map(str, error["loc"]))
    if error["type"] == "missing":
        return f"{where} is missing."
    if error["type"] == "extra_forbidden":
        return f"{where} is not known here.{suggestion(str(error['loc'][-1]), known)}"
    message = error["msg"].removeprefix("Value error, ").rstrip(".")
    if error["type"] == "model_type":
        message = "Input should be an object"
    return f"{where}: {message}." if where else f"{message}."


def parse(model: type[Model], given: object) -> Model:
    """A request's or a command's arguments."""
    try:
        return model.model_validate(given, extra="forbid")
    except ValidationError as error:
        raise Invalid(" ".join(explain(each, list(model.model_fields)) for each in mistakes(error))) from None
