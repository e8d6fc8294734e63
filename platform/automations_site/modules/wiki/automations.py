from pydantic import Field

import automations
from automations import permissions, toolkit
from automations_site.modules.rows import find
from automations_site.modules.shapes import Shape
from automations_site.modules.wiki import pages
from automations_site.modules.wiki.models import Page
from automations_site.modules.wiki.pages import PageChanges, WholePage

_ALL = [pages.VIEW, pages.ADD, pages.CHANGE, pages.DELETE]
permissions.extend_roles(viewer=[pages.VIEW], builder=_ALL, admin=_ALL)

for _name in (pages.CREATED, pages.UPDATED, pages.DELETED):
    automations.event(_name, WholePage, permission=pages.VIEW)


class Create(Shape):
    title: toolkit.Text
    body: toolkit.Text = Field(default="", description="In Markdown.")
    parent: toolkit.Integer | None = Field(default=None, description="The id of the page to put it under.")


class OfPage(Shape):
    page: toolkit.Integer = Field(description="Its id.")

    def page_in(self, ctx: automations.Context) -> Page:
        return find(pages.visible(ctx.owner, ctx.organization), self.page)


class Update(PageChanges, OfPage):
    title: toolkit.Text | None = None
    body: toolkit.Text | None = None


@automations.node("wiki.create_page", effect="database", permission=pages.ADD)
def create_page(ctx: automations.Context, settings: Create) -> WholePage:
    """Create a wiki page."""
    return pages.whole(pages.create(ctx.owner, ctx.organization, **dict(settings)))


@automations.node("wiki.update_page", effect="database", permission=pages.CHANGE)
def update_page(ctx: automations.Context, settings: Update) -> WholePage:
    """Change a wiki page's title, text or parent."""
    return pages.whole(pages.update(ctx.owner, settings.page_in(ctx), **settings.given("page")))


@automations.node("wiki.delete_page", effect="database", permission=pages.DELETE)
def delete_page(ctx: automations.Context, settings: OfPage) -> WholePage:
    """Delete a wiki page, and give it as it was. The pages under it move up."""
    return pages.delete(ctx.owner, settings.page_in(ctx))
