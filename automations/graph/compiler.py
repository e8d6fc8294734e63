"""Validation and planning are one pass, so that whatever validates can run."""

from contextlib import suppress
from functools import reduce
from graphlib import CycleError
from operator import or_

from automations.graph.file import FlowFile, Retry, parse_file, without_node_options
from automations.graph.issues import InvalidFlow, Issues
from automations.graph.nesting import Nesting, nest
from automations.graph.order import in_order
from automations.graph.plan import Block, Node, Plan
from automations.graph.settings import compile_before_run
from automations.graph.turns import taking_turns
from automations.graph.warnings import warn
from automations.graph.wiring import ERROR, Wiring, wire
from automations.limits import Limits
from automations.values import Json, encode

_ONE_ATTEMPT = Retry(attempts=1)


def validate(document: Json, limits: Limits) -> Issues:
    issues = Issues()
    try:
        compile_flow(document, limits, issues)
    except InvalidFlow as error:
        if error.issues is not issues:  # not a flow file, but a slip in a node's options need not hide the rest
            with suppress(InvalidFlow):
                compile_flow(without_node_options(document), limits, issues)
            issues[:0] = error.issues
    return issues


def compile_flow(document: Json, limits: Limits, issues: Issues | None = None) -> Plan:
    """The plan for a flow file, or InvalidFlow with every issue. Warnings are added to `issues`."""
    issues = Issues() if issues is None else issues
    file = taking_turns(parse_file(document, limits))
    wiring = wire(file, issues)
    nesting = nest(wiring, issues)
    if too_deep := [name for name, loops in nesting.loops_around.items() if len(loops) > limits.max_loop_depth]:
        issues.add("invalid-loop", too_deep[0], str(limits.exceeded("max_loop_depth", "The nesting of loops")))
    order = _order(wiring, nesting, issues)
    keyed = {"concurrency": file.settings.concurrency, "debounce": file.settings.debounce}
    keys = {name: compile_before_run(each.key, f"{name}.key", None, issues) for name, each in keyed.items() if each}
    for name, kind in wiring.types.items():
        if wiring.specs[name].once and (kind.effect != "external" or kind.kind == "trigger"):
            issues.add("invalid-settings", name, f"once is for nodes that call outside, and {kind.name} does not.")
    warn(wiring, nesting, issues)
    if issues.errors:
        raise InvalidFlow(issues)

    nodes = _nodes(file, wiring, nesting)
    top = Block()
    for name in order:
        parent = nesting.parent(name)
        block = nodes[parent].body if parent else top
        (block.pulled if name in nesting.pulled else block.nodes).append(nodes[name])
    trigger = top.nodes.pop(0)
    return Plan(
        file=file,
        trigger=trigger,
        trigger_settings=trigger.type.settings.model_validate_json(encode(wiring.specs[trigger.name].settings)),
        top=top,
        on_trigger=wiring.settings[trigger.name].on_trigger,
        keys=keys,
        is_pure=all(node.type.effect == "pure" for node in nodes.values()),
        remembers=any(node.type.remembers for node in nodes.values()),
    )


def _order(wiring: Wiring, nesting: Nesting, issues: Issues) -> list[str]:
    """All nodes, such that those of any one block are in the order in which they settle."""
    needs: dict[str, set[str]] = {name: set() for name in wiring.specs}
    links = [(edge.target, edge.source) for edge in wiring.edges]
    links += [(name, read.node) for name, reads in wiring.reads.items() for read in reads]
    borders_hold = not any(issue.code == "invalid-loop" for issue in issues)
    for name, needed in links:
        around = nesting.loops_around[name]
        if needed in around or name in nesting.loops_around[needed]:
            continue  # a loop and its own body
        # A loop runs as a whole, so it waits for whatever its body reads from outside.
        depth = len(nesting.loops_around[needed])
        needs[around[depth] if borders_hold and depth < len(around) else name].add(needed)

    rank = {name: index for index, name in enumerate(wiring.specs)}
    # A pulled-in node takes no turn of its own, so it must never hold back its readers.
    rank |= dict.fromkeys(nesting.pulled, -1) | dict.fromkeys(wiring.triggers, -2)
    try:
        return in_order(needs, rank.__getitem__)
    except CycleError as error:
        cycle = error.args[1]
        issues.add("cycle", cycle[0], f"These nodes wait for each other: {' -> '.join(cycle)}.")
        return []


def _nodes(file: FlowFile, wiring: Wiring, nesting: Nesting) -> dict[str, Node]:
    targets: dict[str, dict[str, list[str]]] = {name: {} for name in wiring.specs}
    for source, output, target in wiring.edges:
        if source not in nesting.pulled:
            targets[source].setdefault(output, []).append(target)
    with_error_edge = {edge.source for edge in wiring.edges if edge.output == ERROR}

    nodes = {}
    for name, spec in wiring.specs.items():
        kind = wiring.types[name]
        unused = set(kind.optional_outputs) - targets[name].keys()
        outputs = tuple(each for each in wiring.settings[name].outputs or () if each not in unused)
        on_error = spec.on_error or ("branch" if name in with_error_edge and ERROR not in outputs else "stop")
        nodes[name] = Node(
            name=name,
            type=kind,
            render=wiring.settings[name].render,
            outputs=outputs,
            targets=targets[name],
            on_error=on_error,
            retry=spec.retry or (file.settings.retry if on_error == "stop" else _ONE_ATTEMPT),
            has_own_retry=spec.retry is not None,
            once=spec.once or kind.once,
            disabled=spec.disabled,
            depth=len(nesting.loops_around[name]),
        )

    rank = {name: index for index, name in enumerate(nodes)}
    pulls = {
        name: set() if node.disabled else {read.node for read in wiring.reads[name]} & nesting.pulled
        for name, node in nodes.items()
    }
    order = in_order({name: pulls[name] for name in nesting.pulled}, rank.__getitem__)
    # As bits, which keeps this quick when hundreds of nodes each pull in hundreds.
    closure: dict[str, int] = {}
    for index, name in enumerate([*order, *(nodes.keys() - nesting.pulled)]):
        needed = reduce(or_, (closure[each] for each in pulls[name]), 0)
        closure[name] = needed | 1 << index
        if needed and name not in nesting.pulled:
            nodes[name].pulls = [nodes[each] for bit, each in enumerate(order) if needed >> bit & 1]
    return nodes
