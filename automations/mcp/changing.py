"""The tools that --allow-mutations adds."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import Field

from automations.access import rules
from automations.access.backends import User
from automations.approvals import deciding
from automations.approvals.deciding import Decision
from automations.errors import Invalid
from automations.flows import editing, finding, publishing, running, webhooks
from automations.mcp.compact import filled
from automations.mcp.reading import File, FlowName, Organization, get_run
from automations.runs import control, polling, reading, unknown
from automations.values import Json


def save_flow(
    user: User,
    file: File,
    revision: Annotated[int, Field(description="The draft's, from get_flow. 0 for a new flow.")] = 0,
    flow: Annotated[str | None, Field(description="To edit or rename a flow: its id.")] = None,
    organization: Organization = None,
) -> Json:
    """Save a file as the draft of `flow`, or else of the flow with its name. Nothing runs it until publish_flow."""
    if flow is None:
        within = rules.choose_organization(user, organization)
        saved = editing.import_flow(user, file, within, revision=revision)
        found, issues = saved.flow, saved.issues
    else:
        found = finding.find_flow(user, flow, rules.named_organization(user, organization))
        issues = editing.save_draft(user, found, file, revision)
    return filled(finding.summary(found) | issues.report(), "owner")


def publish_flow(user: User, flow: FlowName, revision: int) -> Json:
    """Make the draft at this revision the version that runs, as you. A new webhook secret is shown only now."""
    found = finding.find_flow(user, flow)
    secret = publishing.publish(user, found, revision)
    return filled(finding.summary(found) | {"webhook": filled(webhooks.describe(found, secret) or {})}, "owner")


def run_flow(
    user: User,
    flow: FlowName,
    input: Annotated[Any, Field(description='The trigger\'s payload. For trigger.http it is {"body": …}.')] = None,
    draft: bool = False,
    pins: Annotated[
        File | None, Field(description='With draft: {"node": {"output": …}} for nodes not to call.')
    ] = None,
    wait_seconds: Annotated[float, Field(ge=0, le=polling.MOST_SECONDS)] = 10,
) -> Json:
    """Start a run of the published version, or a test of the draft. Its nodes act for real either way."""
    if draft:
        run_id = running.start_draft(finding.find_flow(user, flow), input, user=user, pins=pins)
    elif pins:
        raise Invalid("pins need draft.")
    else:
        run_id = running.start(flow, input, user=user, refuse_if_full=True)
    polling.comes_to_rest(run_id, wait_seconds)
    return get_run(user, str(run_id)) if rules.runs(user).filter(pk=run_id).exists() else _brief(run_id)


def cancel_run(user: User, run: str) -> Json:
    """Stop a run that is pending, waiting or running."""
    return _brief(control.cancel(user, run))


def retry_run(user: User, run: str, mode: Literal["continue", "newest", "restart"] = "continue") -> Json:
    """Go on at the failed node, in its own version or the newest. Or restart as a new run, repeating effects.

    After outcome-unknown this sends a call that may have gone through, so ask the user first.
    """
    return _brief(control.retry(user, run, control.Retry(mode=mode)))


def mark_step_done(user: User, run: str, output: Any = None, fire: list[str] | None = None) -> Json:
    """After outcome-unknown, if the user says that the call went through: go on without it, with this output."""
    return _brief(unknown.mark_done(user, run, unknown.MarkDone(output=output, fire=fire)))


def approve(user: User, approval: str, edits: File | None = None, comment: str = "") -> Json:
    """Approve an item in the user's name. `edits` may change its editable fields."""
    deciding.decide(user, approval, "approved", Decision(edits=edits or {}, comment=comment))
    return {"status": "approved"}


def reject(user: User, approval: str, comment: str = "") -> Json:
    """Reject an item in the user's name."""
    deciding.decide(user, approval, "rejected", Decision(comment=comment))
    return {"status": "rejected"}


def _brief(run_id: Any) -> Json:
    return {"id": run_id, "status": reading.brief(run_id)["status"]}


TOOLS: list[Callable[..., Json]] = [
    save_flow,
    publish_flow,
    run_flow,
    cancel_run,
    retry_run,
    mark_step_done,
    approve,
    reject,
]
