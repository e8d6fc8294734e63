import re
from html import unescape

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from automations_site.modules.data.models import Record
from automations_site.modules.kanban.models import Card

MARKUP = '<x-private a="b">'
LISTS = ("data/model/", "kanban/board/", "wiki/page/", "flags/flag/")


@pytest.fixture
def filled(owner):
    board = owner.make("kanban/boards/", name=MARKUP, columns=[MARKUP, "Done"])["id"]
    fields = [{"name": "text", "type": "text"}, {"name": "pick", "type": "choice", "choices": [MARKUP]}]
    model = owner.make("data/models/", name="private", fields=fields)["id"]
    top = owner.make("wiki/pages/", title=MARKUP, body=MARKUP)["id"]

    def more(number):
        owner.ok("POST", f"kanban/boards/{board}/cards/", title=MARKUP, description=MARKUP, assignee="teammate")
        owner.ok("POST", f"data/models/{model}/records/", values={"text": MARKUP, "pick": MARKUP})
        owner.make("wiki/pages/", title=MARKUP, parent=top)
        owner.make("flags/", name=f"private{number}", description=MARKUP)

    more(0)
    return more, [f"kanban/board/{board}/", f"data/model/{model}/", f"wiki/page/{top}/"]


def crawl(person, site):
    """Every page of the modules to which links lead."""
    pages, waiting = {}, {site + each for each in LISTS}
    while waiting:
        answer = person.client.get(url := waiting.pop())
        assert answer.status_code == 200, url
        pages[url] = answer.text
        waiting |= set(map(unescape, re.findall(rf'href="({site}(?:data|kanban|wiki|flags)/[^"]+)', answer.text)))
        waiting -= pages.keys()
    return pages


@pytest.mark.parametrize("site", ["/admin/", "/members/"])
def test_every_link_opens_markup_stays_text_and_an_outsider_sees_nothing(owner, teammate, outsider, filled, site):
    pages = crawl(owner, site)
    kinds = {"model", "field", "record", "board", "column", "card", "page", "flag"}
    assert {url.split("/")[3] for url in pages if url.endswith("/change/")} == kinds
    for url, html in pages.items():
        assert "<x-private" not in html, url
        assert "private" not in outsider.client.get(url).text, url
    for url, html in crawl(teammate, site).items():
        assert not re.search('value="(Save|Add|Delete)"|>Move<', html), url


def test_a_form_that_is_not_offered_is_refused_all_the_same(owner, teammate, outsider, filled):
    pages = crawl(owner, "/admin/")
    for url in (each for each in pages if each.endswith("/change/")):
        assert "lacks the permission" in teammate.client.post(url, {"remove": "1"}).text
        assert outsider.client.post(url, {"remove": "1"}).status_code == 404
    card = Card.objects.get()
    for person, column in ((teammate, MARKUP), (outsider, MARKUP), (owner, "Done")):
        person.client.post(f"/admin/{filled[1][0]}", {"card": card.pk, "column": "Done"})
        assert Card.objects.get().column.name == column


def test_search_finds_only_records_that_the_user_may_see(owner, teammate, filled):
    filled[0](1)
    Record.objects.filter(pk=Record.objects.first().pk).update(access={"boss": "read"})

    def count(person, text):
        return person.client.get(f"/admin/{filled[1][1]}", {"q": text}).context["page"].paginator.count

    assert [count(owner, "X-PRIV"), count(teammate, "X-PRIV"), count(owner, "%"), count(owner, "\0")] == [2, 1, 0, 0]


def test_pages_make_the_same_queries_however_much_they_show(teammate, filled):
    more, shown = filled

    def queries(page):
        with CaptureQueriesContext(connection) as made:
            assert teammate.client.get(f"/admin/{page}").status_code == 200
        return len(made)

    pages = [*LISTS, *shown, "kanban/card/"]
    few = {page: queries(page) for page in pages}
    for number in (1, 2, 3):
        more(number)
    assert {page: queries(page) for page in pages} == few
