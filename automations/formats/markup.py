"""XML, HTML, Markdown and feeds."""

import io
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urljoin

from automations import values
from automations.errors import Invalid
from automations.values import Json

_BLOCKS = "p, div, br, li, tr, td, th, h1, h2, h3, h4, h5, h6, section, article, blockquote, dt, dd"


def read_xml(source: str | bytes, lists: Sequence[str]) -> Json:
    from xml.parsers.expat import ExpatError

    import xmltodict

    try:
        text = source.lstrip("\ufeff \t\r\n") if isinstance(source, str) else source.lstrip()
        return xmltodict.parse(text, force_list=lists, disable_entities=True)
    except (ExpatError, ValueError) as error:
        raise Invalid(f"Cannot read it as XML: {error}.") from None


def write_xml(root: str, value: Json) -> str:
    from xml.parsers.expat import ExpatError, ParserCreate

    import xmltodict

    try:
        text = str(xmltodict.unparse({root: {"item": value} if isinstance(value, list) else value}))
        ParserCreate().Parse(text, True)
    except (ExpatError, ValueError) as error:
        raise Invalid(f"A name or a character cannot be written as XML: {error}.") from None
    return text


def extract(html: str, each: str, fields: dict[str, dict[str, Any]], base_url: str) -> list[Json]:
    from selectolax.lexbor import SelectolaxError

    def read(node: Any, attribute: str) -> str | None:
        found = node.attributes.get(attribute) if attribute else _text(node)
        return urljoin(base_url, found.strip()) if found and attribute in ("href", "src") else found

    def field(within: Any, selector: str, attribute: str, all: bool) -> Json:
        nodes = within.css(selector) if selector else [within]
        return [read(node, attribute) for node in nodes] if all else read(nodes[0], attribute) if nodes else None

    page = _parsed(html)
    try:
        return [{name: field(row, **how) for name, how in fields.items()} for row in page.css(each or "html")]
    except SelectolaxError as error:
        raise Invalid(f"A CSS selector is not valid: {error}") from None


def to_text(html: str) -> str:
    page = _parsed(html)
    page.strip_tags(["script", "style", "template"])
    return _text(page.body or page.root)


def _parsed(html: str) -> Any:
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(html)
    for block in page.css(_BLOCKS):  # or the last word of one would run into the first of the next
        block.insert_before(" ")
        block.insert_after(" ")
    return page


def _text(node: Any) -> str:
    return " ".join(node.text().split())


def markdown(text: str) -> str:
    from markdown_it import MarkdownIt

    return str(MarkdownIt("js-default", {"html": False}).render(text))


def read_feed(data: bytes, headers: dict[str, str], url: str) -> Json:
    import feedparser

    # A stream, as the library would take bytes or text for a file's name or a URL to fetch.
    feed = feedparser.parse(io.BytesIO(data), response_headers={**headers, "content-location": url})
    if not feed.get("version"):
        raise Invalid("The answer is neither RSS nor Atom.")
    items = [_entry(entry) for entry in feed.entries]
    return {"title": _plain(feed.feed, "title"), "items": items, "count": len(items)}


def _entry(entry: Any) -> Json:
    time = entry.get("published_parsed") or entry.get("updated_parsed")
    published = time and values.copy(datetime(*time[:5], min(time[5], 59), tzinfo=UTC))  # type: ignore[misc]
    title, link = _plain(entry, "title"), entry.get("link", "")
    return {
        "id": entry.get("id") or link or f"{title} {published}",
        "title": title,
        "link": link if link.lower().startswith(("http://", "https://")) else "",
        "summary": _plain(entry, "summary"),
        "author": entry.get("author", ""),
        "published": published,
    }


def _plain(part: Any, name: str) -> str:
    text = str(part.get(name, ""))
    return text if part.get(f"{name}_detail", {}).get("type") == "text/plain" else to_text(text)
