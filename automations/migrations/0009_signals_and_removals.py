import json
from itertools import count
from typing import Any
from uuid import UUID

import django.db.models.deletion
from django.conf import settings
from django.contrib.auth import get_user_model
from django.db import migrations, models
from django.db.models.functions import Cast

WAIT = "core.wait_for_signal"
ROLE = "signal receiver"
DEFAULT_ID = UUID(int=0)


def fill(apps: Any, editor: Any) -> None:
    def rows(model: str) -> Any:
        return apps.get_model(model)._base_manager.using(editor.connection.alias)

    rows("automations.Signal").update(matched_at=models.F("sent_at"))
    _forget_unsure_authors(rows)
    _grant(rows)
    if editor.connection.vendor == "postgresql":
        editor.connection.check_constraints()  # or it refuses to build an index with deferred checks pending


def _forget_unsure_authors(rows: Any) -> None:
    """A test version named its first tester. Its author is now someone who is known to have seen its text."""
    tests = rows("automations.Version").filter(number=None, flow__kind="flow", author__isnull=False)
    if not tests.exists():
        return  # in a new database, the user model may not have its name's column yet
    # A model in a migration has lost its USERNAME_FIELD.
    name = models.F(f"author__{get_user_model().USERNAME_FIELD}")
    sure = tests.filter(document=models.F("flow__draft"), flow__saved_by=Cast(name, models.TextField()))
    tests.exclude(pk__in=sure.values("pk")).update(author=None)


def _grant(rows: Any) -> None:
    """To the ready-made admin roles, and to the owners of what waits for signals today."""
    roles, members = rows("automations.Role"), rows("automations.Membership")
    admins = list(roles.filter(name="admin", permissions__codename="send_signal").distinct())
    # A project with tenants of its own keeps the permissions itself.
    waiters = _waiters(rows) if settings.AUTOMATIONS_ORGANIZATION_MODEL == "automations.Organization" else set()
    if not (admins or waiters):
        return
    # Django would add both only after all migrations.
    kind, _ = rows("contenttypes.ContentType").get_or_create(app_label="automations", model="signal")
    permission, _ = rows("auth.Permission").get_or_create(
        content_type=kind, codename="receive_signal", defaults={"name": "Can read the payloads of others' signals"}
    )
    for role in admins:
        role.permissions.add(permission)

    made = {}
    for user_id, organization_id in waiters:
        user = rows(settings.AUTH_USER_MODEL).filter(pk=user_id).first()
        seat = members.filter(user=user_id, organization=organization_id)
        if user is None or getattr(user, "is_superuser", False) or seat.filter(roles__permissions=permission).exists():
            continue
        if not seat.exists():
            if organization_id != DEFAULT_ID:
                continue  # they have left
            if hasattr(user, "user_permissions"):
                # It counts only in the default organization. A new membership would change where their events go.
                user.user_permissions.add(permission)
                continue
            members.create(user_id=user_id, organization_id=organization_id)
        if organization_id not in made:
            made[organization_id] = _new_role(roles, organization_id, permission)
        seat.get().roles.add(made[organization_id])


def _new_role(roles: Any, organization_id: UUID, permission: Any) -> Any:
    taken = set(roles.filter(organization=organization_id).values_list("name", flat=True))
    names = (f"{ROLE} {number}" if number > 1 else ROLE for number in count(1))
    role = roles.create(organization_id=organization_id, name=next(name for name in names if name not in taken))
    role.permissions.add(permission)
    return role


def _waiters(rows: Any) -> set[tuple[Any, Any]]:
    """Owners and organizations, of published flows and of unfinished runs. A draft or an old version is not in use."""
    texts = rows("automations.Version").filter(document__contains=WAIT).values_list("pk", "document")
    waiting = {
        pk
        for pk, text in texts.iterator()
        if any(node["type"] == WAIT and not node.get("disabled") for node in json.loads(text)["nodes"])
    }
    flows = rows("automations.Flow").filter(archived=False).values_list("published", "owner", "organization")
    runs = rows("automations.Run").filter(finished_at=None).values_list("version", "owner", "flow__organization")
    return {(owner, place) for version, owner, place in [*flows, *runs.distinct()] if version in waiting}


class Migration(migrations.Migration):
    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("automations", "0008_explicit_states"),
        ("contenttypes", "0002_remove_content_type_name"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="NewWait",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("run", models.UUIDField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Removal",
            fields=[
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AlterModelOptions(
            name="signal",
            options={
                "default_permissions": (),
                "permissions": [("receive_signal", "Can read the payloads of others' signals")],
            },
        ),
        migrations.AddField(
            model_name="signal",
            name="matched_at",
            field=models.DateTimeField(
                help_text="When, after its commit, every run that waited for it had got it.", null=True
            ),
        ),
        migrations.AddField(
            model_name="signal",
            name="sender",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                help_text="Null if the project's code sent it.",
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.RunPython(fill, migrations.RunPython.noop),
        migrations.AddIndex(
            model_name="signal",
            index=models.Index(
                condition=models.Q(("matched_at__isnull", True)), fields=["id"], name="automations_signal_new"
            ),
        ),
        migrations.AddIndex(
            model_name="signal",
            index=models.Index(
                condition=models.Q(("matched_at__isnull", True)),
                fields=["key", "sent_at"],
                name="automations_signal_new_key",
            ),
        ),
    ]
