"""XML, HTML, Markdown and feeds."""

import io
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urljoin

from automations import values
from automations.errors import Invalid
from automations.values import Json

_BLOCKS = (
    "p, div, br, hr, li, ul, ol, tr, caption, h1, h2, h3, h4, h5, h6, section, article, aside, header, footer, main, "
    "nav, blockquote, pre, address, figure, figcaption, summary, legend, option, dt, dd"
)
_CODE = ("script", "style")
_BREAK = "\u2029"  # white space like any other, except to `to_text`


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
        found: str | None = node.attributes.get(attribute) if attribute else _one_line(_text(node))
        if found and attribute in ("href", "src"):
            with suppress(ValueError):  # one broken link must not cost the whole page
                return urljoin(base_url, found.strip())
        return found

    def field(within: Any, selector: str, attribute: str, all: bool) -> Json:
        nodes = within.css(selector) if selector else [within]
        if all:
            return [read(node, attribute) for node in nodes]
        return read(nodes[0], attribute) if nodes else None

    page = _parsed(html)
    try:
        return [{name: field(row, **how) for name, how in fields.items()} for row in page.css(each or "html")]
    except SelectolaxError as error:
        raise Invalid(f"A CSS selector is not valid: {error}") from None


def to_text(html: str, with_links: bool = False) -> str:
    """A line for each block."""
    page = _parsed(html)
    for link in page.css("a[href^=http]") if with_links else ():
        if (url := link.attributes["href"]) != link.text().strip():
            link.insert_after(f" ( {url} )")  # spaced, or a mail program may take the bracket for part of it
    return "\n".join(filter(None, map(_one_line, _text(page.body or page.root).split(_BREAK))))


def _parsed(html: str) -> Any:
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(html)
    for block in page.css(_BLOCKS):  # or the last word of one would run into the first of the next
        block.insert_before(_BREAK)
        block.insert_after(_BREAK)
    for cell in page.css("td, th"):
        cell.insert_after(" ")
    return page


def _text(node: Any) -> str:
    """Without the scripts and styles within it. One that is asked for itself may hold data."""
    texts = (each for each in node.traverse(include_text=True) if each.is_text_node)
    return "".join(each.text_content for each in texts if node.tag in _CODE or each.parent.tag not in _CODE)


def _one_line(text: str) -> str:
    return " ".join(text.split())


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
    return text if part.get(f"{name}_detail", {}).get("type") == "text/plain" else _one_line(to_text(text))
