from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _

from automations.models.flows import Flow
from automations.models.times import Moment


class Tally(models.Model):
    """How a flow's runs ended in one hour. It outlives them, and spares the overview from reading them."""

    flow = models.ForeignKey(Flow, models.CASCADE, related_name="+", db_index=False)
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.DO_NOTHING, null=True, related_name="+", db_constraint=False, db_index=False
    )
    hour = models.IntegerField(help_text="Since 1970.")
    succeeded = models.BigIntegerField(default=0)
    failed = models.BigIntegerField(default=0)
    cancelled = models.BigIntegerField(default=0)
    seconds = models.FloatField(default=0, help_text="What those that succeeded took, in all.")

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["hour", "flow"], name="automations_tally_hour")]

    def __str__(self) -> str:
        return str(self.hour)


class Overview(Tally):
    """Gives the overview page its place in admin."""

    class Meta:
        verbose_name, verbose_name_plural = _("overview"), _("overview")
        proxy = True
        default_permissions = ()


class Mark(models.Model):
    """When something last happened, or up to when it has been done."""

    name = models.CharField(max_length=20, primary_key=True)
    at = Moment()
    last_flow = models.UUIDField(null=True, help_text="For what goes through all flows in turn.")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name
