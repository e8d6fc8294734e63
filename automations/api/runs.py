from django.http import HttpResponse
from pydantic import BaseModel, Field
from rest_framework.request import Request

from automations.api.base import View
from automations.api.responses import respond
from automations.designing.run_map import run_map
from automations.flows import bulk
from automations.flows.selection import Selection
from automations.models import Step
from automations.runs import control, reading
from automations.runs.control import Retry


class RunList(View):
    def get(self, request: Request) -> HttpResponse:
        return self.page(reading.list_runs(request.user, self.query(Selection).of(request.user)), reading.summary)


class RunDetail(View):
    def get(self, request: Request, run: str) -> HttpResponse:
        return respond(reading.record(request.user, run))


class RunMap(View):
    def get(self, request: Request, run: str) -> HttpResponse:
        return respond(run_map(request.user, run))


class StepPage(BaseModel):
    node: str | None = None
    status: Step.Status | None = None
    offset: int = Field(default=0, ge=0, lt=2**31)
    limit: int = Field(default=20, ge=1, le=500)
    data: bool = True


class Steps(View):
    def get(self, request: Request, run: str) -> HttpResponse:
        return respond(reading.step_page(request.user, run, **self.query(StepPage).model_dump()))


class Cancel(View):
    def post(self, request: Request, run: str | None = None) -> HttpResponse:
        if run is None:
            return respond(bulk.cancel(request.user, self.body(Selection)))
        return respond(reading.brief(control.cancel(request.user, run)))


class EndDelay(View):
    def post(self, request: Request, run: str | None = None) -> HttpResponse:
        if run is None:
            return respond(bulk.end_delay(request.user, self.body(Selection)))
        return respond(reading.brief(control.end_delay(request.user, run)))


class RetryAll(Selection, Retry):
    pass


class RunRetry(View):
    def post(self, request: Request, run: str | None = None) -> HttpResponse:
        if run is None:
            body = self.body(RetryAll)
            return respond(bulk.retry(request.user, body, body))
        run_id = control.retry(request.user, run, self.body(Retry))
        return respond({"run_id": run_id, **reading.brief(run_id)}, 202)
