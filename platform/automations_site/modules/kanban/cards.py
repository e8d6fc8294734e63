"""Reading and changing cards."""

from django.db import transaction
from django.db.models import QuerySet

import automations
from automations import permissions
from automations_site.modules.kanban import boards
from automations_site.modules.kanban.models import Board, Card
from automations_site.modules.rows import Organization, User, lock, save, within
from automations_site.modules.shapes import Shape

ADD, CHANGE, DELETE = (f"kanban.{action}_card" for action in ("add", "change", "delete"))
CREATED, UPDATED, MOVED, ASSIGNED, DELETED = (
    f"kanban.card_{what}" for what in ("created", "updated", "moved", "assigned", "deleted")
)


class CardSummary(Shape):
    id: int
    board: str
    column: str
    title: str
    description: str
    assignee: str | None


class MovedCard(CardSummary):
    previous_column: str


def summary(card: Card) -> CardSummary:
    return CardSummary(
        id=card.pk,
        board=card.board.name,
        column=card.column.name,
        title=card.title,
        description=card.description,
        assignee=card.assignee.get_username() if card.assignee else None,
    )


def visible(user: User, only: Organization | None = None) -> QuerySet[Card]:
    rows = Card.objects.filter(organization__in=within(user, boards.VIEW, only))
    return rows.select_related("column__board", "assignee")


@transaction.atomic
def create(user: User, board: Board, title: str, description: str = "", column: str = "", assignee: str = "") -> Card:
    boards.begin(user, ADD, board)
    card = Card(organization=board.organization, column=boards.column_of(board, column))
    save(card, title=title, description=description, assignee=_member(card, assignee))
    _announce(CREATED, user, card)
    if assignee:
        _announce(ASSIGNED, user, card)
    return card


@transaction.atomic
def change(user: User, card: Card, column: str | None = None, assignee: str | None = None, **texts: str) -> Card:
    """Each kind of change has an event of its own, and what stays the same has none."""
    _begin(user, CHANGE, card)
    before = summary(card)
    if column not in (None, before.column):
        save(card, column=boards.column_of(card.board, column or ""))
    if assignee not in (None, before.assignee):  # who has left the organization may stay on their cards
        save(card, assignee=_member(card, assignee or ""))
    if save(card, **texts):
        _announce(UPDATED, user, card)
    after = summary(card)
    if after.column != before.column:
        _announce(MOVED, user, card, previous_column=before.column)
    if after.assignee != before.assignee:
        _announce(ASSIGNED, user, card)
    return card


@transaction.atomic
def delete(user: User, card: Card) -> None:
    _begin(user, DELETE, card)
    _announce(DELETED, user, card)
    card.delete()


def _begin(user: User, permission: str, card: Card) -> None:
    boards.begin(user, permission, card.board)
    lock(card)


def _member(card: Card, name: str) -> User | None:
    return permissions.find_member(card.organization, name) if name else None


def _announce(event: str, user: User, card: Card, **more: str) -> None:
    automations.emit(event, dict(summary(card), **more), organization=card.organization, actor=user)
