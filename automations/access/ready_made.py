"""The roles that every organization starts with, and what installed apps add to them."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Any

from django.apps import AppConfig
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Permission
from django.db import connections
from django.db.models import Q
from django.db.models.signals import post_migrate

from automations.access import rules
from automations.models import Organization, Role

_VIEWER = [rules.VIEW_FLOW, rules.VIEW_RUN]
_BUILDER = [*_VIEWER, rules.ADD_FLOW, rules.CHANGE_FLOW, rules.VIEW_MEMBERS, rules.NOTIFY]
_ADMIN = [*_BUILDER, rules.RUN_FLOW, rules.VIEW_RUN_DATA, rules.EMIT, rules.SIGNAL, rules.SUBSCRIBE, rules.VIEW_AUDIT]
READY_MADE_ROLES = {
    "admin": [*_ADMIN, rules.RECEIVE_SIGNAL, rules.SEND_EMAIL, rules.CHANGE_MEMBERS, rules.CHANGE_SECRET],
    "builder": _BUILDER,
    "approver": [rules.VIEW_RUN],
    "viewer": _VIEWER,
}


def add_ready_made_roles(instance: Organization, created: bool, raw: bool, **_: Any) -> None:
    if not created or raw:
        return
    for name, permissions in READY_MADE_ROLES.items():
        role = Role.objects.create(organization=instance, name=name)
        role.permissions.set(Permission.objects.filter(_named(permissions)))


def extend_roles(**permissions: Sequence[str]) -> None:
    """Add an app's permissions to the ready-made roles, as in `extend_roles(viewer=["shop.view_order"])`."""
    if unknown := permissions.keys() - READY_MADE_ROLES.keys():
        raise ValueError(f"{min(unknown)} is not one of the ready-made roles: {', '.join(READY_MADE_ROLES)}.")
    for name, more in permissions.items():
        READY_MADE_ROLES[name] = [*READY_MADE_ROLES[name], *more]
    post_migrate.connect(_extend_existing_roles)


def _extend_existing_roles(app_config: AppConfig, using: str, plan: Sequence[Any] = (), **_: Any) -> None:
    """Only as the app is installed, so that a permission that was taken from a role does not come back."""
    is_new = any(step.app_label == app_config.label and step.initial and not undone for step, undone in plan)
    if not is_new or Role._meta.db_table not in connections[using].introspection.table_names():
        return
    create_permissions(app_config, verbosity=0, using=using)  # Django's own receiver may come after this one
    its_own = Permission.objects.using(using).filter(content_type__app_label=app_config.label)
    for name, permissions in READY_MADE_ROLES.items():
        if new := list(its_own.filter(_named(permissions))):
            for role in Role.objects.using(using).filter(name=name):
                role.permissions.add(*new)


def _named(permissions: Sequence[str]) -> Q:
    parts = (name.partition(".") for name in permissions)
    return reduce(or_, (Q(content_type__app_label=app, codename=codename) for app, _, codename in parts))
