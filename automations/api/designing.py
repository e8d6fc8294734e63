"""Routes that work on a flow file that need not have been saved."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from pydantic import BaseModel
from rest_framework.request import Request

from automations.api.base import View
from automations.api.responses import respond
from automations.conf import config
from automations.designing.choices import choices
from automations.designing.outline import outline
from automations.designing.variables import variables
from automations.flows.finding import find_flow
from automations.graph import catalog, renaming
from automations.graph.file import FlowFile, parse_file, read_document
from automations.triggers import bodies


class NodeTypes(View):
    def get(self, request: Request) -> HttpResponse:
        return respond({"results": catalog.node_types(), "next": None})


class Choices(View):
    def get(self, request: Request, flow: str) -> HttpResponse:
        return respond(choices(request.user, find_flow(request.user, flow)))


class FileSchema(View):
    def get(self, request: Request) -> HttpResponse:
        return respond(FlowFile.model_json_schema())


class Read(View):
    """The body is a flow file as it was saved, in any encoding that JSON allows."""

    def post(self, request: Request) -> HttpResponse:
        parse_file(document := read_document(bodies.read(request._request), config()), config())
        return respond({"file": document})


class WithFile(BaseModel):
    file: Any


class Outline(View):
    def post(self, request: Request, flow: str) -> HttpResponse:
        return respond(outline(find_flow(request.user, flow), self.body(WithFile).file))


class AtNode(WithFile):
    node: str
    run: UUID | None = None


class Variables(View):
    def post(self, request: Request, flow: str) -> HttpResponse:
        found, body = find_flow(request.user, flow), self.body(AtNode)
        return respond({"groups": variables(request.user, found, body.file, body.node, body.run)})


class Renaming(WithFile):
    old: str
    new: str


class Rename(View):
    def post(self, request: Request) -> HttpResponse:
        body = self.body(Renaming)
        return respond({"file": renaming.rename(body.file, body.old, body.new, config())})


class Copying(WithFile):
    taken: list[str] = []


class Copy(View):
    def post(self, request: Request) -> HttpResponse:
        body = self.body(Copying)
        return respond({"file": renaming.copies(body.file, body.taken, config())})
