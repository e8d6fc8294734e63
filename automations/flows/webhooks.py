"""A published flow's address and secret."""

from datetime import datetime

from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from automations.access import audit, rules
from automations.access.backends import User, backend
from automations.access.credentials import digest, new_secret
from automations.conf import config
from automations.errors import Invalid
from automations.graph.plan import Plan
from automations.links import link
from automations.models import Flow, Webhook
from automations.runs.sql.webhooks import patterns_under
from automations.triggers import paths
from automations.triggers.http import HttpSettings, WebhookSettings


def listen(flow: Flow, plan: Plan) -> str | None:
    """Point the flow's webhook at what its trigger says. Returns the secret, if one had to be made."""
    settings = plan.trigger_settings
    if not isinstance(settings, WebhookSettings) or plan.trigger.disabled:
        Webhook.objects.filter(flow=flow).update(path=None)
        return None
    path = path_of(flow, settings)
    try:
        with transaction.atomic():
            if paths.parameters(path):
                _require_no_clash(flow, path)
            webhook, _ = Webhook.objects.update_or_create(flow=flow, defaults={"path": path})
    except IntegrityError:
        raise Invalid(f'Another flow already listens at the path "{settings.path}".') from None
    needs_secret = isinstance(settings, HttpSettings) and settings.auth in ("bearer", "header") and not settings.secret
    return _replace_secret(webhook) if needs_secret and not webhook.digest else None


def _require_no_clash(flow: Flow, path: str) -> None:
    # The unique index cannot see that two patterns overlap, so an organization's are published in turn.
    organizations = flow.organization._meta.base_manager.select_for_update(no_key=True, of=["self"])
    list(organizations.filter(pk=flow.organization_id).values_list("pk"))
    for other in patterns_under(paths.stem(path)):
        if paths.clash(path, other.path) and not Webhook.objects.filter(flow=flow, path=other.path).exists():
            raise Invalid(f'Another flow already listens at the path "{other.path}", which overlaps "{path}".')


@transaction.atomic
def rotate_secret(user: User, flow: Flow, keep_old_until: datetime | None = None) -> str:
    rules.require_owner(user, flow, "replace its secret")
    webhook = Webhook.objects.filter(flow=flow).exclude(digest="").first()
    if webhook is None:
        raise Invalid(f'"{flow}" has no webhook secret.')
    webhook.previous_digest, webhook.previous_until = webhook.digest, keep_old_until
    audit.note(user, flow.organization_id, "flow.secret_replaced", flow.name, flow=flow.id)
    return _replace_secret(webhook)


def _replace_secret(webhook: Webhook) -> str:
    secret = new_secret("whs")
    webhook.digest = digest(secret)
    webhook.save()
    return secret


def list_webhooks(user: User) -> QuerySet[Webhook]:
    return Webhook.objects.filter(flow__in=rules.flows(user)).exclude(path=None)


def describe(flow: Flow, secret: str | None = None) -> dict[str, str | None] | None:
    path = Webhook.objects.filter(flow=flow).values_list("path", flat=True).first()
    return {"url": url_of(path), "secret": secret} if path else None


def path_of(flow: Flow, settings: WebhookSettings) -> str:
    # No path can hold an "@", so the default organization cannot take another's address.
    prefix = "" if flow.organization_id == backend().default_organization_id else f"@{flow.organization_id}/"
    return prefix + settings.path


def url_of(path: str) -> str:
    return config().base_url.rstrip("/") + (link("automations:webhook", path) or f"/webhook/{path}")
