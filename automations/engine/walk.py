"""The walk. A resumed run takes the same path as a new one, and finds part of it already recorded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from automations import values
from automations.engine.attempt import Attempt, RunFull, Stop, check_room
from automations.engine.host import Host
from automations.engine.journal import Journal
from automations.engine.records import Failed, Level, Outcome, Paused, Step, StepStatus, Succeeded, latest
from automations.graph.nesting import DONE, EACH
from automations.graph.plan import Block, Node, Plan
from automations.graph.registry import Effect
from automations.graph.wiring import ERROR
from automations.references.scope import Scope
from automations.references.secrets import Secrets
from automations.values import Json


@dataclass
class Frame:
    """The top level, or one item of a loop."""

    iteration: tuple[int, ...]
    recorded: dict[str, Step]  # each node's latest step from before this walk
    inbox: dict[str, list[Json]] = field(default_factory=dict)
    result: Json = None  # the output of the node that finished last

    def send(self, node: Node, output: str, item: Json) -> None:
        for target in node.targets.get(output, ()):
            self.inbox.setdefault(target, []).append(item)


class Walk:
    def __init__(self, plan: Plan, scope: Scope, host: Host, journal: Journal) -> None:
        self.plan = plan
        self.scope = scope
        self.host = host
        self.journal = journal
        scope.secrets = Secrets(host.reveal)
        self.frames: list[Frame] = []
        self.history: dict[tuple[int, ...], dict[str, Step]] = {}

    def start(self, payload: str) -> Outcome:
        trigger = self.plan.trigger
        status: StepStatus = "skipped" if trigger.disabled else "succeeded"
        step = self._instant(trigger, (), status, trigger.outputs, trigger.render(self.scope), payload)
        return self._go(step)

    def resume(self, steps: Iterable[Step]) -> Outcome:
        """Go on from the steps that the journal's position names."""
        by_number = {step.number: step for step in steps}
        for name, number in self.journal.position.variables.items():
            self.scope.vars[name] = by_number[number].value["value"]
        live = (by_number[number] for first, last in self.journal.position.spans() for number in range(first, last + 1))
        for step in latest(live).values():
            self.history.setdefault(step.iteration, {})[step.node] = step
        return self._go(by_number[0])

    def _go(self, first: Step) -> Outcome:
        trigger, frame = self.plan.trigger, Frame((), self.history.pop((), {}))
        self.scope.trigger = first.value
        self._settle(trigger, frame, first, [trigger.type.passed_on(first.value, None)])
        frame.result = self.scope.steps[trigger.name]
        try:
            self._block(self.plan.top, frame)
        except Stop as stop:
            return stop.outcome
        except RunFull as error:
            return Failed(str(error), error.code)
        return Succeeded(frame.result, self.journal.position.had_errors)

    def _block(self, block: Block, frame: Frame) -> None:
        self.frames.append(frame)
        for node in block.pulled:
            if (step := frame.recorded.get(node.name)) and step.settled:
                self._settle(node, frame, step, ())
        for node in block.nodes:
            arrived = frame.inbox.pop(node.name, ())
            step = frame.recorded.get(node.name)
            if not (step and step.settled):
                step = self._run(node, arrived) if arrived else self._instant(node, frame.iteration, "skipped", ())
            self._settle(node, frame, step, arrived)
            if step.status != "skipped":
                frame.result = step.value
        self.frames.pop()

    def _run(self, node: Node, arrived: Sequence[Json]) -> Step:
        frame = self.frames[node.depth]
        if node.disabled:
            return self._instant(node, frame.iteration, "skipped", node.pass_through)
        for pulled in node.pulls:
            if pulled.name not in self.scope.steps:
                self._settle(pulled, self.frames[pulled.depth], self._run(pulled, ()), ())

        step = frame.recorded.get(node.name)
        if node.type.is_paged:
            return self._pages(node, frame, step or self._open(node, frame), arrived)
        # A pure node's wait is over when the run wakes. Any other is asked again.
        while not step or step.status != "waiting" or node.type.effect != "pure":
            self._checkpoint(node, node.type.effect)
            step = Attempt(self.host, self.journal, self.scope, node, frame.iteration, step).make(arrived)
            if step.status != "waiting":
                return step
        if node.type.kind == "loop":
            return self._loop(node, frame, step)
        return self._finish(step, step.fired, step.output)

    def _loop(self, node: Node, outer: Frame, step: Step) -> Step:
        scope, depth, items = self.scope, node.depth + 1, step.settings["items"]
        levels = self.journal.position.levels
        resumed_at = levels[depth].index if len(levels) > depth else None
        results = [None] * len(items)
        for index in range(resumed_at or 0, len(items)):
            if index != resumed_at:
                self.journal.position.levels[depth:] = [Level(index)]
                self._checkpoint(node, "pure")
            frame = Frame(iteration := (*outer.iteration, index), self.history.pop(iteration, {}))
            results[index] = self._body(node, frame, items[index], len(items))

        if resumed_at:
            names = [inner.name for inner in node.body.nodes]
            for index, output in dict(self.host.finished_outputs(step.number, names, depth)).items():
                if index < resumed_at:
                    results[index] = values.decode(output)
        output = values.encode({"results": results, "count": len(items)})
        check_room(scope, self.journal.position.size + values.size(output))
        del self.journal.position.levels[depth:]
        return self._finish(step, (DONE,), output)

    def _pages(self, node: Node, outer: Frame, step: Step, arrived: Sequence[Json]) -> Step:
        """Each page is a step of its own, inside the loop. Nothing is kept of the finished ones."""
        levels, depth = self.journal.position.levels, node.depth + 1
        if len(levels) == depth:
            levels.append(Level())
        while True:
            level = self.journal.position.levels[depth]
            frame = Frame(iteration := (*outer.iteration, level.index), self.history.pop(iteration, {}))
            if not ((page := frame.recorded.get(node.name)) and page.settled):
                self._checkpoint(node, node.type.effect)
                page = Attempt(self.host, self.journal, self.scope, node, iteration, page).make(arrived)
            if page.fired != (EACH,):  # it failed and the flow goes on, or it is pinned
                ended = replace(step, status=page.status, fired=page.fired, output=page.output, error=page.error)
                break
            items, seen = page.value["items"], level.seen + len(page.value["items"])
            if items:
                self._body(node, frame, items, len(items))
            if page.value["next"] is None:
                output = values.encode({"pages": level.index + 1, "count": seen})
                ended = replace(step, status="succeeded", fired=(DONE,), output=output)
                break
            self.journal.position.levels[depth:] = [Level(level.index + 1, cursor=page.value["next"], seen=seen)]
        del self.journal.position.levels[depth:]
        return self.journal.replace(step, replace(ended, finished_at=self.scope.now()))

    def _open(self, node: Node, frame: Frame) -> Step:
        now, number = self.scope.now(), self.journal.position.count
        return self.journal.add(Step(number, node.name, frame.iteration, 1, "waiting", now, None, node.outputs))

    def _body(self, node: Node, frame: Frame, item: Json, count: int) -> Json:
        scope = self.scope
        scope.steps[node.name] = {"item": item, "index": frame.iteration[-1], "count": count}
        scope.passed[node.name] = item
        frame.send(node, EACH, item)
        self._block(node.body, frame)
        for inner in (*node.body.nodes, *node.body.pulled):
            scope.steps.pop(inner.name, None)
            scope.passed.pop(inner.name, None)
        return frame.result

    def _checkpoint(self, node: Node, effect: Effect) -> None:
        position = self.journal.position
        position.node = node.name
        check_room(self.scope, position.size)
        # A pause forgets that a worker was lost, so the step that it may have begun comes first.
        if self.host.wants_pause() and not self.journal.may_repeat:
            raise Stop(Paused())
        self.journal.before(effect)

    def _settle(self, node: Node, frame: Frame, step: Step, arrived: Sequence[Json]) -> None:
        """Let later nodes see a step, whether it was made just now or read back."""
        item = arrived[-1] if arrived else None
        output = None if step.status == "skipped" else step.value
        items: dict[str, Json] = {}
        if step.fired == (ERROR,) and ERROR not in node.outputs:
            passed = output
        elif step.status == "succeeded" and callable(node.type.passes):
            items = {name: node.type.passes(name, output, step.settings) for name in step.fired or ()}
            passed = next(iter(items.values()), None)
        elif step.status == "succeeded":
            passed = node.type.passed_on(output, item)
        elif step.status == "failed" and node.on_error == "branch":
            passed = output
        else:
            passed = item if step.fired else None
        self.scope.steps[node.name], self.scope.passed[node.name] = output, passed
        for name in step.fired or ():
            frame.send(node, name, items.get(name, passed))

    def _instant(
        self,
        node: Node,
        iteration: tuple[int, ...],
        status: StepStatus,
        fired: tuple[str, ...],
        input: str = "null",
        output: str = "null",
    ) -> Step:
        """Record a step for which nothing is executed."""
        now = self.scope.now()
        return self.journal.add(
            Step(self.journal.position.count, node.name, iteration, 1, status, now, now, fired, input, output)
        )

    def _finish(self, step: Step, fired: tuple[str, ...] | None, output: str) -> Step:
        finished = replace(step, status="succeeded", finished_at=self.scope.now(), fired=fired, output=output)
        return self.journal.replace(step, finished)
