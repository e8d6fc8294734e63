"""Which loop each node belongs to, and which nodes run only when another reads them."""

from dataclasses import dataclass

from automations.graph.issues import Issues
from automations.graph.order import Links, reach
from automations.graph.wiring import Wiring

EACH, DONE = "each", "done"
ITEM_FIELDS, RESULT_FIELDS = ("item", "index", "count"), ("results", "count")
PAGED_FIELDS = ("pages", "count")


@dataclass
class Nesting:
    pulled: set[str]
    loops_around: dict[str, list[str]]  # outermost first

    def parent(self, name: str) -> str | None:
        return next(reversed(self.loops_around[name]), None)


def nest(wiring: Wiring, issues: Issues) -> Nesting:
    entered = {edge.target for edge in wiring.edges}
    readers: dict[str, set[str]] = {name: set() for name in wiring.specs}
    for name, reads in wiring.reads.items():
        for read in reads:
            readers[read.node].add(name)
    loose = {name for name in wiring.specs if readers[name] and name not in entered} - set(wiring.triggers)
    pulled = {name for name in loose if not wiring.is_loop(name)}

    # Worked out once, as a flow may have hundreds of loops and as many reads for each node.
    pulls = {name: {read.node for read in reads} & pulled for name, reads in wiring.reads.items()}
    pulled_readers = {name: each & pulled for name, each in readers.items()}
    children = wiring.children()
    bodies: dict[str, set[str]] = {}
    for loop in filter(wiring.is_loop, wiring.specs):
        each, done = (
            reach((edge.target for edge in wiring.edges if edge[:2] == (loop, output)), children)
            for output in (EACH, DONE)
        )
        if loop in each | done:
            continue  # reported as a cycle
        body = bodies[loop] = each - done
        body |= _pulled_into(loop, body, pulls, pulled_readers, wiring)
        _check_border(loop, body, readers, wiring, issues)
        if loop in loose and readers[loop] - body:
            issues.add("invalid-loop", loop, "A loop cannot be pulled in by a reference: give it an edge.")

    loops_around: dict[str, list[str]] = {name: [] for name in wiring.specs}
    for loop in sorted(bodies, key=lambda name: -len(bodies[name])):
        for name in bodies[loop]:
            loops_around[name].append(loop)
    return Nesting(pulled, loops_around)


def _pulled_into(loop: str, body: set[str], pulls: Links, readers: Links, wiring: Wiring) -> set[str]:
    """The pulled-in nodes that read the loop's item or body, at first or second hand."""
    wanted = reach(body, pulls) if readers[loop] else set()
    seeds = {
        name
        for name in readers[loop]
        for read in wiring.reads[name]
        # The count and the whole output exist on both sides, so whoever reads the node decides.
        if read.node == loop and (read.field in ("item", "index") or (read.field != "results" and name in wanted))
    }
    return reach(seeds.union(*(readers[name] for name in body)), readers)


def _check_border(loop: str, body: set[str], readers: Links, wiring: Wiring, issues: Issues) -> None:
    for source, output, target in wiring.edges:
        from_inside = source in body or (source, output) == (loop, EACH)
        if from_inside and target not in body:
            issues.add("invalid-loop", source, f'The edge to "{target}" leaves the body of "{loop}".')
        elif target in body and not from_inside:
            message = f'Only "each" may enter the body of "{loop}", but an edge comes from "{source}".'
            issues.add("invalid-loop", target, message)
    outside = set[str]().union(*(readers[name] for name in body)) - body
    for name, reads in wiring.reads.items():
        if name in outside:
            inner = next(read.node for read in reads if read.node in body)
            message = f'"{inner}" is in the body of "{loop}". From outside, read the loop\'s results.'
            issues.add("invalid-loop", name, message)
