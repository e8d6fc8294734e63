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

# With at most so many arguments, these only parse, in linear time. Short input is then as safe here as in the child,
# and a loop over thousands of rows does not wait for the child each time.
_QUICK = {"describe": 2, "exactly": 2, "template": 3, "odd_characters": 2, "has_attribute": 2, "url": 4, "urljoin": 2}
_QUICK |= dict.fromkeys(["unescape", "unquote", "parse_qs", "parse_qsl", "date", "datetime", "time"], 1)
_QUICK |= dict.fromkeys(["identifiers", "parsedate_to_datetime"], 1)
_MOST_QUICK_BYTES = 2_000
_INTERPRETER_BYTES = 64 * MB


def call(deadline: float, name: object, arguments: object, options: object) -> object:
    """The pair that `library.runtime.outside` takes. A limit raises TimeoutError or MemoryError."""
    if time.monotonic() > deadline:
        raise TimeoutError
    try:
        request = stdlib.pack((name, arguments, options))
    except (TypeError, RecursionError) as error:
        return None, (["TypeError"], str(error))
    if len(request) <= _MOST_QUICK_BYTES and not options and _is_quick(name, arguments):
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


def _is_quick(name: object, arguments: object) -> bool:
    if not isinstance(name, str) or not isinstance(arguments, tuple):
        return False
    return len(arguments) <= _QUICK.get(name, -1) and all(type(each) in (str, int, bool) for each in arguments)


@lru_cache(maxsize=512)
def _answer_here(request: bytes) -> bytes:
    return stdlib.answer(request, MB)
