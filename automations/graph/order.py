"""Plain graph algorithms, iterative because a flow may be a chain of a thousand nodes."""

import heapq
from collections.abc import Callable, Collection, Iterable, Mapping
from graphlib import TopologicalSorter

Links = Mapping[str, Collection[str]]


def reach(starts: Iterable[str], links: Links) -> set[str]:
    seen = set(starts)
    stack = list(seen)
    while stack:
        new = [name for name in links.get(stack.pop(), ()) if name not in seen]
        seen.update(new)
        stack += new
    return seen


def in_order(needs: Links, rank: Callable[[str], int]) -> list[str]:
    """Topological order, in which the lowest rank goes first among the ready. Raises CycleError."""
    sorter = TopologicalSorter(needs)
    sorter.prepare()
    ready: list[tuple[int, str]] = []
    order = []
    while sorter.is_active():
        for name in sorter.get_ready():
            heapq.heappush(ready, (rank(name), name))
        order.append(heapq.heappop(ready)[1])
        sorter.done(order[-1])
    return order
