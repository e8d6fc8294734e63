"""What the routes answer, for the OpenAPI document. A test holds the real answers to these."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar
from uuid import UUID

from pydantic import BaseModel

from automations.graph.issues import Issue
from automations.models import Approval as ApprovalRow
from automations.models import Run as RunRow

Row = TypeVar("Row")
Key = str | int


class Shape(BaseModel, extra="forbid", defer_build=True):
    pass


class Page(Shape, Generic[Row]):
    results: list[Row]
    next: str | None


class Problem(Shape):
    error: str
    code: str
    revision: int = 0
    nodes: list[str] = []
    valid: bool = False
    issues: list[Issue] = []


class Validation(Shape):
    valid: bool
    issues: list[Issue]


class Refusal(Shape):
    id: UUID
    error: str
    code: str


class Outcome(Shape):
    count: int
    refused: list[Refusal]


class Gone(Shape):
    deleted: str


class File(Shape):
    file: Any


class Flow(Shape):
    id: UUID
    name: str
    version: int | None
    revision: int
    enabled: bool
    owner: Key | None
    organization: Key
    problems: list[str]


class Address(Shape):
    url: str
    secret: str | None


class FlowState(Flow):
    owner_name: str | None
    saved_by: str
    is_published: bool
    may: dict[str, bool]
    webhook: Address | None


class Draft(FlowState, File):
    pass


class Saved(FlowState):
    issues: list[Issue]


class MergedIn(Shape):
    saved_by: list[str]
    diff: str


class Merged(Saved):
    file: Any = None
    merged_in: MergedIn | None = None


class EarlierDraft(Shape):
    id: int
    revision: int | None
    saved_by: str
    saved_at: datetime


class EarlierFile(EarlierDraft, File):
    pass


class Version(Shape):
    version: int
    author: str | None
    created_at: datetime


class Diff(Shape):
    diff: str
    revision: int


class Started(Shape):
    run_id: UUID


class Run(Shape):
    id: UUID
    flow: UUID
    flow_name: str
    version: int | None
    status: RunRow.Status
    error_code: str | None
    attempt: int
    origin: str
    parent: UUID | None
    successor: UUID | None
    waits_for: Literal["time", "approval", "signal", "flow"] | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    due_at: datetime | None


class Repeat(Shape):
    flow: str
    node: str
    type: str
    done: int
    tried: int


class Repeats(Shape):
    steps: list[Repeat]


class Retried(Run, Started):
    pass


class Step(Shape):
    node: str
    iteration: list[int]
    attempt: int
    status: Literal["succeeded", "failed", "skipped", "waiting"]
    input: Any
    output: Any
    logs: list[str] | None
    error: str | None
    started_at: datetime
    finished_at: datetime | None


class FiredStep(Step):
    fired: list[str] | None


class Steps(Shape):
    count: int
    results: list[FiredStep]


class RunRecord(Run):
    trigger: Any
    output: Any
    error: str | None
    steps: list[Step]


class Replay(Shape):
    found: int
    replayed: int
    same: int
    different: int
    kinds: dict[str, int]
    runs: list[dict[str, Any]]


class Overview(Shape):
    unfinished: dict[str, int]
    oldest_ready: datetime | None
    periods: list[dict[str, Any]]


class Approval(Shape):
    id: UUID
    status: ApprovalRow.Status
    title: str
    item: Any
    editable: list[str]
    index: int
    flow: UUID
    flow_name: str
    run: UUID
    is_test: bool
    node: str
    created_at: datetime
    expires_at: datetime | None
    decided_by: str | None
    decided_at: datetime | None
    timed_out: bool
    comment: str
    edits: dict[str, Any]


class NodeType(Shape):
    name: str
    title: str
    description: str
    kind: str
    effect: Literal["pure", "database", "external"]
    permission: str | None
    outputs: list[str] | None
    settings: dict[str, Any]
    result: dict[str, Any] | None


class EventType(Shape):
    name: str
    permission: str | None
    fields: dict[str, Any]


class Named(Shape):
    name: str


class Woken(Shape):
    woken: int


class RecordOfRun(Shape):
    model: str
    id: str


class Notification(Shape):
    id: int
    title: str
    text: str
    link: str
    sender: str
    created_at: datetime
    read_at: datetime | None


class Secret(Named):
    hosts: list[str]
    roles: list[str]
    signing: bool


class Organization(Named):
    id: Key


class Member(Shape):
    user: str
    service: bool
    roles: list[str]


class Role(Named):
    permissions: list[str]


class Token(Named):
    id: int
    user: str
    read_only: bool
    expires_at: datetime


class Webhook(Shape):
    flow: UUID
    url: str


class Subscription(Shape):
    id: UUID
    url: str
    events: list[str]
    problems: list[str]


class NewSubscription(Subscription):
    secret: str


class AuditEntry(Shape):
    at: datetime
    user: str
    action: str
    target: str
    details: dict[str, Any]
