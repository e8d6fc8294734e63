from typing import Annotated

from pydantic import Field

import automations
from automations import permissions, toolkit
from automations_site.modules.kanban import boards, cards
from automations_site.modules.kanban.cards import CardSummary, MovedCard
from automations_site.modules.rows import find
from automations_site.modules.shapes import Changes, Shape

_ALL = [boards.VIEW, boards.CHANGE, cards.ADD, cards.CHANGE, cards.DELETE]
permissions.extend_roles(viewer=[boards.VIEW], builder=_ALL, admin=_ALL)

for _name in (cards.CREATED, cards.UPDATED, cards.ASSIGNED, cards.DELETED):
    automations.event(_name, CardSummary, permission=boards.VIEW)
automations.event(cards.MOVED, MovedCard, permission=boards.VIEW)


class Create(Shape):
    board: toolkit.Text = Field(description="Its name.")
    column: toolkit.Text = Field(default="", description="Its name. By default, the first.")
    title: toolkit.Text
    description: toolkit.Text = ""


class OfCard(Changes):
    card: toolkit.Integer = Field(description="Its id.")


class Move(OfCard):
    column: toolkit.Text = Field(min_length=1, description="Its name.")


class Assign(OfCard):
    assignee: Annotated[toolkit.Text, toolkit.Picker("user")] = Field(description="Empty for nobody.")


class Update(OfCard):
    title: toolkit.Text | None = None
    description: toolkit.Text | None = None


@automations.node("kanban.create_card", effect="database", permission=cards.ADD)
def create_card(ctx: automations.Context, settings: Create) -> CardSummary:
    """Put a new card on a board."""
    board = find(boards.visible(ctx.owner, ctx.organization), settings.board)
    return cards.summary(cards.create(ctx.owner, board, settings.title, settings.description, settings.column))


@automations.node("kanban.move_card", effect="database", permission=cards.CHANGE)
def move_card(ctx: automations.Context, settings: Move) -> CardSummary:
    """Move a card to another column of its board."""
    return _change(ctx, settings)


@automations.node("kanban.assign_card", effect="database", permission=cards.CHANGE)
def assign_card(ctx: automations.Context, settings: Assign) -> CardSummary:
    """Give a card to a member, or to nobody."""
    return _change(ctx, settings)


@automations.node("kanban.update_card", effect="database", permission=cards.CHANGE)
def update_card(ctx: automations.Context, settings: Update) -> CardSummary:
    """Change a card's title or description."""
    return _change(ctx, settings)


def _change(ctx: automations.Context, settings: OfCard) -> CardSummary:
    card = find(cards.visible(ctx.owner, ctx.organization), settings.card)
    return cards.summary(cards.change(ctx.owner, card, **settings.given("card")))
