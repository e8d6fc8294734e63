from contextlib import suppress
from typing import Any, Self
from uuid import UUID

from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _

from automations.models.access import ORGANIZATION
from automations.models.ids import new_id
from automations.models.times import Moment
from automations.values import storable

_LIVE = models.Q(kind="flow", archived=False)


class FlowQuerySet(models.QuerySet["Flow"]):
    def live(self) -> Self:
        """Those that people see and edit. Each has a name of its own in its organization."""
        return self.filter(_LIVE)

    def with_key(self, key: str) -> Self:
        """The live one with this key. Until a file gives it one, a flow's id serves as its key."""
        match = models.Q(key=key, key__gt="")
        with suppress(ValueError):
            match |= models.Q(key="", pk=UUID(key))
        return self.live().filter(match)

    def holding(self, name: str) -> Self:
        """The live one that has this name, or whose draft has."""
        # The last condition is the index's, which SQLite cannot infer.
        return self.live().filter(models.Q(name=name) | models.Q(draft_name=name, draft_name__gt=""))


class Flow(models.Model):
    class Kind(models.TextChoices):
        FLOW = "flow"
        FILE = "file", "Holds the test runs of a file"
        SUBSCRIPTION = "subscription", "Delivers an outgoing webhook"

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    organization = models.ForeignKey(ORGANIZATION, models.CASCADE, related_name="+", verbose_name=_("organization"))
    kind = models.CharField(max_length=12, choices=Kind, default=Kind.FLOW)
    name = models.CharField(max_length=200, verbose_name=_("name"))
    # With defaults in the database, so that a process of the last release can still add a flow during a deploy.
    key = models.CharField(max_length=100, blank=True, default="", db_default="", help_text="Its file's `key`.")
    source = models.TextField(blank=True, default="", db_default="", help_text="The folder that it is imported from.")
    source_file = models.TextField(blank=True, default="", db_default="", help_text="Its file in that folder.")
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+", verbose_name=_("owner")
    )
    draft = models.TextField(default="null")
    draft_name = models.CharField(max_length=200, blank=True, help_text="The name that publishing will give it.")
    revision = models.IntegerField(default=0, help_text="Counts the draft's saves.")
    saved_by = models.TextField(blank=True)
    published = models.ForeignKey("Version", models.SET_NULL, null=True, blank=True, related_name="+")
    enabled = models.BooleanField(default=True, verbose_name=_("enabled"))
    # In place of deleting, which could fail the commit of a transaction that is starting a run.
    archived = models.BooleanField(default=False)
    was_enabled = models.BooleanField(default=True, db_default=True, help_text="Before it was archived.")
    request_key = models.CharField(
        max_length=64, blank=True, default="", db_default="", help_text="Of the request that made it, to know a repeat."
    )
    created_at = Moment(auto_now_add=True)
    updated_at = Moment(auto_now=True, verbose_name=_("updated at"))

    objects = FlowQuerySet.as_manager()

    class Meta:
        verbose_name, verbose_name_plural = _("flow"), _("flows")
        permissions = [
            ("run_flow", "Can run another's flow"),
            ("emit_event", "Can emit events"),
            ("send_signal", "Can send signals"),
            ("send_email", "Can send email from flows"),
        ]
        indexes = [
            models.Index(fields=["draft_name"], condition=models.Q(draft_name__gt=""), name="automations_flow_renaming")
        ]
        constraints = [
            models.UniqueConstraint(fields=["organization", "name"], condition=_LIVE, name="automations_flow_name"),
            models.UniqueConstraint(
                fields=["organization", "key"], condition=_LIVE & models.Q(key__gt=""), name="automations_flow_key"
            ),
            models.UniqueConstraint(
                fields=["request_key"], condition=_LIVE & models.Q(request_key__gt=""), name="automations_flow_request"
            ),
        ]

    def __str__(self) -> str:
        return self.name


def called(text: str) -> models.Q:
    """Matches a flow by its name or id."""
    match = models.Q(pk__in=[]) if "\0" in text else models.Q(name=storable(text))
    with suppress(ValueError):
        match |= models.Q(pk=UUID(text))
    return match


class Version(models.Model):
    """A flow file as it was published, or, without a number, as it was run once."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    flow = models.ForeignKey(Flow, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField(null=True)
    document = models.TextField()
    pins = models.TextField(default="{}", help_text="In a test, the outputs that stand in for nodes.")
    calls = models.TextField(default="{}", help_text="The id of the flow that each name in it meant when it was made.")
    lists = models.TextField(default="{}", help_text="The keys that renamed `list.only_new` nodes have taken along.")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = Moment(auto_now_add=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["flow", "number"], name="automations_version_number")]

    def __str__(self) -> str:
        return f"Version {self.number}" if self.number else "Unpublished"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise ValueError("A version never changes: runs and cached plans rely on it.")
        super().save(*args, **kwargs)


class Draft(models.Model):
    """A flow file as it was saved, or, without a revision, as it was set aside unsaved."""

    flow = models.ForeignKey(Flow, models.CASCADE, related_name="drafts")
    revision = models.IntegerField(null=True)
    document = models.TextField()
    size = models.PositiveIntegerField(help_text="The document's, in bytes.")
    saved_by = models.TextField(blank=True)
    saved_at = Moment()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return "Set aside" if self.revision is None else f"Draft, revision {self.revision}"


class Diagnosis(models.Model):
    """A flow's problems when they were last checked. Apart from the flow, whose row a host's transaction may lock."""

    flow = models.OneToOneField(Flow, models.CASCADE, primary_key=True, related_name="+")
    problems = models.TextField(help_text="Sentences, as a JSON list. A flow that has none has no row.")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.problems


class Webhook(models.Model):
    """Where a flow listens. Apart from the graph, so that an export holds no secret."""

    flow = models.OneToOneField(Flow, models.CASCADE, primary_key=True)
    # Null while the published version has another trigger. The secret is kept for when it comes back.
    path = models.CharField(max_length=300, unique=True, null=True)  # noqa: DJ001
    digest = models.CharField(max_length=64, blank=True)
    previous_digest = models.CharField(max_length=64, blank=True)
    previous_until = Moment(null=True)

    class Meta:
        verbose_name, verbose_name_plural = _("incoming webhook"), _("incoming webhooks")
        default_permissions = ()

    def __str__(self) -> str:
        return self.path or ""
