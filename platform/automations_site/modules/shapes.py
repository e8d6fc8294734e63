"""Bases for what routes, nodes and events take and give."""

from typing import Any

from pydantic import BaseModel, Field


class Shape(BaseModel, defer_build=True):
    """Built when first used, so that commands start sooner."""


class Changes(Shape):
    """What is left out, or null, stays as it is."""

    def given(self, *ignored: str) -> dict[str, Any]:
        return self.model_dump(exclude_none=True, exclude=set(ignored))


class Discarding(Shape):
    discard: bool = Field(default=False, description="Delete it even if it holds something.")
