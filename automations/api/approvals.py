from uuid import UUID

from django.http import HttpResponse
from pydantic import BaseModel, Field
from rest_framework.request import Request

from automations.api.base import View
from automations.api.responses import respond
from automations.approvals import deciding, reading
from automations.approvals.deciding import Decision, Verdict
from automations.flows.finding import find_flow_id


class Filters(BaseModel):
    status: str = "pending"
    flow: str | None = None
    run: UUID | None = None
    mine: bool = False


class ApprovalList(View):
    def get(self, request: Request) -> HttpResponse:
        given = self.query(Filters)
        flow_id = find_flow_id(request.user, given.flow) if given.flow else None
        rows = reading.list_approvals(
            request.user, status=given.status, flow_id=flow_id, run_id=given.run, mine=given.mine
        )
        return self.page(rows, reading.summary)


class ApprovalDetail(View):
    def get(self, request: Request, approval: str) -> HttpResponse:
        return respond(reading.summary(reading.find_approval(request.user, approval)))


class Decide(View):
    def post(self, request: Request, approval: str, verdict: Verdict) -> HttpResponse:
        deciding.decide(request.user, approval, verdict, self.body(Decision))
        return respond(reading.summary(reading.find_approval(request.user, approval)))


class Many(BaseModel):
    ids: list[UUID] = Field(max_length=10_000)
    comment: str = ""


class DecideAll(View):
    def post(self, request: Request, verdict: Verdict) -> HttpResponse:
        body = self.body(Many)
        return respond(deciding.decide_all(request.user, body.ids, verdict, body.comment))
