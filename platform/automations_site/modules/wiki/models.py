from django.core.validators import MaxLengthValidator
from django.db import models

from automations_site.modules.rows import Owned


class Page(Owned):
    parent = models.ForeignKey("self", models.RESTRICT, null=True, blank=True, related_name="children")
    title = models.CharField(max_length=200)
    body = models.TextField(blank=True, validators=[MaxLengthValidator(100_000)])

    def __str__(self) -> str:
        return self.title
