from django import forms
from django.contrib import admin, messages
from django.db.models import Count, Prefetch, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

import automations
from automations import permissions, screens
from automations_site.modules.kanban import boards, cards
from automations_site.modules.kanban.models import Board, Card, Column
from automations_site.modules.pages import Data, Fields, Paragraphs, PartAdmin, ShownAdmin, for_all, loss_note
from automations_site.modules.rows import find

MOST_SHOWN = 100  # cards in a column


def _cards_go(count: int) -> str:
    return ngettext("%(count)s card will go too.", "%(count)s cards will go too.", count)


class MoveForm(forms.Form):
    card = forms.IntegerField()
    column = forms.CharField(strip=False)


class BoardAdmin(ShownAdmin):
    list_display = ["link", "organization"]
    search_fields = ordering = ("name",)
    view_permissions = (boards.VIEW,)
    change_permission = boards.CHANGE
    rights = for_all(boards.CHANGE)
    empty_text = gettext_lazy("A board has columns of cards, which people and flows add and move.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Board]:
        return boards.visible(request.user).select_related("organization")

    def show(self, request: HttpRequest, obj: Board) -> HttpResponse:
        if request.method == "POST":
            try:
                self._move(request, obj)
            except automations.Error as error:
                messages.error(request, str(error))
            return redirect(request.path)
        newest = Card.objects.select_related("assignee").order_by("-id")[:MOST_SHOWN]
        columns = obj.columns.annotate(total=Count("cards")).order_by("position")
        needs = {"arrange": boards.CHANGE, "add": cards.ADD, "move": cards.CHANGE}
        return self.render(
            request,
            "board",
            obj.name,
            board=obj,
            columns=columns.prefetch_related(Prefetch("cards", newest, to_attr="shown")),
            may={name: permissions.allowed(request.user, each, obj.organization) for name, each in needs.items()},
        )

    def _move(self, request: HttpRequest, board: Board) -> None:
        if not (form := MoveForm(request.POST)).is_valid():
            raise automations.Invalid(_("Choose a card and a column."))
        card = find(cards.visible(request.user).filter(column__board=board), form.cleaned_data["card"])
        cards.change(request.user, card, form.cleaned_data["column"])

    def form_fields(self, request: HttpRequest, obj: Board | None) -> Fields:
        return {"name": forms.CharField(label=_("Name"), initial=obj and obj.name)}

    def submit(self, request: HttpRequest, obj: Board | None, data: Data) -> Board:
        if obj:
            return boards.rename(request.user, obj, data["name"])
        return boards.create(request.user, data["organization"], data["name"])

    def removal_note(self, obj: Board) -> str:
        return loss_note(Card.objects.filter(column__board=obj), _cards_go)

    def remove(self, request: HttpRequest, obj: Board) -> None:
        boards.delete(request.user, obj, discard=True)


class ColumnAdmin(PartAdmin):
    whole = "board"
    rights = for_all(boards.CHANGE)
    view_permissions = (boards.VIEW,)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Column]:
        return boards.visible_columns(request.user).select_related("board")

    def form_fields(self, request: HttpRequest, obj: Column | None) -> Fields:
        return {
            "name": forms.CharField(label=_("Name"), initial=obj and obj.name),
            "position": forms.IntegerField(
                label=_("Position"), initial=obj and obj.position, required=False, help_text=_("1 is the first.")
            ),
        }

    def submit(self, request: HttpRequest, obj: Column | None, data: Data) -> None:
        column = obj or Column(board=self.whole_of(request, obj))
        boards.save_column(request.user, column, data["name"], data["position"])

    def removal_note(self, obj: Column) -> str:
        return loss_note(obj.cards.all(), _cards_go)

    def remove(self, request: HttpRequest, obj: Column) -> None:
        boards.delete_column(request.user, obj, discard=True)


class CardAdmin(PartAdmin):
    whole = "board"
    list_display = ["title", "on_board", "column", "assignee"]
    search_fields = ("title",)
    lookups = ("column",)
    rights = {"add": cards.ADD, "change": cards.CHANGE, "delete": cards.DELETE}
    view_permissions = (boards.VIEW,)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Card]:
        return cards.visible(request.user)

    @admin.display(description=gettext_lazy("board"))
    def on_board(self, card: Card) -> Board:
        return card.board

    def form_fields(self, request: HttpRequest, obj: Card | None) -> Fields:
        now = dict(cards.summary(obj)) if obj else {"column": request.GET.get("column")}
        columns = [(each.name, each.name) for each in self.whole_of(request, obj).columns.all()]
        return {
            "title": forms.CharField(label=_("Title"), initial=now.get("title")),
            "description": Paragraphs(label=_("Description"), initial=now.get("description")),
            "column": forms.ChoiceField(label=_("Column"), choices=columns, initial=now["column"]),
            "assignee": forms.CharField(
                label=_("Assignee"), initial=now.get("assignee"), required=False, help_text=_("A user name.")
            ),
        }

    def submit(self, request: HttpRequest, obj: Card | None, data: Data) -> None:
        del data["organization"]  # it is the board's
        if obj:
            cards.change(request.user, obj, **data)
        else:
            cards.create(request.user, self.whole_of(request, obj), **data)

    def remove(self, request: HttpRequest, obj: Card) -> None:
        cards.delete(request.user, obj)


screens.add_admin_page(Board, BoardAdmin)
screens.add_admin_page(Column, ColumnAdmin)
screens.add_admin_page(Card, CardAdmin)
