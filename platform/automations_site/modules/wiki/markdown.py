"""Markdown as HTML that is safe to show."""

from typing import Any

from django.utils.html import format_html
from django.utils.safestring import SafeString


def to_html(text: str) -> SafeString:
    from markdown_it import MarkdownIt

    markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    markdown.add_render_rule("image", _image)
    for cell in ("th_open", "td_open"):
        markdown.add_render_rule(cell, _cell)
    return SafeString(markdown.render(text))


def _cell(renderer: Any, tokens: Any, index: int, *rest: Any) -> str:
    """Aligned by a class, as a Content-Security-Policy refuses the style attribute."""
    if style := tokens[index].attrs.pop("style", ""):
        tokens[index].attrs["class"] = style.replace("text-align:", "align-")
    return str(renderer.renderToken(tokens, index, *rest))


def _image(renderer: Any, tokens: Any, index: int, *rest: Any) -> str:
    """One from elsewhere becomes a link, as loading it would tell that host who reads the page."""
    source = str(tokens[index].attrs["src"])
    if source.startswith("/") and not source.startswith("//"):
        return str(renderer.image(tokens, index, *rest))
    return format_html('<a href="{}">{}</a>', source, tokens[index].content or source)
