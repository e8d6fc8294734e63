"""The flow file's shape."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from automations import values
from automations.errors import Invalid
from automations.graph.fields import Picker
from automations.graph.issues import InvalidFlow, Issues, explain, mistakes
from automations.limits import Limits
from automations.values import Json

YEAR_SECONDS = 366 * 24 * 3600

OnError = Literal["stop", "continue", "skip", "branch"]


def _name(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise ValueError("a name cannot be blank or hold a NUL character")
    return text


def _key(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_./-]*", text):
        raise ValueError('a key is letters, digits, "_", ".", "/" and "-"')
    return text


Name = Annotated[str, Field(max_length=200), AfterValidator(_name)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class Retry(_Part):
    attempts: int = Field(default=3, ge=1, le=1_000)
    delay_seconds: float = Field(default=10, ge=0, le=YEAR_SECONDS)
    max_delay_seconds: float = Field(default=300, ge=0, le=YEAR_SECONDS)

    def delay(self, failures: int, at_least: float) -> float:
        """`at_least` is what the other side asked for. Coming back sooner would only use up an attempt."""
        return max(min(self.delay_seconds * 2.0 ** (failures - 1), self.max_delay_seconds), min(at_least, 24 * 3600))


Key = Annotated[str, Field(description="Makes it count for each value, such as {{ $json.customer }}.")]
Seconds = Annotated[float, Field(gt=0, le=YEAR_SECONDS)]


class Concurrency(_Part):
    limit: int = Field(default=1, ge=1, le=10_000)
    key: Key = ""
    when_full: Literal["queue", "drop"] = "queue"


class RateLimit(_Part, json_schema_extra={"examples": [{"runs": 60, "per_seconds": 60}]}):
    runs: int = Field(ge=1, le=10_000)
    per_seconds: Seconds


class Debounce(_Part, json_schema_extra={"examples": [{"seconds": 30}]}):
    seconds: Seconds
    key: Key = ""
    max_wait_seconds: Seconds | None = Field(
        default=None, description="A burst that lasts this long gets a run all the same. By default, ten times seconds."
    )

    @model_validator(mode="after")
    def _waits_long_enough(self) -> Self:
        if self.longest_wait <= self.seconds:
            raise ValueError("max_wait_seconds must be more than seconds")
        return self

    @property
    def longest_wait(self) -> float:
        return self.max_wait_seconds or 10 * self.seconds


class FlowSettings(_Part):
    retry: Retry = Field(default=Retry(), description="For each step. The delay doubles from one attempt to the next.")
    concurrency: Concurrency | None = Field(default=None, description="How many runs may be under way at once.")
    rate_limit: RateLimit | None = Field(default=None, description="How many runs may start in a time.")
    debounce: Debounce | None = Field(default=None, description="Of a burst of triggers, only the last runs.")
    timeout_seconds: Seconds | None = None
    backlog_limit: int | None = Field(default=None, ge=1, description="With this many pending, requests are refused.")
    failure_flow: Annotated[Name | None, Picker("flow")] = Field(default=None, description="Runs when a run fails.")
    keep_days: float | None = Field(default=None, gt=0, le=36_500, description="Finished runs go after this long.")
    queue: str | None = Field(default=None, description="Only workers that read this queue run the flow.")

    @property
    def has_gates(self) -> bool:
        return bool(self.concurrency or self.rate_limit or self.debounce or self.timeout_seconds)


class NodeSpec(_Part):
    name: Name
    type: str
    settings: dict[str, Any] = {}
    on_error: OnError | None = None
    retry: Retry | None = Field(
        default=None, description="Replaces the flow's, and also sends a call again whose answer was lost."
    )
    once: bool = Field(
        default=False, description="If its worker is lost in mid-call, the step fails instead of calling again."
    )
    disabled: bool = False
    position: Annotated[list[float], Field(min_length=2, max_length=2)] | None = None
    notes: str = ""


class EdgeSpec(_Part):
    source: str = Field(alias="from")
    output: str | None = None
    target: str = Field(alias="to")


class FlowFile(_Part):
    json_schema: str = Field(default="", alias="$schema")
    format: Literal[1] = 1
    key: Annotated[str, Field(max_length=100), AfterValidator(_key)] = Field(
        default="", description="An import knows the flow by it, whatever its name."
    )
    name: Name
    description: str = ""
    settings: FlowSettings = FlowSettings()
    nodes: list[NodeSpec]
    edges: list[EdgeSpec] = []


_KEYS = [
    field.alias or name
    for part in (FlowFile, FlowSettings, Retry, Concurrency, RateLimit, Debounce, NodeSpec, EdgeSpec)
    for name, field in part.model_fields.items()
]


def read_document(source: bytes, limits: Limits) -> Json:
    try:
        limits.check("max_body_bytes", len(source), "The size of the flow file")
        return values.parse(source, limits, "the flow file")
    except Invalid as error:
        raise _invalid_file(str(error)) from None


def parse_file(document: Json, limits: Limits) -> FlowFile:
    if not isinstance(document, dict):
        raise _invalid_file(f"A flow file is an object, not {values.describe(document)}.")
    try:
        for key in ("nodes", "edges"):
            if isinstance(document.get(key), list):
                limits.check(f"max_{key}", len(document[key]), f"The number of {key}")
        return FlowFile.model_validate(document)
    except Invalid as error:
        raise _invalid_file(str(error)) from None
    except ValidationError as error:
        raise _invalid_file(*(explain(each, _KEYS) for each in mistakes(error))) from None


def canonical(document: Json) -> Json:
    """With its own keys in one order. Those inside a node's settings stay, as their order is the user's."""

    def ordered(part: type[_Part], given: Json) -> Json:
        return {key: given[key] for name, field in part.model_fields.items() if (key := field.alias or name) in given}

    lists: dict[str, type[_Part]] = {"nodes": NodeSpec, "edges": EdgeSpec}
    inner = {key: [ordered(part, each) for each in document[key]] for key, part in lists.items() if key in document}
    return ordered(FlowFile, document | inner)


def without_node_options(document: Json) -> Json:
    if not (isinstance(document, dict) and isinstance(document.get("nodes"), list)):
        return document
    options = {name for name, field in NodeSpec.model_fields.items() if not field.is_required()} - {"settings"}
    nodes = [
        {key: node[key] for key in node.keys() - options} if isinstance(node, dict) else node
        for node in document["nodes"]
    ]
    return {**document, "nodes": nodes}


def _invalid_file(*messages: str) -> InvalidFlow:
    issues = Issues()
    for message in messages:
        issues.add("invalid-file", None, message)
    return InvalidFlow(issues)
