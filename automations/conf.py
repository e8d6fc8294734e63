"""Our settings: each field is read from the Django setting `AUTOMATIONS_<FIELD>`."""

from dataclasses import dataclass, field, fields
from functools import cache
from typing import Annotated, Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.signals import setting_changed
from django.dispatch import receiver
from pydantic import (
    BeforeValidator,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    ValidationError,
)

from automations.limits import MB, Limits


def _split(value: object) -> object:
    # An environment variable can only give a list as text.
    return value.replace(",", " ").split() if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_split)]


@dataclass(frozen=True)
class Config(Limits):
    organization_model: str = "automations.Organization"
    access_backend: str = "automations.access.backends.RoleBackend"
    base_url: str = ""
    allow_hosts: Names = ()
    allow_env: Names = ()
    encryption_keys: Names = field(default=(), repr=False)
    cron_secret: str = field(default="", repr=False)
    slots: PositiveInt | None = None
    lease_seconds: PositiveFloat = 30
    node_seconds: PositiveFloat = 900
    http_seconds: PositiveFloat = 30
    code_seconds: PositiveFloat = 5
    code_bytes: PositiveInt = 128 * MB
    respond_seconds: PositiveFloat = 10
    max_waiting_requests: PositiveInt = 12
    max_items: PositiveInt = 100_000
    max_chain_depth: PositiveInt = 10
    max_chain_runs: PositiveInt = 100_000
    max_backlog: PositiveInt = 100_000
    max_decision_bytes: PositiveInt = 100_000
    keep_runs: NonNegativeInt = 500
    keep_hours: NonNegativeFloat = 1
    keep_failed_days: NonNegativeFloat = 30
    keep_key_hours: NonNegativeFloat = 24
    signal_hours: PositiveFloat = 24
    replay_seconds: PositiveFloat = 20
    send_email: bool = False


SETTINGS = {f"AUTOMATIONS_{each.name.upper()}": each.name for each in fields(Config)}


@cache
def config() -> Config:
    given = {key: getattr(settings, name) for name, key in SETTINGS.items() if hasattr(settings, name)}
    try:
        return TypeAdapter(Config).validate_python(given)
    except ValidationError as error:
        problems = (f"AUTOMATIONS_{str(each['loc'][0]).upper()}: {each['msg']}." for each in error.errors())
        raise ImproperlyConfigured(" ".join(problems)) from None


@receiver(setting_changed)
def _forget(**_: Any) -> None:
    config.cache_clear()
