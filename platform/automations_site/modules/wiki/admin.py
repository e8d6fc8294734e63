from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

import automations
from automations import permissions, screens
from automations_site.modules.pages import Data, Fields, Paragraphs, ShownAdmin
from automations_site.modules.rows import Organization, find, lock
from automations_site.modules.wiki import pages
from automations_site.modules.wiki.markdown import to_html
from automations_site.modules.wiki.models import Page


class PageAdmin(ShownAdmin):
    list_display = ["link", "parent", "organization"]
    search_fields = ("title", "body")
    ordering = ("title",)
    view_permissions = (pages.VIEW,)
    change_permission = pages.ADD
    rights = {"change": pages.CHANGE, "delete": pages.DELETE}
    empty_text = gettext_lazy("Pages are written in Markdown, by people or by flows, and can be put under each other.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Page]:
        return pages.visible(request.user).select_related("organization", "parent").defer("body", "parent__body")

    def show(self, request: HttpRequest, obj: Page) -> HttpResponse:
        return self.render(
            request,
            "page",
            obj.title,
            page=obj,
            html=to_html(obj.body),
            crumbs=self.crumbs(request, obj),
            below=obj.children.order_by("title").values_list("id", "title"),
            may_add=permissions.allowed(request.user, pages.ADD, obj.organization),
            may_change=self.offers(request, obj, "change"),
        )

    def crumbs(self, request: HttpRequest, obj: Page | None) -> list[tuple[str, str]]:
        above = pages.trail(obj)[:-1] if obj else []
        return [self.list_crumb(), *((self.show_url(id), title) for id, title in above)]

    def form_fields(self, request: HttpRequest, obj: Page | None) -> Fields:
        return {
            "title": forms.CharField(label=_("Title"), initial=obj and obj.title),
            "parent": forms.TypedChoiceField(
                label=_("Parent"),
                choices=[("", _("None")), *self._parents(request, obj)],
                coerce=int,
                empty_value=None,
                required=False,
                initial=obj.parent_id if obj else request.GET.get("parent"),
            ),
            "body": Paragraphs(
                label=_("Body"),
                rows=22,
                css_class="automations-source",
                initial=obj and obj.body,
                help_text=_("Markdown. HTML is shown as text."),
            ),
        }

    def _parents(self, request: HttpRequest, obj: Page | None) -> list[Any]:
        """Under the names of their organizations, if the user has to choose one."""
        organizations = [obj.organization] if obj else self.organizations(request)
        groups: dict[Any, list[tuple[int, str]]] = {each.pk: [] for each in organizations}
        rows = pages.visible(request.user).filter(organization__in=organizations).order_by("title")
        for organization_id, id, title in rows.values_list("organization", "id", "title"):
            groups[organization_id].append((id, title))
        if len(organizations) == 1:
            return groups[organizations[0].pk]
        return [(str(each), groups[each.pk]) for each in organizations if groups[each.pk]]

    def submit(self, request: HttpRequest, obj: Page | None, data: Data) -> Page:
        organization = data.pop("organization")
        if obj:
            return pages.update(request.user, obj, **data)
        if (
            data["parent"]
            and (parent := find(pages.visible(request.user), data["parent"])).organization != organization
        ):
            problem = _('"%(parent)s" is in %(theirs)s. Choose that organization, or a parent in %(chosen)s.')
            raise automations.Invalid(
                problem % {"parent": parent, "theirs": parent.organization, "chosen": organization}
            )
        return pages.create(request.user, organization, **data)

    def likely_organization(self, request: HttpRequest) -> Organization | None:
        parent = self.get_object(request, request.GET.get("parent", ""))
        return parent and parent.organization

    def lock(self, obj: Page) -> None:
        lock(obj.organization)  # as every change of a page does first

    def removal_note(self, obj: Page) -> str:
        return _("The pages below it will move up.") if obj.children.exists() else ""

    def remove(self, request: HttpRequest, obj: Page) -> None:
        pages.delete(request.user, obj)


screens.add_admin_page(Page, PageAdmin)
