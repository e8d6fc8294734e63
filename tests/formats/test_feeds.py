import pytest

from automations.formats import feeds


def read(*entries):
    body = "".join(f"<item>{entry}</item>" for entry in entries)
    data = f'<rss version="2.0"><channel>{body}</channel></rss>'.encode()
    return feeds.read(data, "application/rss+xml", "https://a.test/feed")["items"]


def ids(*entries):
    return [item["id"] for item in read(*entries)]


def test_distinct_ids_stay_as_they_were_stored():
    assert ids(
        '<guid isPermaLink="false">7</guid>',
        "<link>https://a.test/1</link>",
        "<link>https://a.test/?a=1&copy=3</link>",
        "<title>T</title><pubDate>Mon, 01 Jul 2030 10:00:00 CEST</pubDate>",
        "<title>U</title>",
    ) == ["7", "https://a.test/1", "https://a.test/?a=1©=3", "T 2030-07-01T10:00:00Z", "U None"]


@pytest.mark.parametrize(
    "entry",
    [
        "<title>{}</title><link>https://a.test/status</link>",
        "<title>Outage</title><link>https://a.test/status</link><pubDate>{} Jul 2030</pubDate>",
        "<description>{}</description>",
        "<guid>same</guid><title>{}</title>",
    ],
)
def test_entries_that_share_an_id_get_one_each_that_lasts(entry):
    before, after = (ids(*map(entry.format, days)) for days in ((3, 2, 1), (4, 3, 2)))
    assert len({*before, *after}) == 4
    assert after[1:] == before[:2]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mon, 01 Jul 2030 10:00:00 CEST", "08:00"),
        ("Mon, 01 Jul 2030 10:00:00 +0200 (CEST)", "08:00"),
        ("Mon, 01 Jul 2030 10:00:00 GMT+2", "08:00"),
        ("Mon, 01 Jul 2030 10:00:00 Europe/Berlin", "08:00"),
        ("Mo, 01 Jul 30 10:00 ACST", "00:30"),
        ("Mon, 01 Jul 2030 10:00:00 ET", "14:00"),
        ("Mon, 01 Jul 2030 10:00:00 UT", "10:00"),
        ("July 1, 2030 3:00 PM EDT", "19:00"),
        ("Mon Jul  1 10:00:00 BST 2030", "09:00"),
        ("2030-07-01 10:00:00 -0330", "13:30"),
        ("2030-07-01", "00:00"),
        ("Mon, 01\xa0Jul 2030 10:00:00 CEST", "08:00"),
        ("Δευ, 01 Ιούλ 2030 10:00:00 +0200", "08:00"),
        ("Mon, 01 Jul 2030 10:00:00 IST", None),
        ("0000-00-00 00:00:00", None),
        ("0001-01-01T00:00:00+01:00", None),
        ("01/07/2030", None),
        ("10:00", None),
        ("yesterday", None),
        ("", None),
    ],
)
def test_times(text, expected):
    [item] = read(f"<title>T</title><pubDate>{text}</pubDate>")
    assert item["published"] == (expected and f"2030-07-01T{expected}:00Z")


def test_a_bare_ampersand():
    [item] = read(
        "<title>R&D &amp; Q & A</title><link>https://a.test/?a=1&copy=3&amp;reg=4</link>"
        "<description><![CDATA[x & y &amp; z]]></description>"
    )
    assert (item["title"], item["link"]) == ("R&D & Q & A", "https://a.test/?a=1&copy=3&reg=4")
    assert item["summary"] == "x & y & z"


def test_enclosures_and_categories():
    [item] = read(
        '<category>News</category><category>Tech</category><enclosure url="/1.mp3" type="audio/mpeg" length="12"/>'
        '<enclosure url="https://b.test/2" length="None"/><enclosure url="javascript:x"/>'
    )
    assert item["categories"] == ["News", "Tech"]
    assert [(each["url"], each["size"]) for each in item["enclosures"]] == [
        ("https://a.test/1.mp3", 12),
        ("https://b.test/2", None),
    ]
