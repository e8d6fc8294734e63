from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _

from automations.models.access import ORGANIZATION
from automations.models.ids import new_id
from automations.models.times import Moment


class Pairing(models.Model):
    """A user's own browser, in which their flows in one organization may act."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    organization = models.ForeignKey(ORGANIZATION, models.CASCADE, related_name="+", verbose_name=_("organization"))
    name = models.CharField(max_length=100, verbose_name=_("name"))
    digest = models.CharField(max_length=64, unique=True, help_text="Of the one-time code, and then of the token.")
    code_until = Moment(null=True, help_text="Null once the code has been used.")
    seen_at = Moment(_("last seen"), null=True)
    created_at = Moment(auto_now_add=True)

    class Meta:
        verbose_name, verbose_name_plural = _("paired browser"), _("paired browsers")
        default_permissions = ()

    def __str__(self) -> str:
        return self.name


class BrowserCommand(models.Model):
    """On its way from a worker to a paired browser and back. The worker deletes it once it has the answer."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    pairing = models.ForeignKey(Pairing, models.CASCADE, related_name="commands")
    expires_at = Moment()
    taken = models.BooleanField(default=False)
    request = models.TextField()
    answer = models.TextField(blank=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.id)
