import secrets
import time
from uuid import UUID


def new_id() -> UUID:
    """A version 7 UUID. They sort by age, so inserts stay at the end of an index."""
    millis, nanos = divmod(time.time_ns(), 1_000_000)
    return UUID(int=millis << 80 | 7 << 76 | nanos * 4096 // 1_000_000 << 64 | 2 << 62 | secrets.randbits(62))


def id_at(timestamp: float) -> UUID:
    """Lower than any that is made from then on."""
    return UUID(int=max(int(timestamp * 1000), 0) << 80)
