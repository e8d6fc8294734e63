from django.core.validators import MaxLengthValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from automations_site.modules.rows import Owned


class Page(Owned):
    parent = models.ForeignKey(
        "self", models.RESTRICT, null=True, blank=True, related_name="children", verbose_name=_("parent")
    )
    title = models.CharField(max_length=200)
    body = models.TextField(blank=True, validators=[MaxLengthValidator(100_000)])

    class Meta:
        verbose_name, verbose_name_plural = _("page"), _("pages")

    def __str__(self) -> str:
        return self.title
