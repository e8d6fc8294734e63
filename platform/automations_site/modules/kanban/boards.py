"""Boards and their columns. Every change to a board or its cards locks the board first."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet

import automations
from automations import permissions
from automations_site.modules.kanban.models import Board, Card, Column
from automations_site.modules.rows import Organization, User, find, lock, refuse_loss, save, within

VIEW, CHANGE = "kanban.view_board", "kanban.change_board"
USUAL_COLUMNS = ("To do", "Doing", "Done")
MOST_COLUMNS = 50


def visible(user: User, only: Organization | None = None) -> QuerySet[Board]:
    return Board.objects.filter(organization__in=within(user, VIEW, only))


def visible_columns(user: User) -> QuerySet[Column]:
    return Column.objects.filter(board__in=visible(user))


def column_of(board: Board, name: str) -> Column:
    """With no name, the first."""
    if name:
        return find(board.columns.all(), name)
    if first := board.columns.first():
        return first
    raise automations.Invalid(f'"{board}" has no column yet.')


def begin(user: User, permission: str, board: Board) -> None:
    permissions.require(user, permission, board.organization)
    lock(board)


@transaction.atomic
def create(user: User, organization: Organization, name: str, columns: Sequence[str] = USUAL_COLUMNS) -> Board:
    permissions.require(user, CHANGE, organization)
    board = Board(organization=organization)
    save(board, name=name)
    for column in columns:
        save_column(user, Column(board=board), column)
    return board


@transaction.atomic
def rename(user: User, board: Board, name: str) -> Board:
    begin(user, CHANGE, board)
    save(board, name=name)
    return board


@transaction.atomic
def delete(user: User, board: Board, *, discard: bool) -> None:
    begin(user, CHANGE, board)
    refuse_loss(Card.objects.filter(column__board=board), board, discard=discard)
    board.delete()


@transaction.atomic
def save_column(user: User, column: Column, name: str | None = None, position: int | None = None) -> Column:
    """`position` counts from 1. Without it, a new column comes last and another stays where it is."""
    board = column.board
    begin(user, CHANGE, board)
    if column.pk:
        lock(column)
    order = list(board.columns.all())
    if not column.pk:
        if len(order) >= MOST_COLUMNS:
            raise automations.Invalid(f"A board has at most {MOST_COLUMNS} columns.")
        order.append(column)
    save(column, organization=board.organization, name=column.name if name is None else name)
    if position is not None:
        if not 1 <= position <= len(order):
            raise automations.Invalid(f"position: Give a number from 1 to {len(order)}.")
        order.remove(column)
        order.insert(position - 1, column)
    _number(order)
    return order[order.index(column)]


@transaction.atomic
def delete_column(user: User, column: Column, *, discard: bool) -> None:
    begin(user, CHANGE, column.board)
    refuse_loss(column.cards.all(), column, discard=discard)
    column.delete()
    _number(list(column.board.columns.all()))


def _number(columns: list[Column]) -> None:
    for position, column in enumerate(columns, 1):
        column.position = position
    Column.objects.bulk_update(columns, ["position"])
