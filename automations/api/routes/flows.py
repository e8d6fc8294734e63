from typing import Any

from pydantic import BaseModel, Field

from automations import values
from automations.access.backends import User
from automations.api import shapes
from automations.api.routing import InOrganization, KeepingOld, Paging, PagingAcross, Rows, route
from automations.api.shapes import Page
from automations.flows import drafts, editing, finding, publishing, versions, webhooks
from automations.flows.finding import find_flow
from automations.models import Flow
from automations.replay import report
from automations.runs import clock
from automations.values import Json


def _state(user: User, flow: Flow, secret: str | None = None, **more: object) -> Json:
    return {**finding.details(user, flow), "webhook": webhooks.describe(flow, secret), **more}


@route("GET", "flows/", Page[shapes.Flow])
def list_flows(user: User, query: PagingAcross) -> Rows:
    """The flows that you may see."""
    return Rows(finding.list_flows(user, query.named_organization(user)), finding.summaries, by_page=True)


class NewFlow(InOrganization):
    file: Any
    find_free_name: bool = False
    request_key: str = Field(default="", max_length=200, description="A repeat with the same key gets the same flow.")


@route("POST", "flows/", shapes.Flow, status=201)
def create_flow(user: User, body: NewFlow) -> Json:
    """Make a flow with this file as its draft. It is refused if the name is taken."""
    made = editing.create_flow(
        user, body.file, body.organization_of(user), find_free_name=body.find_free_name, request_key=body.request_key
    )
    return finding.summary(made)


class Import(InOrganization):
    file: Any
    publish: bool = False
    revision: int | None = Field(default=None, description="Refuse if the draft has moved on from this one.")


@route("POST", "files/import/", shapes.Saved)
def import_flow(user: User, body: Import) -> Json:
    """Save a file as the draft of the flow with its key or else its name, which is made if need be."""
    organization = body.organization_of(user)
    done = editing.import_flow(user, body.file, organization, publish=body.publish, revision=body.revision)
    return _state(user, done.flow, done.new_secret, issues=done.issues)


@route("GET", "flows/<str:flow>/", shapes.Flow)
def get_flow(user: User, flow: str) -> Json:
    """One flow, by its id or name."""
    return finding.summary(find_flow(user, flow))


@route("GET", "flows/<str:flow>/draft/", shapes.Draft)
def get_draft(user: User, flow: str) -> Json:
    """The draft, and what you may do to the flow."""
    found = find_flow(user, flow)
    return _state(user, found, file=editing.export_flow(found))


class AtRevision(BaseModel):
    revision: int = Field(description="The draft's revision that you have seen.")


class Saving(AtRevision):
    file: Any
    base: dict[str, Any] | None = Field(
        default=None, description="The file at that revision. With it, your changes are merged with later saves."
    )


@route("PUT", "flows/<str:flow>/draft/", shapes.Merged)
def save_draft(user: User, flow: str, body: Saving) -> Json:
    """Save the draft, errors and all. The answer has a `file` if it was merged with another's save."""
    found = find_flow(user, flow)
    if body.base is None:
        return _state(user, found, issues=editing.save_draft(user, found, body.file, body.revision))
    issues, merged_with = editing.save_changes(user, found, body.file, body.revision, body.base)
    answer = _state(user, found, issues=issues)
    if merged_with:
        answer["file"] = editing.export_flow(found)
    if others := sorted(merged_with - {user.get_username()}):
        answer["merged_in"] = {"saved_by": others, "diff": versions.diff_of_merge(found, body.file)}
    return answer


@route("GET", "flows/<str:flow>/drafts/", Page[shapes.EarlierDraft])
def list_drafts(user: User, flow: str, query: Paging) -> Rows:
    """The newest saves, and unsaved work that was set aside, which has no revision."""
    return Rows(drafts.history(user, find_flow(user, flow)), drafts.summary)


class Unsaved(BaseModel):
    file: Any


@route("POST", "flows/<str:flow>/drafts/", shapes.EarlierDraft, status=201)
def set_aside(user: User, flow: str, body: Unsaved) -> Json:
    """Keep a file among the earlier drafts, without changing the draft."""
    return drafts.summary(editing.set_aside(user, find_flow(user, flow), body.file))


