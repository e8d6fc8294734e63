"""Flows as a model's tools. Each call is an ordinary child run."""

from collections.abc import Sequence
from uuid import UUID, uuid5

from automations import Context, PermanentError, values
from automations.conf import config
from automations.errors import Denied, FailedAfterEffect
from automations.flows.running import called_from
from automations.nodes.ai.conversation import Tool, ToolCall, Turn
from automations.nodes.ai.schemas import mismatch
from automations.runs.calls import Children
from automations.runs.plans import Target


def target(ctx: Context, flow: str) -> Target:
    found = called_from(ctx, flow)
    # A flow runs as its own owner, and nobody's model may steer another person's rights.
    if found.owner_id != ctx.owner.pk:
        raise Denied(f'"{flow}" has another owner than this run, so it cannot be a tool.')
    return found


def admit(call: ToolCall, tools: Sequence[Tool]) -> None:
    """Give the call its flow, or else an error from which the model can learn."""
    if not (tool := next((each for each in tools if each.name == call.tool), None)):
        call.error = f"There is no such tool, only {', '.join(each.name for each in tools)}."
    elif problem := mismatch(tool.input_schema, call.input):
        call.error = f"The input does not fit the tool's schema: {problem}."
    else:
        call.flow = tool.flow


class ToolRuns:
    """Those of a conversation's last turn."""

    def __init__(self, ctx: Context, turns: Sequence[Turn]) -> None:
        self._ctx = ctx
        self._calls = [call for call in turns[-1].calls if call.flow]
        self._children = Children(UUID(ctx.run_id), uuid5(UUID(ctx.idempotency_key), f"turn {len(turns)}"))

    @property
    def have_started(self) -> bool:
        return all(call.run_id for call in self._calls)

    def start(self) -> None:
        actor_id = self._ctx.scope.execution["actor"]
        for index, call in enumerate(self._calls):
            call.run_id = self._children.start(index, target(self._ctx, str(call.flow)), call.input, actor_id)

    def gather(self) -> bool:
        """Fill in the calls' results, if all the runs have ended."""
        self._children.retry_orphaned()
        if self._ctx.retried:
            self._children.retry_unknown()
        if self._children.under_way():
            return False
        # The model is not told of this failure, as it would call the tool again.
        if unknown := self._children.first_unknown():
            tool = self._calls[unknown.call_index or 0].tool
            raise FailedAfterEffect(f'{values.decode(unknown.error)} (in the tool "{tool}", run {unknown.id})')
        calls, size = list(self._calls), 0
        for run_id, status, output, error in self._children.results():
            if status in ("pending", "running", "waiting"):  # someone has just retried it
                return False
            size += values.size(output) + values.size(error)
            config().check("max_output_bytes", size, "The size of the tools' outputs")
            call = calls.pop(0)  # by position, as a run that was started over has another id
            call.run_id, call.output, call.error = run_id, values.decode(output), values.decode(error)
        if calls:
            raise PermanentError("Some of the tools' runs have been pruned. Start the run over.")
        return True
