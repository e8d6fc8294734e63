import pytest

import automations
from tests.modules.conftest import hold
from tests.organizations import grant, leave

EDITS = ("PUT", "DELETE")


@pytest.fixture
def board(owner):
    return owner.make("kanban/boards/", name="Work")


def test_each_node_changes_a_card_and_each_real_change_has_its_event(owner, outsider, board):
    for person in (owner, outsider):
        person.listen(*(f"kanban.card_{what}" for what in ("created", "moved", "assigned", "updated", "deleted")))
    card = owner.node("kanban.create_card", board="Work", column="Doing", title=7, description="Text")["id"]
    for _ in range(2):
        owner.node("kanban.move_card", card=card, column="Done")
        owner.node("kanban.assign_card", card=card, assignee="teammate")
        last = owner.node("kanban.update_card", card=str(card), title="New")
    assert list(last.values()) == [card, "Work", "Done", "New", "Text", "teammate"]
    owner.ok("DELETE", f"kanban/cards/{card}/")
    heard = owner.heard()
    assert [name.removeprefix("kanban.card_") for name, _ in heard] == [
        "created",
        "moved",
        "assigned",
        "updated",
        "deleted",
    ]
    assert (heard[1][1]["previous_column"], heard[-1][1], outsider.heard()) == ("Doing", last, [])


def test_a_card_goes_only_to_members_and_columns_that_exist(acme, owner, board):
    card = owner.ok("POST", f"kanban/boards/{board['id']}/cards/", title="a", assignee="teammate")
    path = f"kanban/cards/{card['id']}/"
    assert 'no member "outsider"' in owner.refusal("PUT", path, column="Done", assignee="outsider")
    assert owner.node("kanban.move_card", card=card["id"], column="Dne") == 'There is no column "Dne".'
    assert owner.node("kanban.create_card", board="Work", title="").startswith("title:")
    leave(acme.teammate)
    assert owner.ok("PUT", path, assignee="teammate") == card
    assert owner.node("kanban.assign_card", card=card["id"], assignee="")["assignee"] is None


def test_who_may_do_what(acme, owner, teammate, outsider, board):
    path, column = f"kanban/boards/{board['id']}/", f"kanban/columns/{board['columns'][1]['id']}/"
    card = owner.node("kanban.create_card", board="Work", title="a")["id"]

    def answers(person):
        return [
            person.call("GET", f"{path}cards/").status_code,
            person.call("PUT", path, name="Work").status_code,
            person.call("POST", f"{path}cards/", title="b").status_code,
            person.call("POST", f"{path}columns/", name="b").status_code,
            *(person.call(method, each).status_code for each in (column, f"kanban/cards/{card}/") for method in EDITS),
            person.call("DELETE", path, discard=True).status_code,
        ]

    assert (answers(teammate), answers(outsider)) == ([200, *[403] * 8], [404] * 9)
    assert "There is no card" in outsider.node("kanban.update_card", card=card, title="b")
    grant(acme.teammate, acme.org, "add_flow")
    assert "lacks the permission kanban.add_card" in teammate.node("kanban.create_card", board="Work", title="b")
    hold(acme.teammate, acme.org, "teammate")
    with pytest.raises(automations.Denied, match="view_board"):
        teammate.listen("kanban.card_created")
    assert set(answers(owner)) == {200, 201}


def test_a_run_stays_in_its_organization_though_its_owner_is_in_two(acme, owner, outsider):
    outsider.make("kanban/boards/", name="Far")
    card = outsider.node("kanban.create_card", board="Far", title="a")["id"]
    grant(acme.owner, acme.other, "view_board", "add_card", "change_card")
    assert owner.ok("GET", f"kanban/cards/{card}/")["title"] == "a"
    assert "There is no board" in owner.node("kanban.create_card", board="Far", title="b")
    assert "There is no card" in owner.node("kanban.update_card", card=card, title="b")


def test_columns_keep_their_order_and_their_cards(owner, board):
    path = f"kanban/boards/{board['id']}/"
    first = f"kanban/columns/{owner.ok('POST', f'{path}columns/', name='Ideas', position=1)['id']}/"
    assert owner.node("kanban.create_card", board="Work", title="a")["column"] == "Ideas"
    assert "from 1 to 4" in owner.refusal("PUT", first, position=5)
    assert "taken" in owner.refusal("PUT", first, name="Done")
    assert owner.ok("PUT", first, position=3)["position"] == 3
    assert [owner.call("DELETE", each).status_code for each in (first, path)] == [409, 409]
    owner.ok("DELETE", first, discard=True)
    assert owner.ok("GET", path) == board
