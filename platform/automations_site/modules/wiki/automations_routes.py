from automations import routes, toolkit
from automations_site.modules.rows import User, find
from automations_site.modules.wiki import pages
from automations_site.modules.wiki.pages import PageChanges, PageSummary, WholePage


class NewPage(routes.InOrganization):
    title: str
    body: str = ""
    parent: toolkit.Integer | None = None


class PageEdit(PageChanges):
    title: str | None = None
    body: str | None = None


@routes.route("GET", "wiki/pages/", routes.Page[PageSummary])
def list_pages(user: User, query: routes.Paging) -> routes.Rows:
    """Wiki pages, without their text."""
    return routes.Rows(pages.visible(user).defer("body"), pages.summary)


@routes.route("POST", "wiki/pages/", WholePage, status=201)
def create_page(user: User, body: NewPage) -> WholePage:
    """Make a wiki page."""
    return pages.whole(pages.create(user, body.organization_of(user), **body.model_dump(exclude={"organization"})))


@routes.route("GET", "wiki/pages/<int:page>/", WholePage)
def get_page(user: User, page: int) -> WholePage:
    """One wiki page, with its Markdown."""
    return pages.whole(find(pages.visible(user), page))


@routes.route("PUT", "wiki/pages/<int:page>/", WholePage)
def update_page(user: User, page: int, body: PageEdit) -> WholePage:
    """Change what is given. A `parent` of null moves the page to the top."""
    return pages.whole(pages.update(user, find(pages.visible(user), page), **body.given()))


@routes.route("DELETE", "wiki/pages/<int:page>/", routes.Gone)
def delete_page(user: User, page: int) -> routes.Gone:
    """Delete a wiki page. The pages under it move up."""
    pages.delete(user, find(pages.visible(user), page))
    return routes.Gone(deleted=str(page))
