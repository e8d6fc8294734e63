"""A script's calls to CPython. They run in a child process, which is killed when the script's time is up."""

import pickle
import time
from dataclasses import replace
from functools import lru_cache

from automations.conf import config
from automations.errors import TooLarge
from automations.formats import stdlib
from automations.formats.isolation import NoResult, isolated
from automations.limits import MB

# These only parse, or look in a table. For short input that is quicker than asking the child, and as safe.
_QUICK = ("describe", "template", "odd_characters", "has_attribute")
_MOST_QUICK_BYTES = 2_000
_INTERPRETER_BYTES = 64 * MB


def call(deadline: float, name: str, arguments: object, options: object) -> object:
    """The pair that `library.runtime.outside` takes. A limit raises TimeoutError or MemoryError."""
    try:
        request = stdlib.pack((name, arguments, options))
    except (TypeError, RecursionError) as error:
        return None, (["TypeError"], str(error))
    is_flat = type(arguments) is tuple and all(type(each) in (str, int, bool) for each in arguments) and not options
    if name in _QUICK and is_flat and len(request) <= _MOST_QUICK_BYTES:
        return pickle.loads(_answer_here(request))
    limits, seconds = config(), max(deadline - time.monotonic(), 0.001)
    of_child = replace(limits, max_format_bytes=limits.code_bytes + _INTERPRETER_BYTES)
    try:
        return pickle.loads(isolated(of_child, "stdlib.answer", request, limits.code_bytes, seconds=seconds))
    except TooLarge:
        raise MemoryError from None
    except NoResult:
        if time.monotonic() < deadline:
            raise
        raise TimeoutError from None


@lru_cache(maxsize=512)
def _answer_here(request: bytes) -> bytes:
    return stdlib.answer(request, MB)
