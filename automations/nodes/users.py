"""The organization's members: reading, changing and notifying them."""

from typing import Annotated, Any, Literal

from django.contrib.auth import get_permission_codename, get_user_model
from pydantic import BaseModel, Field

import automations
from automations import Context, PermanentError
from automations.access import members, rules
from automations.access.backends import User, roles_of
from automations.graph.fields import Picker, Text
from automations.graph.registry import ITEM
from automations.models import Notification
from automations.models.cleaning import clean
from automations.nodes.records import Id

_META = get_user_model()._meta
CHANGE_USER = f"{_META.app_label}.{get_permission_codename('change', _META)}"


class Who(BaseModel):
    user: Annotated[Id, Picker("user")]


class Changes(Who):
    values: dict[Literal["first_name", "last_name", "email"], Text]


class WithRole(Who):
    role: Annotated[str, Picker("role")]


class Member(BaseModel):
    id: Any
    username: str
    email: str | None
    first_name: str | None
    last_name: str | None
    is_active: bool
    roles: list[str]


def _describe(ctx: Context, user: User) -> Member:
    ctx.note_record(_META.label_lower, user.pk)
    return Member(
        id=user.pk,
        username=str(user.get_username()),
        is_active=user.is_active,
        roles=[role.name for role in roles_of(user, ctx.organization)],
        **{name: getattr(user, name, None) for name in ("email", "first_name", "last_name")},
    )


def _change(ctx: Context, who: Id, changes: dict[Any, Any]) -> Member:
    user = members.find_ordinary_member(ctx.organization, who)
    members.require_above(ctx.owner, ctx.organization, user)
    for name, value in changes.items():
        if name not in {field.name for field in _META.concrete_fields}:
            raise PermanentError(f"This project's users have no field {name}.")
        setattr(user, name, value)
    clean(user, only=changes)
    user.save(update_fields=list(changes))
    return _describe(ctx, user)


@automations.node("user.get", effect="database", permission=rules.VIEW_MEMBERS)
def get(ctx: Context, settings: Who) -> Member:
    """Read a member, by user name or id."""
    return _describe(ctx, members.find_ordinary_member(ctx.organization, settings.user))


@automations.node("user.update", effect="database", permission=CHANGE_USER)
def update(ctx: Context, settings: Changes) -> Member:
    """Change a member's name or email address."""
    return _change(ctx, settings.user, settings.values)


@automations.node("user.deactivate", effect="database", permission=CHANGE_USER)
def deactivate(ctx: Context, settings: Who) -> Member:
    """Stop a member from signing in, and their flows from running."""
    return _change(ctx, settings.user, {"is_active": False})


def _set_role(ctx: Context, settings: WithRole, *, held: bool) -> Member:
    user = members.find_ordinary_member(ctx.organization, settings.user)
    members.set_role(ctx.owner, ctx.organization, user, settings.role, held=held, run=ctx.run_id)
    return _describe(ctx, user)


@automations.node("user.assign_role", effect="database", permission=rules.CHANGE_MEMBERS)
def assign_role(ctx: Context, settings: WithRole) -> Member:
    """Give a member a role, all of whose rights the flow's owner has."""
    return _set_role(ctx, settings, held=True)


@automations.node("user.remove_role", effect="database", permission=rules.CHANGE_MEMBERS)
def remove_role(ctx: Context, settings: WithRole) -> Member:
    """Take a role from a member."""
    return _set_role(ctx, settings, held=False)


class Message(BaseModel):
    user: Annotated[Id | None, Picker("user")] = Field(default=None, description="The flow's owner, if left out.")
    title: Text
    text: Text = ""


class Notified(BaseModel):
    id: int


@automations.node("notification.send", effect="database", permission=rules.NOTIFY, passes=ITEM)
def notify(ctx: Context, settings: Message) -> Notified:
    """Put a notification in a member's inbox."""
    if settings.user is None and "user" in settings.model_fields_set:
        raise PermanentError("user is null. Leave it out to notify the flow's owner.")
    notification = Notification(
        organization=ctx.organization,
        user=ctx.owner if settings.user is None else members.find_member(ctx.organization, settings.user),
        title=settings.title,
        text=settings.text,
        sender=ctx.scope.workflow["name"],
    )
    clean(notification, only=["title", "text"])
    notification.save()
    return Notified(id=notification.pk)
