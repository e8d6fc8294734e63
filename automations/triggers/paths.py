"""A webhook's path, in which a part such as `:id` is a parameter."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from automations.errors import NotFound
from automations.runs.plans import Target
from automations.runs.sql.webhooks import at_path, patterns_under

_FIXED = r"[A-Za-z0-9_][A-Za-z0-9_.-]*"
# The first part is fixed, so that a pattern is found by an index, and never matches an organization's prefix.
_PATH = re.compile(rf"{_FIXED}(/({_FIXED}|:[A-Za-z_][A-Za-z0-9_]*))*")


def _valid(text: str) -> str:
    if not _PATH.fullmatch(path := text.strip("/")):
        raise ValueError(
            'a path is letters, digits, "_", "-" and ".", in parts joined by "/".'
            ' Any part but the first may be a parameter, as in "orders/:id"'
        )
    if len(set(names := parameters(path))) < len(names):
        raise ValueError("two parameters have the same name")
    return path


def _fixed(path: str) -> str:
    if parameters(path):
        raise ValueError("only trigger.http takes parameters in its path")
    return path


Pattern = Annotated[str, Field(max_length=200), AfterValidator(_valid)]
FixedPath = Annotated[Pattern, AfterValidator(_fixed)]


def parameters(pattern: str) -> list[str]:
    return [part[1:] for part in pattern.split("/") if part.startswith(":")]


def match(pattern: str, path: str) -> dict[str, str] | None:
    """The values of the parameters, or None if the path is not one of the pattern's."""
    wanted, given = pattern.split("/"), path.split("/")
    if len(wanted) != len(given):
        return None
    found = {}
    for part, value in zip(wanted, given, strict=True):
        if part.startswith(":") and value:
            found[part[1:]] = value
        elif part != value:
            return None
    return found


def clash(one: str, other: str) -> bool:
    """Whether some path fits both, and neither is a special case of the other, which would win."""
    ours, theirs = one.split("/"), other.split("/")
    overlap = len(ours) == len(theirs) and all(a == b or ":" in (a[0], b[0]) for a, b in zip(ours, theirs, strict=True))
    return overlap and (match(one, other) is None) == (match(other, one) is None)


def stem(path: str) -> str:
    """Up to the first part's slash, with the organization's prefix."""
    return "/".join(path.split("/")[: 2 if path.startswith("@") else 1]) + "/"


def find(path: str) -> tuple[Target, list[str], dict[str, str]]:
    """Who listens at the path, the digests of the tokens that it accepts, and the parameters."""
    fitting = at_path(path) or [each for each in patterns_under(stem(path)) if match(each.path, path)]
    best = min(fitting, key=lambda each: each.path.count("/:"), default=None)
    # A disabled flow keeps its path, or its requests would start the flow of a wider pattern.
    if best is None or best.target is None:
        raise NotFound("No flow listens at this address.")
    return best.target, best.digests, match(best.path, path) or {}
