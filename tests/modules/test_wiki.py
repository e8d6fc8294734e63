import pytest

from automations_site.modules.wiki.markdown import to_html


def test_nodes_and_events(owner, outsider):
    top = owner.node("wiki.create_page", title="Top")["id"]
    middle = owner.node("wiki.create_page", title="Middle", parent=top)["id"]
    for person in (owner, outsider):
        person.listen("wiki.page_created", "wiki.page_updated", "wiki.page_deleted")
    low = owner.node("wiki.create_page", title="Low", body="a", parent=middle)["id"]
    for _ in range(2):
        assert owner.node("wiki.update_page", page=low, body="b")["parent"] == middle
    assert owner.node("wiki.delete_page", page=middle)["title"] == "Middle"
    assert owner.node("wiki.update_page", page=low, parent=None)["body"] == "b"
    assert [(name.removeprefix("wiki.page_"), page["id"], page["parent"]) for name, page in owner.heard()] == [
        ("created", low, middle),
        ("updated", low, middle),
        ("updated", low, top),
        ("deleted", middle, top),
        ("updated", low, None),
    ]
    assert outsider.heard() == []


def test_a_page_goes_neither_below_itself_nor_into_another_organization(owner, outsider):
    top = owner.make("wiki/pages/", title="Top")["id"]
    low, far = owner.make("wiki/pages/", title="Low", parent=top)["id"], outsider.make("wiki/pages/", title="Far")["id"]
    answers = [owner.call("PUT", f"wiki/pages/{top}/", parent=each).status_code for each in (top, low, far, 2**70)]
    assert answers == [400, 400, 404, 404]


def test_who_may_do_what(acme, owner, teammate, outsider):
    page = owner.make("wiki/pages/", title="Top")["id"]

    def answers(person):
        added = person.call("POST", "wiki/pages/", title="a", organization=acme.org.pk)
        others = [person.call(method, f"wiki/pages/{page}/") for method in ("GET", "PUT", "DELETE")]
        return [each.status_code for each in (added, *others)]

    assert "There is no page" in outsider.node("wiki.delete_page", page=page)
    assert [len(person.rows("wiki/pages/")) for person in (owner, teammate, outsider)] == [1, 1, 0]
    assert [answers(each) for each in (teammate, outsider, owner)] == [
        [403, 200, 403, 403],
        [404] * 4,
        [201, *[200] * 3],
    ]


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**a** <script>b</script>", "<strong>a</strong> &lt;script&gt;b&lt;/script&gt;"),
        ("[a](javascript:b)", "[a](javascript:b)"),
        ("![<a>](https://example.com/b)", '<a href="https://example.com/b">&lt;a&gt;</a>'),
        ("![a](//example.com/b)", '<a href="//example.com/b">a</a>'),
        (r"![a](/\\example.com)", '<img src="/%5Cexample.com" alt="a" />'),
    ],
)
def test_markdown_runs_nothing_and_loads_nothing_from_elsewhere(text, html):
    assert to_html(text) == f"<p>{html}</p>\n"
