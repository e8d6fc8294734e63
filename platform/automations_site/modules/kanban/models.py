from django.conf import settings
from django.core.validators import MaxLengthValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from automations_site.modules.rows import Owned, unique_name


class Board(Owned):
    name = models.CharField(max_length=100)

    class Meta:
        verbose_name, verbose_name_plural = _("board"), _("boards")
        default_permissions = ("view", "change")
        constraints = [unique_name("organization", "kanban_board_name")]

    def __str__(self) -> str:
        return self.name


class Column(Owned):
    board = models.ForeignKey(Board, models.CASCADE, related_name="columns")
    name = models.CharField(max_length=100)
    position = models.PositiveSmallIntegerField(default=0)

    class Meta:
        verbose_name, verbose_name_plural = _("column"), _("columns")
        default_permissions = ()
        ordering = ["position", "id"]
        constraints = [unique_name("board", "kanban_column_name")]

    def __str__(self) -> str:
        return self.name


class Card(Owned):
    column = models.ForeignKey(Column, models.CASCADE, related_name="cards", verbose_name=_("column"))
    title = models.CharField(max_length=300, verbose_name=_("title"))
    description = models.TextField(blank=True, validators=[MaxLengthValidator(100_000)])
    assignee = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+", verbose_name=_("assignee")
    )

    class Meta:
        verbose_name, verbose_name_plural = _("card"), _("cards")
        default_permissions = ("add", "change", "delete")

    def __str__(self) -> str:
        return self.title

    @property
    def board(self) -> Board:
        return self.column.board
