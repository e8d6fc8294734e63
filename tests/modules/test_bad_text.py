import pytest


@pytest.mark.parametrize("text", ["a\0", "a" * 100_001], ids=["nul", "long"])
def test_text_that_cannot_be_stored_is_refused(owner, text):
    board = owner.make("kanban/boards/", name="Work")["id"]
    model = owner.make("data/models/", name="lead", fields=[{"name": "a", "type": "text"}])["id"]
    here = {"organization": owner.organization.pk}
    for path, body in [
        ("kanban/boards/", here | {"name": text}),
        (f"kanban/boards/{board}/cards/", {"title": "a", "description": text}),
        (f"kanban/boards/{board}/cards/", {"title": "a", "column": text}),
        (f"kanban/boards/{board}/cards/", {"title": "a", "assignee": text}),
        ("wiki/pages/", here | {"title": "a", "body": text}),
        ("flags/", here | {"name": "a", "description": text}),
        (f"data/models/{model}/records/", {"values": {"a": text}}),
        (f"data/models/{model}/records/", {"access": {text: "read"}}),
    ]:
        assert owner.call("POST", path, **body).status_code in (400, 404), path


def test_half_an_emoji_is_replaced(owner):
    assert owner.make("kanban/boards/", name="a\ud800")["name"] == "a\ufffd"
