"""A flow's draft, its versions, and which of them runs."""

from collections.abc import Callable
from typing import Any

from django.http import HttpResponse
from pydantic import BaseModel
from rest_framework.request import Request

from automations import values
from automations.api.base import View
from automations.api.responses import respond
from automations.flows import editing, finding, publishing, versions, webhooks
from automations.flows.finding import find_flow
from automations.models import Flow


def _state(user: Any, flow: Flow, secret: str | None = None, **more: object) -> HttpResponse:
    return respond({**finding.details(user, flow), "webhook": webhooks.describe(flow, secret), **more})


class AtRevision(BaseModel):
    revision: int


class Saving(AtRevision):
    file: Any


class Draft(View):
    def get(self, request: Request, flow: str) -> HttpResponse:
        found = find_flow(request.user, flow)
        return _state(request.user, found, file=editing.export_flow(found))

    def put(self, request: Request, flow: str) -> HttpResponse:
        found, body = find_flow(request.user, flow), self.body(Saving)
        return _state(request.user, found, issues=editing.save_draft(request.user, found, body.file, body.revision))


class Publish(View):
    def post(self, request: Request, flow: str) -> HttpResponse:
        found = find_flow(request.user, flow)
        return _state(request.user, found, publishing.publish(request.user, found, self.body(AtRevision).revision))


class Change(View):
    def post(self, request: Request, flow: str, act: Callable[..., str | None], **arguments: object) -> HttpResponse:
        found = find_flow(request.user, flow)
        return _state(request.user, found, act(request.user, found, **arguments))


class VersionList(View):
    def get(self, request: Request, flow: str) -> HttpResponse:
        return respond({"results": versions.history(find_flow(request.user, flow)), "next": None})


class VersionDetail(View):
    def get(self, request: Request, flow: str, number: int) -> HttpResponse:
        version = versions.find_version(find_flow(request.user, flow), number)
        return respond({"version": number, "file": values.decode(version.document)})


class Between(BaseModel):
    old: int | None = None
    new: int | None = None


class Diff(View):
    def get(self, request: Request, flow: str) -> HttpResponse:
        found, given = find_flow(request.user, flow), self.query(Between)
        return respond({"diff": versions.diff(found, given.old, given.new), "revision": found.revision})
