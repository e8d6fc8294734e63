"""The open page, whichever browser shows it, under the step's deadline."""

import base64
import re
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic, sleep

from automations import values
from automations.browser.driver import Driver, PageChanged, Verb
from automations.conf import config
from automations.errors import Invalid, PermanentError, TemporaryError
from automations.net.http import Response
from automations.net.urls import parse_target
from automations.references.secrets import Secrets
from automations.values import Json

PAUSE_SECONDS = 0.1
LAST_LOOK_SECONDS = 10


@dataclass(frozen=True)
class Element:
    selector: str
    tag: str
    text: str
    attributes: dict[str, str]


class BrowserPage:
    """A locator may use `url`, `inputs` and `elements`."""

    def __init__(self, driver: Driver, seconds: float, secrets: Secrets, inputs: dict[str, Json]) -> None:
        self.inputs = inputs
        self.was_touched = False
        self._driver, self._secrets = driver, secrets
        self._seconds, self._deadline = seconds, monotonic() + seconds

    @property
    def url(self) -> str:
        return str(self.ask("where")["url"])

    def elements(self, selector: str) -> list[Element]:
        """The visible elements that match."""
        return [Element(**each) for each in self.read("describe", selector=selector)]

    def time_left(self) -> float:
        if (left := self._deadline - monotonic()) <= 0:
            raise self._late()
        return left

    def pause(self) -> None:
        sleep(min(PAUSE_SECONDS, self.time_left()))

    def ask(self, name: str, **given: Json) -> Json:
        given["most"] = config().max_output_bytes
        while True:
            with suppress(PageChanged):
                answer = values.decode(self._call("ask", name=name, given=given))
                break
            self.pause()
        if "problem" in answer:
            raise PermanentError(answer["problem"])
        if "tooLarge" in answer:
            raise config().exceeded("max_output_bytes", "The size of what was read from the page")
        return answer["value"]

    def read(self, name: str, **given: Json) -> Json:
        """Masked at once, or a function or a later step could carry a secret off in a form that masking would miss."""
        return self._secrets.mask(self.ask(name, **given))

    def go(self, url: str) -> None:
        target = parse_target(url.strip())
        if re.search(r"/(%2E){1,2}(/|$)", target.path):  # a browser climbs by these even when they are encoded
            raise Invalid('A value in the path of a URL cannot be "." or "..".')
        self._call("go", url=target.url)
        Response(target, self._settle(), {}, b"", self._secrets).raise_for_status()

    def click(self, selector: str, seconds: float) -> None:
        until = monotonic() + seconds
        while "obstacle" in (point := self.ask("aim", selector=selector)):
            if monotonic() > until:
                raise TemporaryError(f"The element cannot be clicked: {point['obstacle']}.")
            self.pause()
        self.was_touched = True
        self._call("click", x=point["x"], y=point["y"])
        self._settle()

    def type(self, selector: str, text: str, *, is_password: bool, enter: bool) -> None:
        takes_keys = self.ask("focus", selector=selector, password=is_password)
        self.was_touched = True
        if takes_keys:
            self._call("type", text=text)
        else:
            self.ask("fill", selector=selector, text=text)
        if enter:
            self._call("enter")
            self._settle()

    def select(self, selector: str, option: str) -> None:
        self.was_touched = True
        self.ask("choose", selector=selector, option=option)
        self._settle()

    def screenshot(self) -> bytes:
        return base64.b64decode(self._call("screenshot"))

    def last_look(self) -> bytes:
        """A screenshot after a failure, which may have been the deadline."""
        self._deadline = monotonic() + LAST_LOOK_SECONDS
        self._call("stop")
        return self.screenshot()

    def _settle(self) -> int:
        """Wait for what the last deed set off, and return the status of the page that it led to."""
        # A question that is put during a navigation is answered by the new document, which then has to settle too.
        while self.ask("settle") != (reached := self.ask("where"))["began"]:
            pass
        return int(reached["status"])

    def _call(self, verb: Verb, **arguments: Json) -> Json:
        try:
            return self._driver.call(verb, self.time_left(), **arguments)
        except TimeoutError:
            raise self._late() from None

    def _late(self) -> TemporaryError:
        return TemporaryError(f"The browser did not finish within {self._seconds:g} s.")
