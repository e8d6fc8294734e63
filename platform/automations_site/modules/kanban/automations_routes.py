from pydantic import Field

from automations import routes, toolkit
from automations_site.modules.kanban import boards, cards
from automations_site.modules.kanban.cards import CardSummary
from automations_site.modules.kanban.models import Board, Column
from automations_site.modules.rows import User, find
from automations_site.modules.shapes import Changes, Discarding, Shape


class ColumnSummary(Shape, from_attributes=True):
    id: int
    name: str
    position: int


class BoardSummary(Shape):
    id: int
    organization: str
    name: str
    columns: list[ColumnSummary]


class BoardName(Shape):
    name: str


class NewBoard(BoardName, routes.InOrganization):
    columns: list[str] = list(boards.USUAL_COLUMNS)


class NewColumn(Shape):
    name: str
    position: toolkit.Integer | None = Field(default=None, description="From 1. By default, the last.")


class ColumnChanges(Changes):
    name: str | None = None
    position: toolkit.Integer | None = None


class NewCard(Shape):
    title: str
    description: str = ""
    column: str = Field(default="", description="Its name. By default, the first.")
    assignee: str = Field(default="", description="A user name.")


class CardChanges(Changes):
    title: str | None = None
    description: str | None = None
    column: str | None = Field(default=None, min_length=1, description="Its name.")
    assignee: str | None = Field(default=None, description="A user name, or empty for nobody.")


def _summary(board: Board) -> BoardSummary:
    columns = [ColumnSummary.model_validate(each) for each in board.columns.all()]
    return BoardSummary(id=board.pk, organization=str(board.organization_id), name=board.name, columns=columns)


@routes.route("GET", "kanban/boards/", routes.Page[BoardSummary])
def list_boards(user: User, query: routes.Paging) -> routes.Rows:
    """Boards, with their columns."""
    return routes.Rows(boards.visible(user).prefetch_related("columns"), _summary)


@routes.route("POST", "kanban/boards/", BoardSummary, status=201)
def create_board(user: User, body: NewBoard) -> BoardSummary:
    """Make a board."""
    return _summary(boards.create(user, body.organization_of(user), body.name, body.columns))


@routes.route("GET", "kanban/boards/<int:board>/", BoardSummary)
def get_board(user: User, board: int) -> BoardSummary:
    """One board."""
    return _summary(find(boards.visible(user), board))


@routes.route("PUT", "kanban/boards/<int:board>/", BoardSummary)
def rename_board(user: User, board: int, body: BoardName) -> BoardSummary:
    """Rename a board."""
    return _summary(boards.rename(user, find(boards.visible(user), board), body.name))


@routes.route("DELETE", "kanban/boards/<int:board>/", routes.Gone)
def delete_board(user: User, board: int, query: Discarding) -> routes.Gone:
    """Delete a board."""
    boards.delete(user, find(boards.visible(user), board), discard=query.discard)
    return routes.Gone(deleted=str(board))


@routes.route("POST", "kanban/boards/<int:board>/columns/", ColumnSummary, status=201)
def create_column(user: User, board: int, body: NewColumn) -> ColumnSummary:
    """Add a column to a board."""
    column = Column(board=find(boards.visible(user), board))
    return ColumnSummary.model_validate(boards.save_column(user, column, body.name, body.position))


@routes.route("PUT", "kanban/columns/<int:column>/", ColumnSummary)
def update_column(user: User, column: int, body: ColumnChanges) -> ColumnSummary:
    """Rename or move a column."""
    found = find(boards.visible_columns(user), column)
    return ColumnSummary.model_validate(boards.save_column(user, found, body.name, body.position))


@routes.route("DELETE", "kanban/columns/<int:column>/", routes.Gone)
def delete_column(user: User, column: int, query: Discarding) -> routes.Gone:
    """Delete a column."""
    boards.delete_column(user, find(boards.visible_columns(user), column), discard=query.discard)
    return routes.Gone(deleted=str(column))


@routes.route("GET", "kanban/boards/<int:board>/cards/", routes.Page[CardSummary])
def list_cards(user: User, board: int, query: routes.Paging) -> routes.Rows:
    """A board's cards."""
    return routes.Rows(cards.visible(user).filter(column__board=find(boards.visible(user), board)), cards.summary)


@routes.route("POST", "kanban/boards/<int:board>/cards/", CardSummary, status=201)
def create_card(user: User, board: int, body: NewCard) -> CardSummary:
    """Put a new card on a board."""
    return cards.summary(cards.create(user, find(boards.visible(user), board), **dict(body)))


@routes.route("GET", "kanban/cards/<int:card>/", CardSummary)
def get_card(user: User, card: int) -> CardSummary:
    """One card."""
    return cards.summary(find(cards.visible(user), card))


@routes.route("PUT", "kanban/cards/<int:card>/", CardSummary)
def update_card(user: User, card: int, body: CardChanges) -> CardSummary:
    """Edit, move or assign a card."""
    return cards.summary(cards.change(user, find(cards.visible(user), card), **body.given()))


@routes.route("DELETE", "kanban/cards/<int:card>/", routes.Gone)
def delete_card(user: User, card: int) -> routes.Gone:
    """Delete a card."""
    cards.delete(user, find(cards.visible(user), card))
    return routes.Gone(deleted=str(card))
