"""Pull requests."""

from typing import Literal

from pydantic import AliasPath, BaseModel, Field

import automations
from automations import Context
from automations.graph.fields import Text
from automations.nodes.integrations.base import given
from automations.nodes.integrations.github.api import GitHub, Item, Listing, Numbered, Writing
from automations.nodes.integrations.text import Filled


class PullRequest(Item):
    head: str = Field(validation_alias=AliasPath("head", "ref"))
    sha: str = Field(validation_alias=AliasPath("head", "sha"))
    base: str = Field(validation_alias=AliasPath("base", "ref"))
    draft: bool = False
    merged_at: str | None = None


class NewPullRequest(Writing):
    title: Filled
    head: Filled = Field(description="The branch with the changes. From a fork, owner:branch.")
    base: Filled = Field(description="The branch to merge into.")
    body: Text = ""
    draft: bool = False


@automations.node("github.create_pull_request")
def create_pull_request(ctx: Context, settings: NewPullRequest) -> PullRequest:
    """Open a pull request on GitHub."""
    github = GitHub(ctx, settings)
    fields = settings.model_dump(include={"head", "base", "draft"})
    fields |= {"title": github.title(settings.title), "body": github.body(settings.body, settings)}
    return github.read(PullRequest, github.call("POST", f"{github.repo}/pulls", fields))


class PullRequestFilter(Listing):
    head: Text = Field(default="", description="As owner:branch.")
    base: Text = ""


class PullRequests(BaseModel):
    pull_requests: list[PullRequest]
    more: bool


@automations.node("github.list_pull_requests")
def list_pull_requests(ctx: Context, settings: PullRequestFilter) -> PullRequests:
    """List a repository's pull requests, newest first."""
    filters = {"head": settings.head, "base": settings.base}
    found, more = GitHub(ctx, settings).collect(PullRequest, "/pulls", settings, filters)
    return PullRequests(pull_requests=found, more=more)


class Merge(Numbered):
    method: Literal["merge", "squash", "rebase"] = "merge"
    # Not nullable, or a reference that finds nothing would switch the check off.
    sha: Filled = Field(default="", description="Merge only if this is still the newest commit.")
    title: Text = Field(default="", description="Of the commit.")


class Merged(BaseModel):
    merged: bool
    sha: str


@automations.node("github.merge_pull_request")
def merge_pull_request(ctx: Context, settings: Merge) -> Merged:
    """Merge a pull request."""
    github = GitHub(ctx, settings)
    fields = given(merge_method=settings.method, sha=settings.sha or None, commit_title=settings.title or None)
    return github.read(Merged, github.call("PUT", f"{github.repo}/pulls/{settings.number}/merge", fields))