@route("GET", "flows/<str:flow>/drafts/<int:draft>/", shapes.EarlierFile)
def get_earlier_draft(user: User, flow: str, draft: int) -> Json:
    """One earlier draft, with its file."""
    earlier = drafts.find_draft(user, find_flow(user, flow), draft)
    return {**drafts.summary(earlier), "file": values.decode(earlier.document)}


@route("GET", "flows/<str:flow>/drafts/<int:draft>/diff/", shapes.Diff)
def diff_earlier_draft(user: User, flow: str, draft: int) -> Json:
    """What restoring an earlier draft would change."""
    found = find_flow(user, flow)
    return {"diff": versions.diff_to_earlier(found, drafts.find_draft(user, found, draft)), "revision": found.revision}


@route("POST", "flows/<str:flow>/drafts/<int:draft>/restore/", shapes.Saved)
def restore_draft(user: User, flow: str, draft: int, body: AtRevision) -> Json:
    """Save an earlier draft as the draft."""
    found = find_flow(user, flow)
    return _state(user, found, issues=editing.restore_draft(user, found, draft, body.revision))


class Between(BaseModel):
    old: int | None = None
    new: int | None = None


@route("GET", "flows/<str:flow>/diff/", shapes.Diff)
def diff(user: User, flow: str, query: Between) -> Json:
    """Compare two versions. By default, the published one and the draft."""
    found = find_flow(user, flow)
    return {"diff": versions.diff(found, query.old, query.new), "revision": found.revision}


class Replaying(BaseModel):
    file: dict[str, Any] | None = None
    last: int = Field(default=100, ge=1, le=report.MOST_RUNS)


@route("POST", "flows/<str:flow>/replay/", shapes.Replay, writes=False)
def replay(user: User, flow: str, body: Replaying) -> Json:
    """What the draft, or a file, would have done differently in past runs."""
    return report.replay(user, find_flow(user, flow), body.file, last=body.last)


@route("POST", "flows/<str:flow>/publish/", shapes.FlowState)
def publish(user: User, flow: str, body: AtRevision) -> Json:
    """Make the draft the version that runs. A new webhook secret is in this answer alone."""
    found = find_flow(user, flow)
    return _state(user, found, publishing.publish(user, found, body.revision))


@route("GET", "flows/<str:flow>/versions/", Page[shapes.Version])
def list_versions(user: User, flow: str, query: Paging) -> Rows:
    """The published versions."""
    return Rows(versions.history(find_flow(user, flow)), versions.summary)


@route("GET", "flows/<str:flow>/versions/<int:number>/", shapes.File)
def get_version(user: User, flow: str, number: int) -> Json:
    """One version's file."""
    return {"file": values.decode(versions.find_version(find_flow(user, flow), number).document)}


@route("POST", "flows/<str:flow>/versions/<int:number>/roll-back/", shapes.FlowState)
def roll_back(user: User, flow: str, number: int) -> Json:
    """Publish an earlier version again."""
    found = find_flow(user, flow)
    return _state(user, found, publishing.roll_back(user, found, number))


@route("POST", "flows/<str:flow>/enable/", shapes.FlowState)
def enable(user: User, flow: str) -> Json:
    """Let the trigger start runs."""
    found = find_flow(user, flow)
    publishing.set_enabled(user, found, True)
    return _state(user, found)


@route("POST", "flows/<str:flow>/disable/", shapes.FlowState)
def disable(user: User, flow: str) -> Json:
    """Stop the trigger. Runs under way go on."""
    found = find_flow(user, flow)
    publishing.set_enabled(user, found, False)
    return _state(user, found)


@route("POST", "flows/<str:flow>/take-over/", shapes.FlowState)
def take_over(user: User, flow: str) -> Json:
    """Become the owner, with whose rights new runs act."""
    found = find_flow(user, flow)
    publishing.take_over(user, found)
    return _state(user, found)


@route("POST", "flows/<str:flow>/archive/", shapes.FlowState)
def archive(user: User, flow: str) -> Json:
    """Put the flow away for good. Its runs stay."""
    found = find_flow(user, flow)
    publishing.archive(user, found)
    return _state(user, found)


@route("POST", "flows/<str:flow>/rotate-secret/", shapes.FlowState)
def rotate_secret(user: User, flow: str, body: KeepingOld) -> Json:
    """Give the flow's webhook a new secret."""
    found = find_flow(user, flow)
    return _state(user, found, webhooks.rotate_secret(user, found, clock.hours_from_now(body.keep_old_hours)))
