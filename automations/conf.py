"""Our settings: each field is read from the Django setting `AUTOMATIONS_<FIELD>`. Its text is for the reference."""

from dataclasses import dataclass, field, fields
from functools import cache, cached_property
from typing import Annotated, Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.signals import setting_changed
from django.dispatch import receiver
from pydantic import (
    AfterValidator,
    BeforeValidator,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    ValidationError,
)

from automations.extras import missing_extra
from automations.limits import MB, Limits


def _split(value: object) -> object:
    # An environment variable can only give a list as text.
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _proxy(url: str) -> str:
    parts = urlsplit(url)
    if url and not (parts.scheme == "http" and parts.hostname and parts.port):
        raise ValueError("write it with http:// and a port, as http://proxy.example.com:3128")
    return url


Names = Annotated[tuple[str, ...], BeforeValidator(_split)]
Proxy = Annotated[str, AfterValidator(_proxy)]


@dataclass(frozen=True)
class Config(Limits):
    organization_model: Annotated[str, "Your own tenant model"] = "automations.Organization"
    access_backend: Annotated[str, "Who belongs where, with which permissions"] = (
        "automations.access.backends.RoleBackend"
    )
    base_url: Annotated[str, "Put before paths in webhook URLs and links"] = ""
    allow_hosts: Annotated[Names, "Names, addresses or networks that flows may call although they are not public"] = ()
    proxy: Annotated[Proxy, "Tunnels HTTP calls and the browser, as http://user:password@proxy.example.com:3128"] = (
        field(default="", repr=False)
    )
    no_proxy: Annotated[Names, "Domains, addresses or networks that are reached without it"] = ()
    allow_env: Annotated[Names, "Environment variables that `$env` may read"] = ()
    encryption_keys: Annotated[Names, "The first encrypts secrets, and any decrypts. SECRET_KEY comes after them"] = (
        field(default=(), repr=False)
    )
    cron_secret: Annotated[str, "Opens POST /cron/tick"] = field(default="", repr=False)
    metrics_secret: Annotated[str, "Opens GET /metrics"] = field(default="", repr=False)
    tracing: Annotated[bool, "Whether runs make OpenTelemetry spans"] = False
    queues: Annotated[Names, "Celery queues that flows may name"] = ()
    deploy_seconds: Annotated[NonNegativeFloat, "How long a run waits for a worker that has its node types"] = 3_600
    slots: Annotated[PositiveInt | None, "Runs that one worker executes at once. By default, its concurrency"] = None
    lease_seconds: Annotated[PositiveFloat, "How long a dead worker's runs wait"] = 30
    node_seconds: Annotated[PositiveFloat, "After this, a node is taken to hang, and its worker loses the run"] = 900
    http_seconds: Annotated[PositiveFloat, "The default for one whole HTTP call"] = 30
    code_seconds: Annotated[PositiveFloat, "One Transform or Code step"] = 5
    code_bytes: Annotated[PositiveInt, "One Transform or Code step"] = 128 * MB
    respond_seconds: Annotated[PositiveFloat, "How long a webhook request waits for `http.respond`"] = 10
    max_waiting_requests: Annotated[
        PositiveInt, "Requests that wait for a run, in one web process. Keep it below its threads"
    ] = 12
    max_items: Annotated[PositiveInt, "In a loop, an approval step or a call"] = 100_000
    max_chain_depth: Annotated[PositiveInt, "Flows that start flows"] = 10
    max_chain_runs: Annotated[PositiveInt, "Runs that one run may lead to"] = 100_000
    max_backlog: Annotated[PositiveInt, "A flow's pending runs. The embedded profile sets 1,000"] = 100_000
    max_decision_bytes: Annotated[PositiveInt, "An approval's edits and comment"] = 100_000
    max_run_file_bytes: Annotated[PositiveInt, "All the files of one run"] = 250 * MB
    max_recipients: Annotated[PositiveInt, "Of one email"] = 50
    max_browsers: Annotated[PositiveInt, "Headless browsers that one worker process runs at once"] = 2
    chromium: Annotated[str, "The browser's program. By default the one on the PATH, or else Playwright's own"] = ""
    storage: Annotated[str, "The entry of Django's STORAGES that keeps runs' files. It must not be public"] = (
        "automations"
    )
    keep_runs: Annotated[NonNegativeInt, "Pruning keeps each flow's newest so many"] = 500
    keep_hours: Annotated[NonNegativeFloat, "Pruning keeps any run this long"] = 1
    keep_days: Annotated[NonNegativeFloat, "Pruning keeps runs this long, up to KEEP_MOST_RUNS"] = 7
    keep_most_runs: Annotated[NonNegativeInt, "How many of a flow's newest runs KEEP_DAYS holds for"] = 100_000
    keep_failed_days: Annotated[NonNegativeFloat, "Pruning keeps failed runs this long"] = 30
    keep_key_hours: Annotated[NonNegativeFloat, "Pruning keeps runs with an idempotency or dedupe key this long"] = 24
    signal_hours: Annotated[PositiveFloat, "How long a signal is kept"] = 24
    replay_seconds: Annotated[PositiveFloat, "One replay over HTTP or MCP"] = 20
    send_email: Annotated[bool, "Whether notifications of approvals and failures are mailed"] = False
    api_requests_per_minute: Annotated[
        PositiveInt, "By one user. Counted in Django's cache, so in each process unless that is shared"
    ] = 3_000

    @cached_property
    def limits(self) -> Limits:
        """Without the keys, and without Django, for another process."""
        return Limits(**{each.name: getattr(self, each.name) for each in fields(Limits)})


SETTINGS = {f"AUTOMATIONS_{each.name.upper()}": each.name for each in fields(Config)}


@cache
def config() -> Config:
    given = {key: getattr(settings, name) for name, key in SETTINGS.items() if hasattr(settings, name)}
    try:
        checked = TypeAdapter(Config).validate_python(given)
    except ValidationError as error:
        problems = (f"AUTOMATIONS_{str(each['loc'][0]).upper()}: {each['msg']}." for each in error.errors())
        raise ImproperlyConfigured(" ".join(problems)) from None
    # A project that sends spans itself has OpenTelemetry's API, which is all that we call.
    if checked.tracing and (remedy := missing_extra("tracing", "AUTOMATIONS_TRACING", "opentelemetry.trace")):
        raise ImproperlyConfigured(remedy)
    return checked


@receiver(setting_changed)
def _forget(**_: Any) -> None:
    config.cache_clear()
