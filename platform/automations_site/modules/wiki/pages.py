"""Reading and changing pages. Changes lock the organization, or two moves at once could make a cycle."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet

import automations
from automations import permissions, toolkit
from automations_site.modules.rows import Organization, User, find, lock, save, within
from automations_site.modules.shapes import Changes, Shape
from automations_site.modules.wiki.models import Page

VIEW, ADD, CHANGE, DELETE = (f"wiki.{action}_page" for action in ("view", "add", "change", "delete"))
CREATED, UPDATED, DELETED = "wiki.page_created", "wiki.page_updated", "wiki.page_deleted"


class PageSummary(Shape):
    id: int
    organization: str
    parent: int | None
    title: str


class WholePage(PageSummary):
    body: str


class PageChanges(Changes):
    """What is left out stays as it is. A `parent` of null moves the page to the top."""

    parent: toolkit.Integer | None = None

    def given(self, *ignored: str) -> dict[str, Any]:
        return super().given(*ignored) | self.model_dump(include={"parent"}, exclude_unset=True)


def summary(page: Page) -> PageSummary:
    return PageSummary(id=page.pk, organization=str(page.organization_id), parent=page.parent_id, title=page.title)


def whole(page: Page) -> WholePage:
    return WholePage(**dict(summary(page)), body=page.body)


def visible(user: User, only: Organization | None = None) -> QuerySet[Page]:
    return Page.objects.filter(organization__in=within(user, VIEW, only))


def trail(page: Page) -> list[tuple[int, str]]:
    """The ids and titles from the top down to the page."""
    rows = Page.objects.filter(organization=page.organization_id).values_list("id", "parent", "title")
    tree = {id: (parent, title) for id, parent, title in rows}
    found, id = [], page.pk
    while id in tree:
        parent, title = tree.pop(id)
        found.append((id, title))
        id = parent
    return found[::-1]


@transaction.atomic
def create(user: User, organization: Organization, **values: Any) -> Page:
    permissions.require(user, ADD, organization)
    lock(organization)
    return _write(CREATED, user, Page(organization=organization), values)


@transaction.atomic
def update(user: User, page: Page, **values: Any) -> Page:
    _begin(user, CHANGE, page)
    return _write(UPDATED, user, page, values)


@transaction.atomic
def delete(user: User, page: Page) -> WholePage:
    """Its children move up to its parent. Returns it as it was."""
    _begin(user, DELETE, page)
    for child in page.children.all():
        save(child, parent=page.parent)
        _announce(UPDATED, user, child)
    _announce(DELETED, user, page)
    last = whole(page)
    page.delete()
    return last


def _begin(user: User, permission: str, page: Page) -> None:
    permissions.require(user, permission, page.organization)
    lock(page.organization)
    lock(page)


def _write(event: str, user: User, page: Page, values: dict[str, Any]) -> Page:
    if values.get("parent") is not None:
        values["parent"] = find(visible(user, page.organization), values["parent"])
        if page.pk and page.pk in dict(trail(values["parent"])):
            raise automations.Invalid(f'"{page}" cannot be put under itself, or under a page that is below it.')
    if save(page, **values):
        _announce(event, user, page)
    return page


def _announce(event: str, user: User, page: Page) -> None:
    automations.emit(event, whole(page), organization=page.organization, actor=user)
