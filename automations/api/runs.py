from django.http import HttpResponse
from rest_framework.request import Request

from automations.api.base import View
from automations.api.responses import respond
from automations.flows.finding import find_flow_id
from automations.runs import reading


class RunList(View):
    def get(self, request: Request) -> HttpResponse:
        flow, status = request.query_params.get("flow"), request.query_params.get("status")
        flow_id = find_flow_id(request.user, flow) if flow else None
        return self.page(reading.list_runs(request.user, flow_id=flow_id, status=status), reading.summary)


class RunDetail(View):
    def get(self, request: Request, run: str) -> HttpResponse:
        return respond(reading.record(request.user, run))
