from uuid import UUID

from django.conf import settings
from django.contrib.auth.models import Permission
from django.db import models
from django.utils.translation import gettext_lazy as _

from automations.conf import config
from automations.models.ids import new_id
from automations.models.times import Moment

ORGANIZATION = config().organization_model


class Organization(models.Model):
    DEFAULT_ID = UUID(int=0)

    id = models.UUIDField(primary_key=True, default=new_id, editable=False, verbose_name=_("id"))
    name = models.CharField(max_length=200, unique=True, verbose_name=_("name"))

    class Meta:
        verbose_name, verbose_name_plural = _("organization"), _("organizations")
        swappable = "AUTOMATIONS_ORGANIZATION_MODEL"

    def __str__(self) -> str:
        return self.name


class Role(models.Model):
    organization = models.ForeignKey(ORGANIZATION, models.CASCADE, related_name="+", verbose_name=_("organization"))
    name = models.CharField(max_length=100, verbose_name=_("name"))
    permissions = models.ManyToManyField(Permission, blank=True, related_name="+")

    class Meta:
        verbose_name, verbose_name_plural = _("role"), _("roles")
        constraints = [models.UniqueConstraint(fields=["organization", "name"], name="automations_role_name")]

    def __str__(self) -> str:
        return self.name


class Membership(models.Model):
    organization = models.ForeignKey(ORGANIZATION, models.CASCADE, related_name="+", verbose_name=_("organization"))
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", verbose_name=_("user"))
    roles = models.ManyToManyField(Role, blank=True, related_name="memberships")
    is_service = models.BooleanField(
        default=False, editable=False, help_text="A user made to own flows.", verbose_name=_("is service")
    )

    class Meta:
        verbose_name, verbose_name_plural = _("member"), _("members")
        constraints = [models.UniqueConstraint(fields=["user", "organization"], name="automations_member_once")]

    def __str__(self) -> str:
        return f"{self.user} in {self.organization}"


class Removal(models.Model):
    """A user who was removed from the default organization, of which all others are members."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True, related_name="+")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.user)


class Token(models.Model):
    """Signs a user in to the REST API. Only its hash is kept."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", verbose_name=_("user"))
    name = models.CharField(max_length=100, blank=True)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    read_only = models.BooleanField(default=False, verbose_name=_("read only"))
    expires_at = Moment(verbose_name=_("expires at"))
    created_at = Moment(auto_now_add=True)

    class Meta:
        verbose_name, verbose_name_plural = _("token"), _("tokens")

    def __str__(self) -> str:
        return self.name or f"Token {self.pk}"
