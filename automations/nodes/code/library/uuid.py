import hashlib
import random
from typing import Any

_random = random.Random()  # its own, which a script's `random.seed` does not touch


class UUID:
    def __init__(self, hex: str, *, version: int | None = None) -> None:
        digits = hex.replace("urn:", "").replace("uuid:", "").strip("{}").replace("-", "")
        if len(digits) != 32:
            raise ValueError("badly formed hexadecimal UUID string")
        number = int(digits, 16)
        if version:
            number = number & ~(0xF << 76 | 3 << 62) | version << 76 | 2 << 62
        self.int, self.hex = number, f"{number:032x}"
        self.bytes = bytes.fromhex(self.hex)
        self.version = number >> 76 & 15 if number >> 62 & 3 == 2 else None

    def __str__(self) -> str:
        return f"{self.hex[:8]}-{self.hex[8:12]}-{self.hex[12:16]}-{self.hex[16:20]}-{self.hex[20:]}"

    def __repr__(self) -> str:
        return f"UUID('{self}')"

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, UUID) and self.hex == other.hex

    def __hash__(self) -> int:
        return hash(self.hex)


NAMESPACE_DNS = UUID("6ba7b810-9dad-11d1-80b4-00c04fd430c8")
NAMESPACE_URL = UUID("6ba7b811-9dad-11d1-80b4-00c04fd430c8")


def uuid4() -> UUID:
    return UUID(f"{_random.getrandbits(128):032x}", version=4)


def uuid5(namespace: UUID, name: str) -> UUID:
    return UUID(hashlib.sha1(namespace.bytes + name.encode()).hexdigest()[:32], version=5)
