from collections.abc import Callable
from typing import Any


def wraps(wrapped: Any) -> Callable[[Any], Any]:
    return lambda wrapper: wrapper  # the sandbox's functions have no name or docstring to copy
