"""The driver for the server's own Chromium.

It uses Playwright's async API on a loop that runs only during a call. So every call can be timed out, and Django
lets the thread query the database in between.
"""

import asyncio
import re
from collections.abc import Awaitable, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from automations.browser import chromium
from automations.browser.driver import Driver, PageChanged, Verb
from automations.browser.proxy import Proxy
from automations.engine.context import Context
from automations.errors import Denied, TemporaryError
from automations.net.urls import PORTS
from automations.references.secrets import Revealed
from automations.values import Json, encode

if TYPE_CHECKING:
    from playwright.async_api import CDPSession, Page

START_SECONDS = 60
MOST_LOGGED = 10

_NO_SANDBOX = re.compile(r"sandboxing failed|No usable sandbox")
_REPLACED = re.compile(r"context|navigated|No frame|Not attached", re.IGNORECASE)


@contextmanager
def headless(ctx: Context, seconds: float, state: Json, secrets: Sequence[Revealed]) -> Iterator[Driver]:
    with chromium.place(seconds), Proxy(secrets) as proxy, asyncio.Runner(loop_factory=asyncio.new_event_loop) as loop:
        driver, stack = _Headless(loop, proxy), AsyncExitStack()
        try:
            driver.open(stack, state)
            yield driver
        finally:
            loop.run(stack.aclose())
            refused = [(place, why) for place, why in proxy.failures.copy().items() if isinstance(why, Denied)]
            for (host, port), why in refused[:MOST_LOGGED]:
                ctx.log(f"The browser was kept from {host}:{port}. {why}")


class _Headless:
    _page: "Page"
    _session: "CDPSession"

    def __init__(self, loop: asyncio.Runner, proxy: Proxy) -> None:
        self._loop, self._proxy = loop, proxy

    def open(self, stack: AsyncExitStack, state: Json) -> None:
        try:
            self.run(self._start(stack, state), START_SECONDS)
        except TimeoutError:
            raise TemporaryError(f"Chromium did not start within {START_SECONDS} s.") from None

    async def _start(self, stack: AsyncExitStack, state: Json) -> None:
        browser = await stack.enter_async_context(chromium.launched())
        context = await browser.new_context(
            proxy={"server": self._proxy.url, "bypass": "<-loopback>"},
            storage_state=state,
            accept_downloads=False,
            viewport={"width": 1280, "height": 800},
        )
        self._page = await context.new_page()
        self._session = await context.new_cdp_session(self._page)

    def call(self, verb: Verb, seconds: float, **arguments: Json) -> Json:
        return self.run(getattr(self, f"_{verb}")(**arguments), seconds)

    def run(self, work: Awaitable[Json], seconds: float) -> Json:
        from playwright.async_api import Error

        try:
            return self._loop.run(asyncio.wait_for(work, seconds))
        except Error as error:
            if _NO_SANDBOX.search(error.message):
                raise Denied("Chromium cannot start its sandbox here. It needs user namespaces.") from None
            raise TemporaryError(f"The browser failed: {error.message.splitlines()[0]}") from None

    async def _go(self, url: str) -> None:
        if problem := (await self._session.send("Page.navigate", {"url": url})).get("errorText"):
            await self._frame(problem)
            raise TemporaryError(f"Cannot open {urlsplit(url).hostname}: {problem}.")

    async def _ask(self, name: str, given: Json) -> Json:
        from playwright.async_api import Error

        try:
            # A world of our own, in which the page cannot redefine what the script calls.
            place = {"frameId": await self._frame(), "worldName": "automations"}
            world = await self._session.send("Page.createIsolatedWorld", place)
            script = {"expression": f"({_page_script()})({encode(name)}, {encode(given)})", "awaitPromise": True}
            answer = await self._session.send("Runtime.evaluate", script | {"contextId": world["executionContextId"]})
        except Error as error:
            if _REPLACED.search(error.message) and not self._page.is_closed():
                raise PageChanged from None
            raise
        if "value" not in answer["result"]:
            raise PageChanged
        return answer["result"]["value"]

    async def _frame(self, problem: str = "the page did not load") -> str:
        """The main frame's id, unless it shows Chromium's error page."""
        frame = (await self._session.send("Page.getFrameTree"))["frameTree"]["frame"]
        if "unreachableUrl" not in frame:
            return str(frame["id"])
        url = urlsplit(frame["unreachableUrl"])
        port = url.port or PORTS.get(url.scheme, 0)
        cause = self._proxy.failures.get((str(url.hostname), port))
        if isinstance(cause, Denied):
            raise Denied(str(cause))
        reason = (cause.strerror or cause) if cause else problem
        raise TemporaryError(f"Cannot open {url.hostname}: {reason}.")

    async def _click(self, x: float, y: float) -> None:
        await self._page.mouse.click(x, y)

    async def _type(self, text: str) -> None:
        await self._page.keyboard.insert_text(text)

    async def _enter(self) -> None:
        await self._page.keyboard.press("Enter")

    async def _stop(self) -> None:
        await self._session.send("Page.stopLoading")

    async def _screenshot(self) -> Json:
        return (await self._session.send("Page.captureScreenshot"))["data"]


@cache
def _page_script() -> str:
    return files("automations.browser").joinpath("extension/page.js").read_text()
