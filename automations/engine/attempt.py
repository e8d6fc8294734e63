"""One attempt at one node: resolve its settings, call it, and turn whatever happens into a step."""

import logging
import traceback
from collections.abc import Sequence
from datetime import timedelta
from typing import cast

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from automations import values
from automations.engine import calls
from automations.engine.calls import Call, Done, place_of
from automations.engine.context import Context
from automations.engine.host import Host
from automations.engine.journal import Journal
from automations.engine.records import Failed, Outcome, Retrying, Step, StepStatus
from automations.errors import (
    Error,
    FailedAfterEffect,
    Invalid,
    OutcomeUnknown,
    OwnerGone,
    PermanentError,
    TemporaryError,
    TooLarge,
    explained,
)
from automations.graph.file import YEAR_SECONDS
from automations.graph.issues import explain
from automations.graph.nesting import EACH
from automations.graph.plan import Node
from automations.graph.wiring import ERROR
from automations.references.scope import Scope
from automations.references.secrets import MASK, Secrets
from automations.values import Json

logger = logging.getLogger(__name__)


class Stop(BaseException):
    """Unwinds the walk, however deep in loops it is."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class RunFull(TooLarge):
    """No error policy applies: a run that went on would only grow."""


def check_room(scope: Scope, size: int) -> None:
    if size > scope.limits.max_run_bytes:
        raise RunFull(str(scope.limits.exceeded("max_run_bytes", "The size of the run's data")))


def _problem(error: ErrorDetails, scope: Scope) -> str:
    # Masked first: the description is cut short, and half a secret could not be recognised.
    return f"{explain(error)[:-1]}, got {values.describe(scope.secrets.mask(error['input']))}."


class Attempt:
    def __init__(
        self, host: Host, journal: Journal, scope: Scope, node: Node, iteration: tuple[int, ...], last: Step | None
    ) -> None:
        """`last` is the node's latest step for this item. If that still waits, this is the same attempt going on."""
        self.host = host
        self.journal = journal
        self.scope = scope
        self.node = node
        self.iteration = iteration
        self.last = last
        self.called = self.returned = False  # whether the node's function was called, and whether it has returned
        self.waited = last if last and last.status == "waiting" else None
        self.number = last.attempt + (not self.waited) if last else 1
        self.input = self.waited.input if self.waited else "null"
        self.started_at = scope.began = self.waited.started_at if self.waited else scope.now()

    def make(self, arrived: Sequence[Json]) -> Step:
        """The recorded step, unless the run must stop here."""
        scope, node = self.scope, self.node
        scope.item = arrived[-1] if arrived else None
        scope.logs = values.decode(self.waited.logs) if self.waited else []
        if scope.secrets:
            scope.secrets = Secrets(self.host.reveal)
        context = Context(self.host, scope, node, self.iteration, arrived)
        if node.type.steady_now and self.last:
            context.attempt_began, scope.began = self.started_at, self.last.first_started_at
        if node.type.is_paged:
            level = self.journal.position.levels[-1]
            context.page = level.index, level.cursor
        if stages := self.journal.position.stages:
            context.stage = stages.get(self._stage_key)
        try:
            if context.effect == "database":
                with self.host.watching(node), self.journal.transaction():
                    step = self._call(context)
                    self.journal.commit(context.waiting)
            else:
                with self.host.watching(node):
                    step = self._call(context)
        except Exception as error:
            return self._fail(error, context)
        if context.waiting:
            raise Stop(context.waiting)
        return step

    @property
    def _place(self) -> str:
        return place_of(self.node.name, self.iteration)

    @property
    def _stage_key(self) -> str:
        # With the type, as a run may be retried on a version in which the name belongs to another.
        return values.encode([self.node.name, self.iteration, self.node.type.name])

    def _call(self, context: Context) -> Step:
        node = self.node
        if stand_in := self.host.stand_in(node, self.iteration, self._recorded_input):
            return self._succeed(stand_in.output, stand_in.fired, waits=False)
        call = self._earlier_call(context) if node.type.effect == "external" else None
        if call and call.done:
            return self._take_as_done(call.done)
        context.resumed = bool(self.waited)
        context.retried = self.journal.position.retried
        if context.effect == "database" and (self.waited or self.number > 1):  # what it began may answer at any time
            self.host.hold()
        if node.type.permission or context.effect != "pure":  # an owner who is removed stops the very next effect
            self.host.authorize(node.type.permission)
        settings = self._settings()
        if call:
            self._before_call(call, context)
        self.called = True
        result = node.type.execute(context, settings)
        self.returned = True
        if call:
            call.in_flight = False
        if context.next_stage:
            step = self._succeed(result, node.outputs, waits=True)
            self.journal.position.stages[self._stage_key] = context.next_stage
            return step
        if self.waited and context.waiting:
            return self.waited
        fired = node.outputs if context.fired is None else context.fired
        if node.type.is_paged:
            return self._succeed(result, (EACH,), waits=False)
        return self._succeed(result, fired, waits=bool(context.waiting) or node.type.kind == "loop")

    def _earlier_call(self, context: Context) -> Call | None:
        """What is known of this step's earlier attempts, a lost worker's included. Usually there are none."""
        journal, node = self.journal, self.node
        was_lost = journal.may_repeat and context.effect == "external"
        if not (self.number > 1 or was_lost or node.once or journal.position.calls):
            return None
        # Attempts that left no record are those of an earlier release, and nothing says that they were refused.
        call = journal.position.calls.setdefault(self._place, Call(unanswered=self.number > 1))
        context.key_changes = call.key
        if call.in_flight:
            call.unanswered = call.changes = True
        elif was_lost and not node.once:  # a `once` node that had been called would be marked as in flight
            call.unanswered = True
        if (was_lost or call.in_flight) and not (node.once or call.done):
            context.log(calls.REPEATED)
        return call

    def _before_call(self, call: Call, context: Context) -> None:
        if context.effect != "external":
            return
        if call.in_flight and self.node.once:  # after the settings, so that the record shows what may have been sent
            raise FailedAfterEffect(calls.NOT_REPEATED)
        has_new_key = False
        if 0 < call.by_hand_from <= self.journal.position.attempt:
            call.by_hand_from, call.safe_until = 0, None
            # A step in stages has derived the ids of runs from its key.
            has_new_key = not context.stage and call.renew_key(self._masked(self.input))
        if call.safe_until and self.started_at > call.safe_until:
            raise FailedAfterEffect(calls.TOO_LATE)
        context.key_changes, call.in_flight = call.key, self.node.once
        if has_new_key or call.in_flight:  # whoever goes on after a crash has to know
            self.journal.commit()

    def _take_as_done(self, done: Done) -> Step:
        if self.last:  # with its start, which is the `now` that a replay resolves the input with
            self.input, self.started_at = self.last.input, self.last.started_at
        self.scope.log(f"Marked as done by {done.by}. The call was not made again.")
        return self._succeed(values.decode(done.output), done.fired, waits=False)

    def _settings(self) -> BaseModel:
        if not self.waited:
            resolved = self.node.render(self.scope)
            check_room(self.scope, self.journal.position.size + len(resolved))
            self.input = resolved
            return self._validated(resolved)
        if "settings" not in self.waited.memo:
            # The recorded input is masked, and a later stage needs it as the first had it.
            is_garbled = self._stage_key in self.journal.position.stages and MASK in self.input
            self.waited.memo["settings"] = self._validated(self.node.render(self.scope) if is_garbled else self.input)
        return cast(BaseModel, self.waited.memo["settings"])

    def _validated(self, text: str) -> BaseModel:
        try:
            # From text, so that the node gets copies and cannot change an earlier step's output.
            return cast(BaseModel, self.node.type.settings.__pydantic_validator__.validate_json(text))
        except ValidationError as error:
            raise Invalid(" ".join(_problem(each, self.scope) for each in error.errors())) from None

    def _recorded_input(self) -> str:
        self._settings()
        return self._masked(self.input)

    def _masked(self, text: str) -> str:
        return values.encode(self.scope.secrets.mask(values.decode(text))) if self.scope.secrets else text

    def _succeed(self, result: object, fired: tuple[str, ...], *, waits: bool) -> Step:
        scope, position = self.scope, self.journal.position
        output, value = values.admit(result, scope.limits, "max_output_bytes", "the step's output")
        if scope.secrets:
            output = values.encode(value := scope.secrets.mask(value))
        step = self._step("waiting" if waits else "succeeded", fired, output)
        step.value = value
        check_room(scope, position.size + step.size - (self.waited.size if self.waited else 0))
        if self.node.type.kind == "variable":
            name = value["name"]
            count = len(scope.vars) + (name not in scope.vars)
            scope.limits.check("max_variables", count, "The number of variables")
            scope.vars[name], position.variables[name] = value["value"], step.number
        return self._record(step)

    def _record(self, step: Step) -> Step:
        effect = self.node.type.effect
        if self.journal.position.stages and step.settled:
            self.journal.position.stages.pop(self._stage_key, None)
        if self.journal.position.calls and step.settled:
            self.journal.position.calls.pop(self._place, None)
        return self.journal.replace(self.waited, step, effect) if self.waited else self.journal.add(step, effect)

    def _fail(self, error: Exception, context: Context) -> Step:
        node, position, place = self.node, self.journal.position, self._place
        message, ends_run = self._message(error), isinstance(error, RunFull | OwnerGone)
        is_call = context.effect == "external"
        if is_call and context.changes:
            error = calls.judged(error, message, returned=self.returned)
        call = position.calls.setdefault(place, Call()) if is_call else Call()
        call.note_failure(error, self._masked(self.input), changes=context.changes)
        call.keeps_key |= self.returned
        call.in_flight &= not self.called  # else the next attempt still has to see that a worker died
        # A run that is retried by hand gets another round of attempts.
        failures = (self.number - position.spent.get(place, 0)) % node.retry.attempts
        if failures and call.may_repeat(error, own_retry=node.has_own_retry):
            if isinstance(error, OutcomeUnknown) and not (node.has_own_retry or call.safe_until):
                call.safe_until = self.started_at + timedelta(seconds=min(error.safe_for, YEAR_SECONDS))
            position.attempt += 1  # the backoff uses up the run's next attempt
            call.by_hand_from = position.attempt + 1
            delay = node.retry.delay(failures, error.retry_after if isinstance(error, TemporaryError) else 0)
            self._record(self._step("failed", None, "null", message))
            raise Stop(Retrying(self.scope.now() + timedelta(seconds=delay)))

        code, item = error.code if isinstance(error, Error) else PermanentError.code, {"error": message}
        if call.is_unknown:
            code, message = OutcomeUnknown.code, calls.with_warning(message)
            item, call.in_flight = {"error": message, "code": code}, False
        if node.on_error == "stop" or ends_run:
            position.spent[place], call.by_hand_from = self.number, position.attempt + 1
            self._record(self._step("failed", None, values.encode(item if call.is_unknown else None), message))
            raise Stop(Failed(f"{node.name}: {message}", code))
        position.had_errors = True
        fired = {"continue": node.pass_through, "skip": (), "branch": (ERROR,)}[node.on_error]
        return self._record(self._step("failed", fired, values.encode(item), message))

    def _message(self, error: Exception) -> str:
        scope, message = self.scope, explained(error)
        if not isinstance(error, Error | TemporaryError):
            trace = scope.secrets.mask_text("".join(traceback.format_exception(error)))
            logger.warning("Node %r of run %s raised:\n%s", self.node.name, scope.execution["id"], trace)
        if len(message) > scope.limits.max_output_bytes:
            return str(scope.limits.exceeded("max_output_bytes", "The size of the step's error"))
        return values.storable(scope.secrets.mask_text(message))

    def _step(self, status: StepStatus, fired: tuple[str, ...] | None, output: str, error: Json = None) -> Step:
        return Step(
            self.waited.number if self.waited else self.journal.position.count,
            self.node.name,
            self.iteration,
            self.number,
            status,
            self.started_at,
            None if status == "waiting" else self.scope.now(),
            fired,
            self._masked(self.input),
            output,
            self._masked(values.encode(self.scope.logs)) if self.scope.logs else "[]",
            "null" if error is None else values.encode(error),
        )
