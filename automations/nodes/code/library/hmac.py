import hashlib
from typing import Any


class HMAC:
    def __init__(self, key: bytes, msg: bytes | None = None, digestmod: Any = None) -> None:
        if not isinstance(key, bytes) or not digestmod:
            raise TypeError("hmac needs a key of bytes, and digestmod")
        self._hash = (lambda data: hashlib.new(digestmod, data)) if isinstance(digestmod, str) else digestmod
        size = self._hash(b"").block_size
        self._key = (self._hash(key).digest() if len(key) > size else key).ljust(size, b"\0")
        self._inner = self._padded(0x36)
        self._inner.update(b"" if msg is None else msg)

    def _padded(self, pad: int) -> Any:
        return self._hash(bytes([byte ^ pad for byte in self._key]))

    def update(self, msg: bytes) -> None:
        self._inner.update(msg)

    def digest(self) -> Any:
        outer = self._padded(0x5C)
        outer.update(self._inner.digest())
        return outer.digest()

    def hexdigest(self) -> Any:
        return self.digest().hex()


new = HMAC


def digest(key: bytes, msg: bytes, digestmod: Any) -> Any:
    return HMAC(key, msg, digestmod).digest()


def compare_digest(a: Any, b: Any) -> bool:
    if type(a) is not type(b) or not isinstance(a, (str, bytes)):
        raise TypeError("compare_digest takes two texts, or two bytes")
    # The time that comparing hashes takes says nothing about where the values differ.
    first, second = [hashlib.sha256(each.encode() if isinstance(each, str) else each).digest() for each in (a, b)]
    return first == second
