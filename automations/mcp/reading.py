"""The tools that change nothing. A docstring is what the agent reads of its tool."""

from collections.abc import Callable
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import Field

from automations.access import members, rules
from automations.access.backends import User, backend
from automations.approvals import reading as approvals
from automations.conf import config
from automations.errors import Invalid
from automations.flows import editing, finding, versions, webhooks
from automations.flows.selection import Selection
from automations.graph import catalog, compiler
from automations.graph.issues import parse
from automations.mcp.compact import cut, filled
from automations.replay import report
from automations.runs import reading as runs
from automations.values import Json, decode

FlowName = Annotated[str, Field(description="A flow's name or id.")]
Organization = Annotated[str | int | None, Field(description="An id from list_organizations.")]
File = dict[str, Any]
Limit = Annotated[int, Field(ge=1, le=200)]
Offset = Annotated[int, Field(ge=0, le=10**9)]
SHORT, MEDIUM, LONG = 300, 2_000, 20_000


def list_node_types(user: User, search: str = "") -> Json:
    """The node types, with one line on each."""
    words = search.lower().split()
    lines = {each["name"]: each["description"] for each in catalog.node_types()}
    return {name: text for name, text in lines.items() if all(word in f"{name} {text}".lower() for word in words)}


def describe_node_type(user: User, name: str) -> Json:
    """A node type's settings, its outputs, and the fields of its result (steps.<name>)."""
    described = catalog.describe(name)
    result = {field["name"]: field["type"] for field in catalog.fields(described["result"] or {})}
    settings = [filled(each) for each in catalog.fields(described["settings"])]
    return filled(described | {"settings": settings, "result": result}, "title", "kind")


def list_organizations(user: User) -> Json:
    """Yours. Each flow belongs to one, and its name is unique only there."""
    return [members.describe_organization(each) for each in backend().organizations(user)]


def list_flows(
    user: User, search: str = "", organization: Organization = None, limit: Limit = 50, offset: Offset = 0
) -> Json:
    """Flows by name. One without a version is not published, and one with problems cannot work."""
    flows = finding.list_flows(user, rules.named_organization(user, organization))
    flows = flows.filter(name__icontains=search.replace("\0", "")).order_by("name", "id")
    return [filled(each, "owner") for each in finding.summaries(list(flows[offset : offset + limit]))]


def get_flow(user: User, flow: FlowName, version: int | None = None) -> Json:
    """A flow's draft and its revision, or one published version."""
    found = finding.find_flow(user, flow)
    file = editing.export_flow(found) if version is None else decode(versions.find_version(found, version).document)
    webhook = filled(webhooks.describe(found) or {})
    return filled({**finding.details(user, found), "webhook": webhook, "file": file}, "owner")


def validate_flow(user: User, file: File | None = None, flow: FlowName | None = None) -> Json:
    """Every issue in a file, or in a flow's draft. Saves nothing."""
    if (file is None) == (flow is None):
        raise Invalid("Give either file or flow.")
    document = file if flow is None else editing.export_flow(finding.find_flow(user, flow))
    return compiler.validate(document, config()).report()


def replay_flow(
    user: User, flow: FlowName, file: File | None = None, last: Annotated[int, Field(ge=1, le=1_000)] = 100
) -> Json:
    """What the draft, or a file, would have done differently in past runs. Has no effect. Lists five of those runs."""
    result = report.replay(user, finding.find_flow(user, flow), file, last=last)
    shown = [
        {"run": run["run"], "differences": [cut(filled(each, "text"), 1_000) for each in run["differences"][:10]]}
        for run in result["runs"][:5]
    ]
    return result | {"runs": shown}


def list_runs(
    user: User,
    flow: FlowName | None = None,
    status: str | None = None,
    since: str | None = None,
    limit: Limit = 20,
    offset: Offset = 0,
) -> Json:
    """Runs, newest first. `since` is an ISO time."""
    rows = runs.list_runs(user, parse(Selection, {"flow": flow, "status": status, "since": since}).of(user))
    page = rows[offset : offset + limit]
    return [filled(runs.summary(row), "flow", "attempt", "started_at", "finished_at") for row in page]


def get_run(user: User, run: str, node: str | None = None, offset: Offset | None = None) -> Json:
    """How a run went, with its last 30 steps, or 30 from `offset`. Name a node for three of its steps in full."""
    record = runs.record(user, run, most_steps=0)
    limit = 30 if node is None else 3
    if offset is None:
        count = runs.step_page(user, run, node=node, status=None, offset=0, limit=0, data=False)["count"]
        offset = max(count - limit, 0)
    page = runs.step_page(user, run, node=node, status=None, offset=offset, limit=limit, data=True)
    steps = [_step(step, in_full=node is not None) for step in page["results"]]
    data = {name: cut(record[name], MEDIUM) for name in ("output", "trigger", "error")}
    paging = {"step_count": page["count"], "offset": offset or None, "steps": steps}
    return filled(record | data | paging, "flow", "started_at")


def _step(step: Json, *, in_full: bool) -> Json:
    data = {name: cut(step[name], LONG if in_full else SHORT) for name in ("input", "output", "logs", "error")}
    left_out = ["started_at", "finished_at"]
    if not in_full:
        left_out.append("input")
    if step["attempt"] == 1:
        left_out.append("attempt")
    if step["fired"] == ["out"]:
        left_out.append("fired")
    return filled(step | data, *left_out)


def list_approvals(
    user: User,
    status: Literal["pending", "approved", "rejected", "withdrawn", "all"] = "pending",
    flow: FlowName | None = None,
    run: UUID | None = None,
    limit: Limit = 20,
    offset: Offset = 0,
) -> Json:
    """Items that flows ask people to decide on, newest first."""
    found = approvals.list_approvals(user, status=status, flow=flow, run=run)
    rows = map(approvals.summary, found[offset : offset + limit])
    return [filled(row | {"item": cut(row["item"], LONG if run else MEDIUM)}, "flow", "index", "node") for row in rows]


TOOLS: list[Callable[..., Json]] = [
    list_node_types,
    describe_node_type,
    list_organizations,
    list_flows,
    get_flow,
    validate_flow,
    replay_flow,
    list_runs,
    get_run,
    list_approvals,
]
