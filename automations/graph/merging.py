"""Joining two edits of one flow file. What both have changed is left to a person."""

from collections.abc import Iterator
from itertools import chain

from automations.graph.compiler import validate
from automations.graph.file import canonical, parse_file
from automations.graph.issues import Issues
from automations.graph.wiring import wire
from automations.limits import Limits
from automations.values import Json, encode

_ABSENT = object()
Parts = dict[str, Json]
Edge = tuple[str, str | None, str]


class Clash(Exception):
    """`nodes` are those at which the edits meet. There are none if they meet in the flow's own name or settings."""

    def __init__(self, *nodes: str) -> None:
        self.nodes = list(dict.fromkeys(nodes))


def merge(base: Json, mine: Json, theirs: Json, limits: Limits) -> Json:
    """`theirs` with the changes from `base` to `mine`, or a Clash. All three are flow files."""
    files = base, mine, theirs
    nodes, edges = _nodes(*map(_by_name, files)), _edges(*map(_edges_of, files))
    if reused := _reused_names(base, mine, theirs, limits):
        raise Clash(*reused)
    merged, clashes = _parts(*(each | dict.fromkeys(["nodes", "edges", "settings"]) for each in files))
    settings, more = _parts(*(each.get("settings", {}) for each in files))
    if clashes or more:
        raise Clash
    merged |= {"nodes": nodes, "edges": edges, "settings": settings}
    merged = canonical({key: value for key, value in merged.items() if value or key in theirs})
    # Edits to different nodes can still break each other, as when one reads a node that the other has deleted.
    known = {*validate(mine, limits), *validate(theirs, limits)}
    if new := [issue for issue in validate(merged, limits).errors if issue not in known]:
        raise Clash(*(issue.node for issue in new if issue.node))
    return merged


def _same(one: Json, other: Json) -> bool:
    """Compared as text, since Python finds 1 equal to true, and ignores the order of keys."""
    return one is other or (one is not _ABSENT and other is not _ABSENT and encode(one) == encode(other))


def _parts(base: Parts, mine: Parts, theirs: Parts) -> tuple[Parts, list[str]]:
    """Each key's value from the side that changed it, and the keys that both changed differently. Those are `mine`."""
    merged, clashes = {}, []
    for key in theirs | mine:
        old, own, other = (side.get(key, _ABSENT) for side in (base, mine, theirs))
        if _same(old, own):
            own = other
        elif not (_same(old, other) or _same(own, other)):
            clashes.append(key)
        if own is not _ABSENT:
            merged[key] = own
    return merged, clashes


def _by_name(file: Json) -> Parts:
    nodes = {}
    for node in canonical(file)["nodes"]:
        if node["name"] in nodes:
            raise Clash(node["name"])
        nodes[node["name"]] = node
    return nodes


def _nodes(*sides: Parts) -> list[Json]:
    """A node is merged whole, as its settings depend on each other. Where it is drawn is apart, and never clashes."""
    nodes, clashes = _parts(*({name: _undrawn(node) for name, node in side.items()} for side in sides))
    if clashes:
        raise Clash(*clashes)
    drawn, _ = _parts(
        *({name: node["position"] for name, node in side.items() if "position" in node} for side in sides)
    )
    return [nodes[name] | ({"position": drawn[name]} if name in drawn else {}) for name in _order(nodes, *sides)]


def _undrawn(node: Json) -> Json:
    return {key: value for key, value in node.items() if key != "position"}


def _order(kept: Parts, base: Parts, mine: Parts, theirs: Parts) -> Iterator[str]:
    """The order of `nodes` decides which of two ready nodes runs first, so it is an edit too."""
    shared = base.keys() & mine.keys() & theirs.keys()
    old, own, other = ([name for name in side if name in shared] for side in (base, mine, theirs))
    if own != old and other not in (old, own):
        raise Clash
    # A new name goes after the node that it follows in its own file, so a renamed node keeps its turn.
    spine = mine if own != old else theirs if other != old else base
    after: dict[str | None, list[str]] = {name: [] for name in (None, *spine)}
    for side in (theirs, mine):
        last = None
        for name in side:
            last = name if name in spine else last
            after[last].append(name)
    return (name for name in dict.fromkeys(chain(*after.values())) if name in kept)


def _reused_names(base: Json, mine: Json, theirs: Json, limits: Limits) -> list[str]:
    """Names that one edit may have given to another node, while the other has begun to read or connect the old one.

    Nodes have no ids. So a name counts as given to another if both its node and its edges have changed.
    """
    old, found = _by_name(base), []
    before, own, other = (_links(each, limits) for each in (base, mine, theirs))
    for side, new_links in ((mine, other - own - before), (theirs, own - other - before)):
        rewired = {edge[end] for edge in _edges_of(base).keys() ^ _edges_of(side).keys() for end in (0, 2)}
        suspects = rewired & old.keys() & set(chain(*new_links))
        for name, node in _by_name(side).items():
            if name in suspects and not _same(_undrawn(old[name]), _undrawn(node)):
                found.append(name)
    return found


def _links(file: Json, limits: Limits) -> set[tuple[str, str]]:
    """Each pair of nodes that an edge or a reference joins."""
    wiring = wire(parse_file(file, limits), Issues())
    reads = {(read.node, name) for name, reads in wiring.reads.items() for read in reads}
    return reads | {(source, target) for source, _, target in _edges_of(file)}


def _edges_of(file: Json) -> dict[Edge, Json]:
    return {(edge["from"], edge.get("output"), edge["to"]): edge for edge in file.get("edges", ())}


def _edges(base: dict[Edge, Json], mine: dict[Edge, Json], theirs: dict[Edge, Json]) -> list[Json]:
    """Two rewirings of one node clash. Joined, two nodes put into one edge would each be a way round the other."""
    own, other = base.keys() ^ mine.keys(), base.keys() ^ theirs.keys()
    for end in (0, 2):
        by_me, by_them = ({edge[end] for edge in changed} for changed in (own, other))
        if met := by_me & by_them & {edge[end] for edge in own ^ other}:
            raise Clash(*sorted(map(str, met)))
    removed = base.keys() & (own | other)
    return [edge for key, edge in (theirs | mine).items() if key not in removed]
