from typing import Any
from uuid import UUID

from django.http import FileResponse, HttpResponseBase
from pydantic import BaseModel, Field

from automations.access.backends import User
from automations.api import shapes
from automations.api.responses import respond_with_pieces
from automations.api.routing import Answer, Paging, Rows, route
from automations.api.shapes import Page
from automations.designing.run_map import run_map
from automations.flows import bulk, running
from automations.flows.finding import find_flow
from automations.flows.selection import Selection
from automations.models import Step
from automations.outcome import Outcome
from automations.runs import control, files, polling, reading, repeats, unknown
from automations.runs.control import Retry
from automations.runs.monitoring.overview import overview
from automations.runs.unknown import MarkDone
from automations.values import Json


class Start(BaseModel):
    input: Any = None
    request_key: str = Field(default="", max_length=200, description="A repeat with the same key gets the same run.")


class Test(Start):
    file: dict[str, Any] | None = Field(default=None, description="In place of the draft.")
    pins: dict[str, Any] = {}


class Wait(BaseModel):
    wait: float = Field(default=0, ge=0, le=polling.MOST_SECONDS, description="Seconds to wait for the run's record.")


def _started(user: User, run_id: UUID, query: Wait) -> Answer | HttpResponseBase:
    if query.wait and polling.comes_to_rest(run_id, query.wait):
        return respond_with_pieces(reading.StoredRecord(user, run_id, started_it=True).pieces())
    return Answer(202, {"run_id": run_id})


@route("POST", "flows/<str:flow>/run/", shapes.Started, status=202, others={200: shapes.RunRecord})
def run_flow(user: User, flow: str, body: Start, query: Wait) -> Answer | HttpResponseBase:
    """Start a run of the published version."""
    run_id = running.start(flow, body.input, user=user, refuse_if_full=True, request_key=body.request_key)
    return _started(user, run_id, query)


@route("POST", "flows/<str:flow>/test/", shapes.Started, status=202, others={200: shapes.RunRecord})
def test_flow(user: User, flow: str, body: Test, query: Wait) -> Answer | HttpResponseBase:
    """Start a test of the draft, with your own rights."""
    run_id = running.start_draft(
        find_flow(user, flow), body.input, user=user, document=body.file, pins=body.pins, request_key=body.request_key
    )
    return _started(user, run_id, query)


class Listing(Paging, Selection):
    pass


@route("GET", "runs/", Page[shapes.Run])
def list_runs(user: User, query: Listing) -> Rows:
    """Runs, without their data."""
    return Rows(reading.list_runs(user, query.of(user)), reading.summary)


@route("GET", "runs/<str:run>/", shapes.RunRecord)
def get_run(user: User, run: str) -> HttpResponseBase:
    """The run record, with every step."""
    return respond_with_pieces(reading.StoredRecord(user, run).pieces())


class StepPage(BaseModel):
    node: str | None = None
    status: Step.Status | None = None
    offset: int = Field(default=0, ge=0, lt=2**31)
    limit: int = Field(default=20, ge=1, le=500)
    data: bool = True


@route("GET", "runs/<str:run>/steps/", shapes.Steps)
def list_steps(user: User, run: str, query: StepPage) -> Json:
    """Some of a run's steps, in order."""
    return reading.step_page(user, run, **query.model_dump())


@route("GET", "runs/<str:run>/records/", Page[shapes.RecordOfRun])
def list_run_records(user: User, run: str, query: Paging) -> Rows:
    """The records that a run was started on, or has read one by one or written."""
    return Rows(reading.records(user, run), lambda link: {"model": link.model, "id": link.record})


@route("GET", "runs/<str:run>/map/", dict[str, Any])
def get_run_map(user: User, run: str) -> Json:
    """For the editor: the run's graph, with each node's counts."""
    return run_map(user, run)


@route("GET", "files/<uuid:file>/", bytes)
def download_file(user: User, file: UUID) -> FileResponse:
    """The content of a file that a step has made."""
    row, content = files.download(user, file)
    # Not as its own type, or a browser might show someone's HTML as a page of ours.
    return FileResponse(content, as_attachment=True, filename=row.name, content_type="application/octet-stream")


@route("POST", "runs/<str:run>/cancel/", shapes.Run)
def cancel_run(user: User, run: str) -> Json:
    """Stop a run."""
    return reading.brief(control.cancel(user, run))


@route("POST", "runs/<str:run>/end-delay/", shapes.Run)
def end_delay(user: User, run: str) -> Json:
    """Let a run that is in a delay go on now."""
    return reading.brief(control.end_delay(user, run))


@route("GET", "runs/<str:run>/repeats/", shapes.Repeats)
def get_repeats(user: User, run: str) -> Json:
    """The steps with an effect that starting the run over would do again."""
    return {"steps": [each._asdict() for each in repeats.of_run(user, run)]}


class RetryOne(Retry):
    attempt: int | None = Field(default=None, description="The run's, as you saw it. Refused if it has gone on since.")


@route("POST", "runs/<str:run>/retry/", shapes.Retried, status=202)
def retry_run(user: User, run: str, body: RetryOne) -> Json:
    """Continue a failed run, or start one over."""
    run_id = control.retry(user, run, body, attempt=body.attempt)
    return {"run_id": run_id, **reading.brief(run_id)}


@route("POST", "runs/<str:run>/mark-done/", shapes.Run, status=202)
def mark_done(user: User, run: str, body: MarkDone) -> Json:
    """Continue a failed run without repeating the call whose outcome is unknown."""
    return reading.brief(unknown.mark_done(user, run, body))


@route("POST", "runs/cancel/", shapes.Outcome)
def cancel_runs(user: User, body: Selection) -> Outcome:
    """Stop all runs that match."""
    return bulk.cancel(user, body)


@route("POST", "runs/end-delay/", shapes.Outcome)
def end_delays(user: User, body: Selection) -> Outcome:
    """End the delays of all runs that match."""
    return bulk.end_delay(user, body)


class RetryAll(Selection, Retry):
    resend: bool = Field(default=False, description="With a filter: also send calls that may have gone through.")


@route("POST", "runs/retry/", shapes.Outcome)
def retry_runs(user: User, body: RetryAll) -> Outcome:
    """Retry all failed runs that match."""
    return bulk.retry(user, body, body, resend=body.resend)


class Hours(BaseModel):
    hours: int = Field(default=24, ge=1, le=720)


@route("GET", "overview/", shapes.Overview)
def get_overview(user: User, query: Hours) -> Json:
    """How many runs are unfinished, and how many ended in each hour."""
    made = overview(user, query.hours, 1)
    return {"unfinished": made.unfinished, "oldest_ready": made.oldest_ready, "periods": made.periods}
