"""HTML and Markdown."""

from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

from automations.errors import Invalid
from automations.values import Json

_BLOCKS = (
    "p, div, br, hr, li, ul, ol, tr, caption, h1, h2, h3, h4, h5, h6, section, article, aside, header, footer, main, "
    "nav, blockquote, pre, address, figure, figcaption, summary, legend, option, dt, dd"
)
_CODE = ("script", "style")
_BREAK = "\u2029"  # white space like any other, except to `to_text`


def extract(html: str, each: str, fields: dict[str, dict[str, Any]], base_url: str) -> list[Json]:
    from selectolax.lexbor import SelectolaxError

    page = _parsed(html)
    if base := page.css_first("base[href]"):
        base_url = _whole(base_url, base.attributes["href"] or "")

    def read(node: Any, attribute: str) -> str | None:
        found: str | None = node.attributes.get(attribute) if attribute else one_line(_text(node))
        return _whole(base_url, found) if found and attribute in ("href", "src") else found

    def column(rows: list[Any], selector: str, attribute: str, all: bool) -> list[Json]:
        cells, is_about_rows = list[Json](), not all
        for row in rows:
            nodes = _once(row.css(selector)) if selector else [row]
            is_row = bool(each and selector and nodes) and nodes[0].mem_id == row.mem_id
            nodes = nodes[is_row:]  # the library also matches the row itself
            is_about_rows = is_about_rows and is_row and not nodes
            cells.append(
                [read(node, attribute) for node in nodes] if all else read(nodes[0], attribute) if nodes else None
            )
        # A selector that fits every row, and nothing inside any, can only mean the row.
        return [read(row, attribute) for row in rows] if is_about_rows else cells

    try:
        rows = _once(page.css(each or "html"))
        columns = {name: column(rows, **how) for name, how in fields.items()}
    except SelectolaxError as error:
        raise Invalid(f"A CSS selector is not valid: {error}") from None
    return [{name: cells[index] for name, cells in columns.items()} for index in range(len(rows))]


def _once(nodes: list[Any]) -> list[Any]:
    """The library gives an element once for each selector of a list that it matches."""
    return list({node.mem_id: node for node in nodes}.values()) if len(nodes) > 1 else nodes


def _whole(base: str, link: str) -> str:
    with suppress(ValueError):  # one broken link must not cost the whole page
        return urljoin(base, link.strip())
    return link


def to_text(html: str, with_links: bool = False) -> str:
    """A line for each block."""
    page = _parsed(html)
    for link in page.css("a[href^=http]") if with_links else ():
        if (url := link.attributes["href"]) != link.text().strip():
            link.insert_after(f" ( {url} )")  # spaced, or a mail program may take the bracket for part of it
    return "\n".join(filter(None, map(one_line, _text(page.body or page.root).split(_BREAK))))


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


def one_line(text: str) -> str:
    return " ".join(text.split())


def markdown(text: str) -> str:
    from markdown_it import MarkdownIt

    return str(MarkdownIt("js-default", {"html": False}).render(text))
