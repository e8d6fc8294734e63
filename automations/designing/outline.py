"""All that the editor shows of a file without being able to work it out: issues, outputs, and what its trigger does."""

import shlex
from contextlib import suppress

from pydantic import BaseModel, ValidationError

from automations import values
from automations.conf import config
from automations.designing.samples import sample_payload
from automations.flows import secret_names, webhooks
from automations.graph.compiler import validate
from automations.graph.file import parse_file
from automations.graph.issues import InvalidFlow, Issues
from automations.graph.wiring import Wiring, wire
from automations.models import Flow, Webhook
from automations.runs import clock
from automations.triggers.http import ServiceSettings, WebhookSettings
from automations.triggers.schedules import ScheduleSettings
from automations.values import Json

NEXT_TIMES = 5


def outline(flow: Flow, document: Json) -> dict[str, Json]:
    wiring = wiring_of(document)
    trigger = trigger_settings(wiring)
    issues = validate(document, config())
    if wiring.specs:
        issues += secret_names.issues_of(document, flow.organization_id)
    return {
        **issues.report(),
        "outputs": outputs(wiring),
        "sample": sample_payload(trigger),
        "next_times": trigger.next_times(clock.now(), NEXT_TIMES) if isinstance(trigger, ScheduleSettings) else None,
        "webhook": _webhook(flow, trigger) if isinstance(trigger, WebhookSettings) else None,
    }


def wiring_of(document: Json) -> Wiring:
    """As much as can be made of a file that may have errors."""
    try:
        return wire(parse_file(document, config()), Issues())
    except InvalidFlow:
        return Wiring()


def outputs(wiring: Wiring) -> dict[str, tuple[str, ...] | None]:
    return {name: settings.outputs for name, settings in wiring.settings.items()}


def trigger_settings(wiring: Wiring) -> BaseModel | None:
    with suppress(IndexError, KeyError, ValidationError):
        name = wiring.triggers[0]
        return wiring.types[name].settings.model_validate_json(values.encode(wiring.specs[name].settings))
    return None


def _webhook(flow: Flow, settings: WebhookSettings) -> dict[str, Json]:
    url, method = webhooks.url_of(webhooks.path_of(flow, settings)), settings.methods[0]
    if isinstance(settings, ServiceSettings):
        return {"url": url, "curl": None, "has_secret": False}
    header = {"bearer": "Authorization: Bearer", "header": f"{settings.header}:"}.get(settings.auth)
    is_signed = not header and settings.auth != "none"
    has_secret = bool(header) and not settings.secret and Webhook.objects.filter(flow=flow).exclude(digest="").exists()
    return {"url": url, "curl": None if is_signed else _curl(method, url, header), "has_secret": has_secret}


def _curl(method: str, url: str, header: str | None) -> str:
    words = ["curl"] if method in ("GET", "POST") else ["curl", "-X", method]
    words.append(shlex.quote(url))
    if header:
        words += ["-H", f'"{header} $SECRET"']
    if method not in ("GET", "HEAD"):
        words += ["--json", "'{}'"]
    return " ".join(words)
