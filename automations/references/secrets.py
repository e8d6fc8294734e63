"""The secrets that one step has used, and the masking of everything that they could come back as."""

import base64
import html
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from urllib.parse import quote, quote_plus, urlsplit

from automations.errors import NotFound
from automations.values import Json, encode

MASK = "[secret]"
# A shorter secret may well be a word, or a part of one.
LONG = 8
# A shorter piece of an encoding would match by chance.
_SHORTEST_FORM = 6
# A word also starts after an escape such as %3D or \n. One that is followed by ": is a key in JSON text.
_WORD_START, _WORD_END = r"(?:(?<!\w)|(?<=%[0-9A-Fa-f]{2})|(?<=\\[nrt]))", r'(?!\w|"\s*:)'


@dataclass(frozen=True, repr=False)
class Revealed:
    name: str
    value: str
    hosts: tuple[str, ...]


def _none(name: str) -> Revealed:
    raise NotFound(f'There is no secret called "{name}".')


class Secrets:
    def __init__(self, reveal: Callable[[str], Revealed] = _none) -> None:
        self._reveal = reveal
        self.used: dict[str, Revealed] = {}
        self._forms: set[str] = set()  # of long secrets, masked everywhere
        self._words: set[str] = set()  # of short ones
        self._long: re.Pattern[str] | None = None
        self._short: re.Pattern[str] | None = None

    def __bool__(self) -> bool:
        return bool(self._forms or self._words)

    def get(self, name: str) -> str:
        if name not in self.used:
            self.used[name] = self._reveal(name)
            self.conceal(self.used[name].value)
        return self.used[name].value

    def conceal(self, *values: str) -> None:
        for value in filter(None, values):
            encodings = {form for form in _encodings(value) if len(form) >= _SHORTEST_FORM}
            if len(value) >= LONG:
                self._forms |= {value, *encodings}
            else:
                self._words |= {value, value.strip() or value, *encodings, *_escapes(value)}
        if self._forms:
            self._long = re.compile(_any_of(self._forms), re.IGNORECASE)
        if self._words:
            self._short = re.compile(f"{_WORD_START}(?:{_any_of(self._words)}){_WORD_END}")

    def conceal_joined(self, before: str, secret: str, after: str) -> None:
        """A short secret is masked only as a whole word, so the word that a setting makes of it is concealed too."""
        if secret in self._words:
            self.conceal(re.split(r"\W", before[-LONG:])[-1] + secret + re.split(r"\W", after[:LONG])[0])

    def mask_long(self, text: str) -> str:
        """For keys, and whatever else a short secret would match only by chance."""
        return self._long.sub(MASK, text) if self._long else text

    def mask_text(self, text: str) -> str:
        text = self.mask_long(text)
        # Between the masks, or a secret such as "secret" would match within them.
        return MASK.join(self._short.sub(MASK, part) for part in text.split(MASK)) if self._short else text

    def mask_file(self, content: bytes) -> bytes:
        """A short secret would match by chance in a binary file, and break it."""
        is_binary = b"\0" in content or content.startswith(b"%PDF")
        return (self.mask_long if is_binary else self.mask_text)(content.decode("latin-1")).encode("latin-1")

    def mask(self, value: Json) -> Json:
        if isinstance(value, dict):
            return {self.mask_long(key): self.mask(child) for key, child in value.items()}
        if isinstance(value, list):
            return [self.mask(child) for child in value]
        if type(value) in (int, float):
            return MASK if (text := encode(value)) in self._words or self.mask_long(text) != text else value
        return self.mask_text(value) if isinstance(value, str) else value


def _any_of(forms: set[str]) -> str:
    return "|".join(map(re.escape, sorted(forms, key=len, reverse=True)))


def _escapes(value: str) -> Iterator[str]:
    yield from (quote(value), quote(value, safe=""), quote_plus(value), html.escape(value), repr(value)[1:-1])
    escaped = json.dumps(value)[1:-1]
    yield from (escaped, escaped.replace("/", "\\/"), encode(value)[1:-1])
    yield value.encode().decode("latin-1")  # as it is in a file's bytes


def _encodings(value: str) -> Iterator[str]:
    yield from (*_escapes(value), value.strip(), value.encode().hex())
    if value.startswith(("http://", "https://")):  # a URL that is a credential, as a chat webhook's is
        yield from urlsplit(value)[2:4]
    for shift in range(3):  # base64 depends on how many bytes come before
        data = bytes(shift) + value.encode()
        for encoder in (base64.b64encode, base64.urlsafe_b64encode):
            yield encoder(data).decode()[(shift * 8 + 5) // 6 : len(data) * 8 // 6]
    yield base64.b64encode(value.encode()).decode()
