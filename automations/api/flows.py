from typing import Any

from django.http import HttpResponse
from pydantic import BaseModel, Field
from rest_framework.request import Request

from automations.api.base import InOrganization, View
from automations.api.responses import respond
from automations.flows import editing, finding, running
from automations.replay import report


class New(InOrganization):
    file: Any
    find_free_name: bool = False


class FlowList(View):
    def get(self, request: Request) -> HttpResponse:
        return self.page(finding.list_flows(request.user), finding.summary)

    def post(self, request: Request) -> HttpResponse:
        body = self.body(New)
        organization = body.organization_of(request.user)
        flow = editing.create_flow(request.user, body.file, organization, find_free_name=body.find_free_name)
        return respond(finding.summary(flow), 201)


class FlowDetail(View):
    def get(self, request: Request, flow: str) -> HttpResponse:
        return respond(finding.summary(finding.find_flow(request.user, flow)))


class Start(BaseModel):
    input: Any = None


class FlowRun(View):
    def post(self, request: Request, flow: str) -> HttpResponse:
        run_id = running.start(flow, self.body(Start).input, user=request.user, refuse_if_full=True)
        return respond({"run_id": run_id}, 202)


class Test(Start):
    file: dict[str, Any] | None = None
    pins: dict[str, Any] = {}


class FlowTest(View):
    def post(self, request: Request, flow: str) -> HttpResponse:
        found, body = finding.find_flow(request.user, flow), self.body(Test)
        return respond(
            {"run_id": running.start_draft(found, body.input, user=request.user, document=body.file, pins=body.pins)},
            202,
        )


class Replay(BaseModel):
    file: dict[str, Any] | None = None
    last: int = Field(default=100, ge=1, le=report.MOST_RUNS)


class FlowReplay(View):
    def post(self, request: Request, flow: str) -> HttpResponse:
        found, body = finding.find_flow(request.user, flow), self.body(Replay)
        return respond(report.replay(request.user, found, body.file, last=body.last))
