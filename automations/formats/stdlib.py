"""The functions of CPython that a script may call. They take and give plain values, and reach no file or socket."""

import ast
import datetime
import difflib
import email.utils
import html
import io
import json
import math
import pickle
import pprint
import secrets
import string
import textwrap
import urllib.parse
from collections.abc import Callable
from typing import Any

from automations.formats import patterns

_VALUE_BYTES = 128  # what one value takes in the worker on its way to the sandbox, though it may pickle to 2 bytes
_TIMES = (datetime.date, datetime.datetime, datetime.time, datetime.timedelta, datetime.timezone)
_BUILT_IN = (str, bytes, int, float, bool, list, tuple, dict, set, frozenset, range, *_TIMES)


def _url(text: str, with_params: bool, *arguments: Any, **options: Any) -> tuple[object, ...]:
    parts: Any = (urllib.parse.urlparse if with_params else urllib.parse.urlsplit)(text, *arguments, **options)
    try:
        port = parts.port
    except ValueError as error:  # which Python raises only when the port is read
        port = str(error)
    return tuple(parts), parts.hostname, parts.username, parts.password, port


def _named(module: object, names: str) -> dict[str, Callable[..., Any]]:
    return {name: getattr(module, name) for name in names.split()}


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **_named(patterns, "describe exactly odd_characters template run"),
    **_named(urllib.parse, "parse_qs parse_qsl unquote urljoin urlunparse urlunsplit"),
    **_named(textwrap, "dedent fill shorten wrap"),
    **_named(email.utils, "format_datetime formataddr getaddresses parseaddr parsedate_to_datetime"),
    **_named(secrets, "randbelow token_bytes"),
    "url": _url,
    "unescape": html.unescape,
    "literal_eval": ast.literal_eval,
    "loads": json.loads,
    "pformat": pprint.pformat,
    "encode": str.encode,
    "decode": bytes.decode,
    "date": datetime.date.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
    "time": datetime.time.fromisoformat,
    "substitute": lambda text, values: string.Template(text).substitute(values),
    "safe_substitute": lambda text, values: string.Template(text).safe_substitute(values),
    "identifiers": lambda text: string.Template(text).get_identifiers(),
    "get_close_matches": difflib.get_close_matches,
    "ratio": lambda *given: difflib.SequenceMatcher(*given).ratio(),
    "has_attribute": lambda kind, name: any(each.__name__ == kind and hasattr(each, name) for each in _BUILT_IN),
}


class _PlainPickler(pickle.Pickler):
    room: float  # in bytes

    def persistent_id(self, value: object) -> None:
        """Pickle asks this about every value."""
        self.room -= _VALUE_BYTES
        if self.room < 0:
            raise MemoryError

    def reducer_override(self, value: object) -> Any:
        """Pickle asks this about everything but None, numbers, text, bytes and the built-in collections."""
        if type(value) in _TIMES or any(value is kind for kind in _TIMES):
            return NotImplemented
        raise TypeError("Only text, numbers, dates, lists and dicts can be given to this function")


def pack(value: object, most_bytes: float = math.inf) -> bytes:
    pickler = _PlainPickler(buffer := io.BytesIO())
    pickler.room = most_bytes
    pickler.dump(value)
    if buffer.tell() > most_bytes:
        raise MemoryError
    return buffer.getvalue()


def answer(request: bytes, most_bytes: int) -> bytes:
    """The function's result, or else its error as the names of its classes and its message."""
    name, arguments, options = pickle.loads(request)
    try:
        return pack((FUNCTIONS[name](*arguments, **options), None), most_bytes)
    except MemoryError:
        raise
    except Exception as error:
        message = error.args[0] if isinstance(error, KeyError) else error
        return pack((None, ([kind.__name__ for kind in type(error).__mro__], str(message))))
