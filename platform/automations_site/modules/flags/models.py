from django.core.validators import RegexValidator
from django.db import models

from automations_site.modules.rows import Owned, unique_name

_NAME = RegexValidator(r"^[A-Za-z0-9][A-Za-z0-9_.-]*\Z", 'Use letters and digits, and then also "_", "." and "-".')


class Flag(Owned):
    name = models.CharField(max_length=100, validators=[_NAME])
    description = models.CharField(max_length=500, blank=True)
    enabled = models.BooleanField(default=False)

    class Meta:
        default_permissions = ("view", "change")
        constraints = [unique_name("organization", "flags_flag_name")]

    def __str__(self) -> str:
        return self.name
