"""Keeping text as text in services that would read markup and mentions into it."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from automations.graph.fields import Text

# Left alone, as a backslash in it would break the link. It ends where markup could begin.
_URL = r"\bhttps?://[\w-]+(?:\.[\w-]+)+(?::\d+)?(?:[/?#][^\s<>\[\]\\*`|]*)?"
_BLOCK = r"^(?P<lead>[ \t]*(?:\d+(?=[.)]\s))?)(?P<block>[#>+=-]|(?<=\d)[.)])"  # a list would be renumbered
_MARKDOWN = rf"[\\`*_~|\[\]<]|&(?=#?\w+;)|{_BLOCK}"
# Markdown turns an entity into "@" before mentions are looked for.
_MENTION = re.compile(rf"(?P<url>{_URL})|(?<![a-z0-9])(?:[@\uff20]|&#0*64;|&#x0*40;|&commat;)(?=[\w&])", re.IGNORECASE)
_ZERO_WIDTH_SPACE = "\u200b"


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    return text


Filled = Annotated[Text, AfterValidator(_not_blank)]
Markup = Annotated[bool, Field(description="Let the service format the text. Data in it can then do so too.")]
Mentions = Annotated[bool, Field(description="Let mentions in the text notify people.")]


def matching(pattern: str, expected: str) -> AfterValidator:
    """For a setting that is put in a URL's path, or that the service would refuse less clearly."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"write {expected}")
        return text

    return AfterValidator(check)


def without_markdown(text: str, *kept: str) -> str:
    """`kept` are patterns for markup that stays as it is."""
    pattern = re.compile(rf"(?P<kept>{'|'.join([_URL, *kept])})|{_MARKDOWN}", re.MULTILINE)
    return pattern.sub(lambda found: found["kept"] or f"{found['lead'] or ''}\\{found['block'] or found[0]}", text)


def without_mentions(text: str) -> str:
    """For a service that has no switch for them."""
    return _MENTION.sub(lambda found: found["url"] or found[0] + _ZERO_WIDTH_SPACE, text)
