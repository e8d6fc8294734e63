from django.db import models
from django.utils.translation import gettext_lazy as _

from automations.models.access import ORGANIZATION
from automations.models.times import Moment


class Secret(models.Model):
    organization = models.ForeignKey(
        ORGANIZATION, models.CASCADE, related_name="+", db_index=False, verbose_name=_("organization")
    )
    name = models.CharField(max_length=100, verbose_name=_("name"))
    hosts = models.TextField(help_text="Where it may be sent, as a JSON list.")
    # Names, not a relation: deleting a role must not open the secret to everyone, and a backend may have its own.
    roles = models.TextField(help_text="Whose flows may use it, as a JSON list. Empty means any member's.")
    signing = models.BooleanField(
        default=False, help_text="Whether flows may sign any text with it.", verbose_name=_("signing")
    )
    ciphertext = models.TextField()
    previous = models.TextField(blank=True, help_text="The value before, which signatures may use for a while.")
    previous_until = Moment(null=True)
    updated_at = Moment(auto_now=True)

    class Meta:
        verbose_name, verbose_name_plural = _("secret"), _("secrets")
        default_permissions = ("change",)
        constraints = [models.UniqueConstraint(fields=["organization", "name"], name="automations_secret_name")]

    def __str__(self) -> str:
        return self.name


class Grant(models.Model):
    """The OAuth2 tokens that a secret has bought."""

    secret = models.ForeignKey(Secret, models.CASCADE, related_name="grants", db_index=False)
    key = models.CharField(max_length=64)
    ciphertext = models.TextField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["secret", "key"], name="automations_grant_key")]

    def __str__(self) -> str:
        return self.key
