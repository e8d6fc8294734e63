from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")


def chunks(items: Iterable[Item], size: int = 500) -> Iterator[list[Item]]:
    """Lists short enough for one query's parameters."""
    left = iter(items)
    while chunk := list(islice(left, size)):
        yield chunk
