from django.http import HttpResponse
from rest_framework.request import Request

from automations.api.base import View
from automations.api.responses import respond
from automations.errors import Invalid
from automations.flows import finding, running
from automations.triggers import bodies


class FlowList(View):
    def get(self, request: Request) -> HttpResponse:
        return self.page(finding.list_flows(request.user), finding.summary)


class FlowDetail(View):
    def get(self, request: Request, flow: str) -> HttpResponse:
        return respond(finding.summary(finding.find_flow(request.user, flow)))


class FlowRun(View):
    def post(self, request: Request, flow: str) -> HttpResponse:
        body = bodies.parse_json(bodies.read(request._request))
        if not isinstance(body, dict) or body.keys() - {"input"}:
            raise Invalid('Send the trigger\'s payload as {"input": ...}.')
        return respond({"run_id": running.start(flow, body.get("input"), user=request.user)}, 202)
