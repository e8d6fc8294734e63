"""One attempt at one node: resolve its settings, call it, and turn whatever happens into a step."""

import logging
import traceback
from collections.abc import Sequence
from datetime import timedelta

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from automations import values
from automations.engine.context import Context
from automations.engine.host import Host
from automations.engine.journal import Journal
from automations.engine.records import Failed, Outcome, Retrying, Step, StepStatus, Waiting
from automations.errors import Error, Invalid, TemporaryError
from automations.graph.issues import explain
from automations.graph.plan import Node
from automations.graph.wiring import ERROR
from automations.references.scope import Scope
from automations.references.secrets import Secrets
from automations.values import Json

logger = logging.getLogger(__name__)


class Stop(BaseException):
    """Unwinds the walk, however deep in loops it is."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class RunFull(Error):
    """No error policy applies: a run that went on would only grow."""


def check_room(scope: Scope, size: int) -> None:
    if size > scope.limits.max_run_bytes:
        raise RunFull(str(scope.limits.exceeded("max_run_bytes", "The size of the run's data")))


def _problem(error: ErrorDetails, scope: Scope) -> str:
    # Masked first: the description is cut short, and half a secret could not be recognised.
    return f"{explain(error)[:-1]}, got {values.describe(scope.secrets.mask(error['input']))}."


class Attempt:
    def __init__(
        self, host: Host, journal: Journal, scope: Scope, node: Node, iteration: tuple[int, ...], number: int
    ) -> None:
        self.host = host
        self.journal = journal
        self.scope = scope
        self.node = node
        self.iteration = iteration
        self.number = number
        self.input = "null"
        self.started_at = scope.now()

    def make(self, arrived: Sequence[Json]) -> Step:
        """The recorded step, unless the run must stop here."""
        scope, node = self.scope, self.node
        scope.item = arrived[-1] if arrived else None
        scope.logs = []
        if scope.secrets:
            scope.secrets = Secrets(self.host.reveal)
        context = Context(self.host, scope, node, self.iteration, arrived)
        try:
            if node.type.effect == "database":
                with self.journal.transaction():
                    step = self._call(context)
            else:
                step = self._call(context)
        except Exception as error:
            return self._fail(error)
        if context.wake_at:
            raise Stop(Waiting(context.wake_at))
        return step

    def _call(self, context: Context) -> Step:
        node, scope, position = self.node, self.scope, self.journal.position
        # A database node may check rights of its own, as the record nodes do, and needs a fresh owner for that.
        if node.type.permission or node.type.effect == "database":
            self.host.authorize(node.type.permission)
        resolved = node.render(scope)
        check_room(scope, position.size + len(resolved))
        self.input = resolved
        try:
            # From text, so that the node gets copies and cannot change an earlier step's output.
            settings = node.type.settings.__pydantic_validator__.validate_json(resolved)
        except ValidationError as error:
            raise Invalid(" ".join(_problem(each, scope) for each in error.errors())) from None
        result = node.type.execute(context, settings)
        output, value = values.admit(result, scope.limits, "max_output_bytes", "the step's output")
        if scope.secrets:
            output = values.encode(value := scope.secrets.mask(value))

        waits = context.wake_at or node.type.kind == "loop"
        fired = node.outputs if context.fired is None else context.fired
        step = self._step("waiting" if waits else "succeeded", fired, output)
        step.value = value
        check_room(scope, position.size + step.size)
        if node.type.kind == "variable":
            name = value["name"]
            count = len(scope.vars) + (name not in scope.vars)
            scope.limits.check("max_variables", count, "The number of variables")
            scope.vars[name], position.variables[name] = value["value"], step.number
        return self.journal.add(step, node.type.effect)

    def _fail(self, error: Exception) -> Step:
        node = self.node
        message = self._message(error)
        outcome: Outcome
        if not isinstance(error, Error) and self.number < node.retry.attempts:
            delay = node.retry.delay(self.number, error.retry_after if isinstance(error, TemporaryError) else 0)
            outcome = Retrying(self.scope.now() + timedelta(seconds=delay))
        elif node.on_error == "stop" or isinstance(error, RunFull):
            outcome = Failed(f"{node.name}: {message}")
        else:
            self.journal.position.had_errors = True
            fired = {"continue": node.pass_through, "skip": (), "branch": (ERROR,)}[node.on_error]
            step = self._step("failed", fired, values.encode({"error": message}), message)
            return self.journal.add(step, node.type.effect)
        self.journal.add(self._step("failed", None, "null", message))
        raise Stop(outcome)

    def _message(self, error: Exception) -> str:
        scope, message = self.scope, str(error)
        if not isinstance(error, Error | TemporaryError):
            message = f"{type(error).__name__}: {message}"
            trace = scope.secrets.mask_text("".join(traceback.format_exception(error)))
            logger.warning("Node %r of run %s raised:\n%s", self.node.name, scope.execution["id"], trace)
        if len(message) > scope.limits.max_output_bytes:
            return str(scope.limits.exceeded("max_output_bytes", "The size of the step's error"))
        return values.storable(scope.secrets.mask_text(message))

    def _step(self, status: StepStatus, fired: tuple[str, ...] | None, output: str, error: Json = None) -> Step:
        if secrets := self.scope.secrets:
            self.input = values.encode(secrets.mask(values.decode(self.input)))
            self.scope.logs = secrets.mask(self.scope.logs)
        return Step(
            self.journal.position.count,
            self.node.name,
            self.iteration,
            self.number,
            status,
            self.started_at,
            None if status == "waiting" else self.scope.now(),
            fired,
            self.input,
            output,
            values.encode(self.scope.logs) if self.scope.logs else "[]",
            "null" if error is None else values.encode(error),
        )
