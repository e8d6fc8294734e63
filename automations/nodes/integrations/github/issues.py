"""Issues, and the comments and labels that pull requests have too."""

import math
from typing import Annotated, Literal
from urllib.parse import quote

from pydantic import BaseModel, Field, RootModel

import automations
from automations import Context, PermanentError
from automations.errors import FailedAfterEffect
from automations.graph.fields import Text
from automations.nodes.integrations.base import field, given
from automations.nodes.integrations.github.api import GitHub, Item, Labels, Listing, Numbered, Writing
from automations.nodes.integrations.text import Filled, matching
from automations.values import Json


class Issue(Item):
    state_reason: str | None = None
    comments: int = 0


class NewIssue(Writing):
    title: Filled
    body: Text = ""
    labels: list[Filled] = []
    assignees: list[Filled] = []


@automations.node("github.create_issue")
def create_issue(ctx: Context, settings: NewIssue) -> Issue:
    """Open an issue on GitHub."""
    github = GitHub(ctx, settings)
    fields = given(
        title=github.title(settings.title),
        body=github.body(settings.body, settings),
        labels=settings.labels or None,
        assignees=settings.assignees or None,
    )
    issue = github.read(Issue, github.call("POST", f"{github.repo}/issues", fields))
    if dropped := _dropped(fields, issue, replacing=False):
        raise FailedAfterEffect(f"GitHub opened {issue.url}, but {dropped}")  # another attempt would open a second
    return issue


def _dropped(asked: dict[str, Json], issue: Issue, *, replacing: bool) -> str:
    """GitHub reports success for labels and assignees that it has ignored."""
    faults = []
    for kind, names in (("labels", issue.labels), ("assignees", issue.assignees)):
        wanted, has = ({name.strip().casefold(): name for name in each} for each in (asked.get(kind, []), names))
        if missing := [name for key, name in wanted.items() if key not in has]:
            faults.append(f"did not set the {kind} {', '.join(missing)}")
        elif replacing and kind in asked and (left := [name for key, name in has.items() if key not in wanted]):
            faults.append(f"did not remove the {kind} {', '.join(left)}")
    remedy = "The token's user needs push access to the repository, and an assignee needs access too."
    return f"{' and '.join(faults)}. {remedy}" if faults else ""


class Changes(Writing, Numbered):
    title: Filled | None = None
    body: Text | None = None
    state: Literal["open", "closed"] | None = None
    state_reason: Literal["completed", "not_planned", "duplicate", "reopened"] | None = None
    labels: list[Filled] | None = Field(default=None, description="These replace all that it has.")
    assignees: list[Filled] | None = Field(default=None, description="These replace all that it has.")


@automations.node("github.update_issue")
def update_issue(ctx: Context, settings: Changes) -> Issue:
    """Change, close or reopen an issue. What is left out or null stays as it is."""
    github = GitHub(ctx, settings)
    fields = given(
        title=github.title(settings.title),
        body=github.body(settings.body, settings),
        **settings.model_dump(include={"state", "state_reason", "labels", "assignees"}),
    )
    if not fields:
        raise PermanentError("There is nothing to change. Give a title, body, state, labels or assignees.")
    issue = github.read(Issue, github.call("PATCH", f"{github.repo}/issues/{settings.number}", fields))
    if dropped := _dropped(fields, issue, replacing=True):
        raise PermanentError(f"GitHub updated {issue.url}, but {dropped}")
    return issue


@automations.node("github.get_issue")
def get_issue(ctx: Context, settings: Numbered) -> Issue:
    """Read an issue."""
    github = GitHub(ctx, settings)
    return github.read(Issue, github.call("GET", f"{github.repo}/issues/{settings.number}"))


class IssueFilter(Listing):
    labels: list[Filled] = Field(default=[], description="Only issues that have all of these.")
    assignee: Text = ""
    since: Text = Field(default="", description="Only issues changed since this ISO 8601 time.")


class Issues(BaseModel):
    issues: list[Issue]
    more: bool


@automations.node("github.list_issues")
def list_issues(ctx: Context, settings: IssueFilter) -> Issues:
    """List a repository's issues, newest first, without its pull requests."""
    filters = {"labels": ",".join(settings.labels), "assignee": settings.assignee, "since": settings.since}
    issues, more = GitHub(ctx, settings).collect(Issue, "/issues", settings, filters)
    return Issues(issues=issues, more=more)


class NewComment(Writing, Numbered):
    body: Filled


class Comment(BaseModel):
    id: int
    url: str = Field(validation_alias="html_url")


@automations.node("github.comment")
def comment(ctx: Context, settings: NewComment) -> Comment:
    """Comment on an issue or a pull request."""
    github = GitHub(ctx, settings)
    fields = {"body": github.body(settings.body, settings)}
    return github.read(Comment, github.call("POST", f"{github.repo}/issues/{settings.number}/comments", fields))


class NewLabels(Numbered):
    labels: list[Filled] = Field(min_length=1)


class Labelled(BaseModel):
    labels: list[str]


@automations.node("github.add_labels")
def add_labels(ctx: Context, settings: NewLabels) -> Labelled:
    """Add labels to an issue or a pull request, which keeps those that it has."""
    github = GitHub(ctx, settings)
    path = f"{github.repo}/issues/{settings.number}/labels"
    response = github.call("POST", path, {"labels": settings.labels}, safe_for=math.inf)  # a label is there only once
    return Labelled(labels=github.read(RootModel[Labels], response).root)


class OneLabel(Numbered):
    # In a path, "." would stand for all of the labels.
    label: Annotated[Filled, matching(r"(?!\.\.?$).+", 'a name other than "." and ".."')]


class Removal(BaseModel):
    removed: bool = Field(description="False if it did not have the label.")


@automations.node("github.remove_label")
def remove_label(ctx: Context, settings: OneLabel) -> Removal:
    """Take a label off an issue or a pull request, if it has it."""
    github = GitHub(ctx, settings)
    path = f"{github.repo}/issues/{settings.number}/labels/{quote(settings.label, safe='')}"
    response = github.send("DELETE", github.base + path)
    # No failure, or the retry of a call whose answer was lost would be one.
    if response.status == 404 and field(response, "message") == "Label does not exist":
        return Removal(removed=False)
    github.check(response)
    return Removal(removed=True)
