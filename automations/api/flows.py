from typing import Any

from django.http import HttpResponse
from pydantic import BaseModel
from rest_framework.request import Request

from automations.api.base import View
from automations.api.responses import respond
from automations.flows import finding, running


class FlowList(View):
    def get(self, request: Request) -> HttpResponse:
        return self.page(finding.list_flows(request.user), finding.summary)


class FlowDetail(View):
    def get(self, request: Request, flow: str) -> HttpResponse:
        return respond(finding.summary(finding.find_flow(request.user, flow)))


class Start(BaseModel):
    input: Any = None


class FlowRun(View):
    def post(self, request: Request, flow: str) -> HttpResponse:
        return respond({"run_id": running.start(flow, self.body(Start).input, user=request.user)}, 202)
