"""Markdown as HTML that is safe to show."""

from collections.abc import Sequence
from typing import Any

from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token


def _image(renderer: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    """One from elsewhere becomes a link, as loading it would tell that host who reads the page."""
    source = str(tokens[index].attrs["src"])
    if source.startswith("/") and not source.startswith("//"):
        return str(renderer.image(tokens, index, *rest))
    return format_html('<a href="{}">{}</a>', source, tokens[index].content or source)


_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_MARKDOWN.add_render_rule("image", _image)


def to_html(text: str) -> SafeString:
    return mark_safe(_MARKDOWN.render(text))
