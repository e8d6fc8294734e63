from django.http import HttpResponse
from rest_framework.request import Request

from automations.api.base import View
from automations.api.responses import respond
from automations.flows.selection import Selection
from automations.runs import control, reading
from automations.runs.control import Retry


class RunList(View):
    def get(self, request: Request) -> HttpResponse:
        return self.page(reading.list_runs(request.user, self.query(Selection).of(request.user)), reading.summary)


class RunDetail(View):
    def get(self, request: Request, run: str) -> HttpResponse:
        return respond(reading.record(request.user, run))


class Cancel(View):
    def post(self, request: Request, run: str | None = None) -> HttpResponse:
        if run is None:
            return respond(control.cancel_all(request.user, self.body(Selection).narrowed(request.user)))
        return respond(reading.brief(control.cancel(request.user, run)))


class EndDelay(View):
    def post(self, request: Request, run: str | None = None) -> HttpResponse:
        if run is None:
            return respond(control.end_all_delays(request.user, self.body(Selection).narrowed(request.user)))
        return respond(reading.brief(control.end_delay(request.user, run)))


class RetryAll(Selection, Retry):
    pass


class RunRetry(View):
    def post(self, request: Request, run: str | None = None) -> HttpResponse:
        if run is None:
            body = self.body(RetryAll)
            return respond(control.retry_all(request.user, body.narrowed(request.user), body))
        run_id = control.retry(request.user, run, self.body(Retry))
        return respond({"run_id": run_id, **reading.brief(run_id)}, 202)
