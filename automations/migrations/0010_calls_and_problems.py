import json
from collections.abc import Iterator
from typing import Any

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

HMAC = "crypto.hmac"


def fill(apps: Any, editor: Any) -> None:
    def rows(model: str) -> Any:
        return apps.get_model("automations", model)._base_manager.using(editor.connection.alias)

    _bind_calls(rows)
    _mark_signing_secrets(rows)
    if editor.connection.vendor == "postgresql":
        editor.connection.check_constraints()  # or it refuses to build an index with deferred checks pending


def _bind_calls(rows: Any) -> None:
    """To the flow that has the name, or else to the one that had it until a draft renamed it."""
    flows, meant = rows("Flow").filter(kind="flow", archived=False), dict[tuple[Any, str], str]()
    for pk, place, text in (
        flows.exclude(published=None).values_list("pk", "organization", "published__document").iterator()
    ):
        meant[place, json.loads(text)["name"]] = str(pk)
    live = list(flows.values_list("pk", "organization", "name"))
    meant |= {(place, name): str(pk) for pk, place, name in live}
    meant |= {(place, form): str(pk) for pk, place, _ in live for form in (str(pk), str(pk).upper(), pk.hex)}

    versions = rows("Version").filter(document__contains='flow"').values_list("pk", "flow__organization", "document")
    bound = {}
    for pk, place, text in versions.iterator():
        names = _flow_names(json.loads(text))
        if calls := {name: meant.get((place, name)) for name in names}:
            bound[pk] = json.dumps(calls, separators=(",", ":"), ensure_ascii=False)
    for pk, calls_text in bound.items():
        rows("Version").filter(pk=pk).update(calls=calls_text)


def _flow_names(document: Any) -> Iterator[str]:
    if failure_flow := document.get("settings", {}).get("failure_flow"):
        yield failure_flow
    for node in document["nodes"]:
        given = node.get("settings", {})
        if node["type"] == "core.call_flow" and "{{" not in str(given["flow"]):
            yield str(given["flow"])
        elif node["type"] == "agent.ask":
            yield from (tool["flow"] for tool in given.get("tools", ()))


def _mark_signing_secrets(rows: Any) -> None:
    """Those of published flows and of unfinished runs. A draft or an old version is not in use."""
    versions = rows("Version").filter(document__contains=HMAC)
    in_use = models.Q(pk__in=rows("Flow").filter(archived=False).exclude(published=None).values("published"))
    in_use |= models.Q(pk__in=rows("Run").filter(finished_at=None).values("version"))
    used = {
        (place, node["settings"]["secret"])
        for place, text in versions.filter(in_use).values_list("flow__organization", "document").iterator()
        for node in json.loads(text)["nodes"]
        if node["type"] == HMAC and not node.get("disabled")
    }
    for place, name in used:
        rows("Secret").filter(organization=place, name=name).update(signing=True)


class Migration(migrations.Migration):
    dependencies = [
        ("automations", "0009_signals_and_removals"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Diagnosis",
            fields=[
                (
                    "flow",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="automations.flow",
                    ),
                ),
                ("problems", models.TextField(help_text="Sentences, as a JSON list. A flow that has none has no row.")),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="flow",
            name="draft_name",
            field=models.CharField(blank=True, help_text="The name that publishing will give it.", max_length=200),
        ),
        migrations.AddField(
            model_name="mark",
            name="last_flow",
            field=models.UUIDField(help_text="For what goes through all flows in turn.", null=True),
        ),
        migrations.AddField(
            model_name="secret",
            name="signing",
            field=models.BooleanField(default=False, help_text="Whether flows may sign any text with it."),
        ),
        migrations.AddField(
            model_name="version",
            name="calls",
            field=models.TextField(
                default="{}", help_text="The id of the flow that each name in it meant when it was made."
            ),
        ),
        migrations.AddField(
            model_name="version",
            name="lists",
            field=models.TextField(
                default="{}", help_text="The keys that renamed `list.only_new` nodes have taken along."
            ),
        ),
        migrations.RunPython(fill, migrations.RunPython.noop),
        migrations.AddIndex(
            model_name="flow",
            index=models.Index(
                condition=models.Q(("draft_name__gt", "")), fields=["draft_name"], name="automations_flow_renaming"
            ),
        ),
    ]
