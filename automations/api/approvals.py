from uuid import UUID

from django.http import HttpResponse
from pydantic import BaseModel, Field
from rest_framework.request import Request

from automations.api.base import View
from automations.api.responses import respond
from automations.approvals import deciding, reading
from automations.approvals.deciding import Decision, Verdict


class Filters(BaseModel):
    status: str = "pending"
    flow: str | None = None
    run: UUID | None = None
    mine: bool = False


class ApprovalList(View):
    def get(self, request: Request) -> HttpResponse:
        return self.page(reading.list_approvals(request.user, **self.query(Filters).model_dump()), reading.summary)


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
