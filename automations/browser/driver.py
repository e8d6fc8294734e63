"""All that the interpreter asks of a browser. headless.py and extension/tab.js each answer it.

go          url             opens it
ask         name, given     calls a function of extension/page.js, and gives its answer as JSON text
click       x, y
type        text            into the focused element
enter
stop                        ends a navigation that hangs
screenshot                  gives a PNG in base64
"""

from typing import Literal, Protocol

from automations.values import Json

Verb = Literal["go", "ask", "click", "type", "enter", "stop", "screenshot"]


class PageChanged(Exception):
    """The document was replaced while it was being asked, so ask the new one."""


class Driver(Protocol):
    def call(self, verb: Verb, seconds: float, **arguments: Json) -> Json:
        """Raises TimeoutError after that many seconds."""
