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
# A shorter piece of an encoding would match by chance.
_SHORTEST_FORM = 6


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
        self._forms: set[str] = set()
        self._pattern: re.Pattern[str] | None = None

    def __bool__(self) -> bool:
        return bool(self._forms)

    def get(self, name: str) -> str:
        if name not in self.used:
            self.used[name] = self._reveal(name)
            self.conceal(self.used[name].value)
        return self.used[name].value

    def conceal(self, *values: str) -> None:
        for value in filter(None, values):
            self._forms |= {value, *(form for form in _encodings(value) if len(form) >= _SHORTEST_FORM)}
        if self._forms:
            longest_first = sorted(self._forms, key=len, reverse=True)
            self._pattern = re.compile("|".join(map(re.escape, longest_first)), re.IGNORECASE)

    def mask_text(self, text: str) -> str:
        return self._pattern.sub(MASK, text) if self._pattern else text

    def mask(self, value: Json) -> Json:
        if isinstance(value, dict):
            return {self.mask_text(key): self.mask(child) for key, child in value.items()}
        if isinstance(value, list):
            return [self.mask(child) for child in value]
        if type(value) in (int, float):
            return value if self.mask_text(text := encode(value)) == text else MASK
        return self.mask_text(value) if isinstance(value, str) else value


def _encodings(value: str) -> Iterator[str]:
    yield from (quote(value), quote(value, safe=""), quote_plus(value), html.escape(value), repr(value)[1:-1])
    escaped = json.dumps(value)[1:-1]
    yield from (escaped, escaped.replace("/", "\\/"), encode(value)[1:-1], value.strip(), value.encode().hex())
    yield value.encode().decode("latin-1")  # as it comes back in a header
    if value.startswith(("http://", "https://")):  # a URL that is a credential, as a chat webhook's is
        yield from urlsplit(value)[2:4]
    for shift in range(3):  # base64 depends on how many bytes come before
        data = bytes(shift) + value.encode()
        for encoder in (base64.b64encode, base64.urlsafe_b64encode):
            yield encoder(data).decode()[(shift * 8 + 5) // 6 : len(data) * 8 // 6]
    yield base64.b64encode(value.encode()).decode()
