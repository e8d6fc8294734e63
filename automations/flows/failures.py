"""What follows when a run has failed for good: its owner is told, and its failure flow starts."""

from automations import values
from automations.access import notifications, rules
from automations.access.backends import User
from automations.errors import Denied, Error
from automations.events.cause import Cause, caused_by
from automations.flows.running import named_in
from automations.links import admin_link
from automations.models import Flow, Run
from automations.runs import clock, history
from automations.runs.enqueue import enqueue
from automations.runs.plans import entrance

ORIGIN = "failure"


def report(run: Run) -> None:
    if run.version.number is None:
        return None  # a test, whose author is watching
    flow = run.flow
    try:
        owner = rules.run_owner(run.owner_id, flow.organization_id)
    except Denied:
        return _tell_new_owner(run)
    text, version = values.decode(run.error), entrance(run.version_id)
    if version.settings.failure_flow and run.origin != ORIGIN:
        try:
            _start_failure_flow(run, owner, version.settings.failure_flow)
        except Error as error:
            text = f"Its failure flow could not start: {error}\n\n{text}"
    return _tell(owner, run, text)


def _start_failure_flow(run: Run, owner: User, name: str) -> None:
    payload = {
        "run_id": str(run.id),
        "flow_id": str(run.flow_id),
        "flow": run.flow.name,
        "node": history.read_position(run.position).node or None,
        "error": values.decode(run.error),
    }
    target = named_in(values.decode(run.version.calls), name, owner, run.flow.organization)
    with caused_by(_cause(run)):
        enqueue(target, payload, ORIGIN, actor_id=run.actor_id, debounce=True)


def _cause(run: Run) -> Cause:
    return Cause(run_id=run.id, root_id=run.root or run.id, depth=run.depth)


def tell_heir(user: User, flow: Flow) -> None:
    """On taking a flow over."""
    if run := rules.runs_to_inherit(user).filter(flow=flow).defer("payload", "output").last():
        _tell_new_owner(run)


def _tell_new_owner(run: Run) -> None:
    if (owner := run.flow.owner) and rules.runs_to_inherit(owner).filter(pk=run.id).exists():
        _tell(owner, run, "Its owner has left. You may continue it as yourself.")


def _tell(user: User, run: Run, text: str) -> None:
    page = admin_link(user, "automations_run_change", run.id)
    title = f'A run of "{run.flow}" failed'
    with caused_by(_cause(run)):  # so that the notification is erased with the run
        notifications.notify([user], run.flow, ORIGIN, clock.now(), title=title, text=text, link=page)
