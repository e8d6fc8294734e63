from django.core.validators import RegexValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from automations_site.modules.rows import Owned, unique_name

_NAME = RegexValidator(r"^[A-Za-z0-9][A-Za-z0-9_.-]*\Z", 'Use letters and digits, and then also "_", "." and "-".')


class Flag(Owned):
    name = models.CharField(max_length=100, validators=[_NAME], verbose_name=_("name"))
    description = models.CharField(max_length=500, blank=True, verbose_name=_("description"))
    enabled = models.BooleanField(default=False, verbose_name=_("enabled"))

    class Meta:
        verbose_name, verbose_name_plural = _("flag"), _("flags")
        default_permissions = ("view", "change")
        constraints = [unique_name("organization", "flags_flag_name")]

    def __str__(self) -> str:
        return self.name
