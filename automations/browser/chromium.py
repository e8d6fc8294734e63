"""Starting Chromium so that it can reach nothing by itself, and making sure that it ends."""

import asyncio
import os
import shutil
import signal
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from automations.conf import config
from automations.errors import PermanentError, TemporaryError

if TYPE_CHECKING:
    from playwright.async_api import Browser

CLOSE_SECONDS = 5

NO_ERRANDS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--autofill-server-url=https://nowhere.invalid:1",  # it reports every form, but never connects to port 1
]
_NO_WAY_AROUND = [
    # A page's context gets the guarded proxy. Anything else gets this one, whose name does not resolve.
    "--proxy-server=socks5://nowhere.invalid",
    "--proxy-bypass-list=<-loopback>",
    # UDP would go around a proxy. Chromium and its headless shell name the policy differently.
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
]
_PROGRAMS = ("chromium", "chromium-browser", "google-chrome")


@contextmanager
def place(seconds: float) -> Iterator[None]:
    """One of this process's few places for a browser."""
    places = _places(config().max_browsers)
    if not places.acquire(timeout=seconds):
        raise TemporaryError(f"No browser came free within {seconds:g} s (AUTOMATIONS_MAX_BROWSERS).")
    try:
        yield
    finally:
        places.release()


@cache
def _places(most: int) -> threading.Semaphore:
    return threading.Semaphore(most)


@asynccontextmanager
async def launched() -> AsyncIterator["Browser"]:
    from playwright.async_api import async_playwright

    with TemporaryDirectory(prefix="chromium-", ignore_cleanup_errors=True) as home:
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(
                executable_path=_program(playwright.chromium.executable_path),
                args=[*NO_ERRANDS, *_NO_WAY_AROUND],
                env={"PATH": os.defpath, "HOME": home, "TMPDIR": home, "SYSTEMROOT": os.environ.get("SYSTEMROOT", "")},
                chromium_sandbox=not (hasattr(os, "geteuid") and os.geteuid() == 0),  # as root it would not start
                # A worker that is asked to stop finishes its steps first.
                handle_sigint=False,
                handle_sigterm=False,
            )
            processes = await (await browser.new_browser_cdp_session()).send("SystemInfo.getProcessInfo")
            leader = next(each["id"] for each in processes["processInfo"] if each["type"] == "browser")
            try:
                yield browser
            finally:
                # There is nothing to save, and a browser that hangs would not close when asked.
                if hasattr(os, "killpg"):
                    with suppress(ProcessLookupError):
                        os.killpg(leader, signal.SIGKILL)
                with suppress(Exception):
                    await asyncio.wait_for(browser.close(), CLOSE_SECONDS)


def _program(playwrights_own: str) -> str:
    named = config().chromium
    for candidate in [named] if named else [*_PROGRAMS, playwrights_own]:
        if found := shutil.which(candidate):
            return str(Path(found).absolute())
    if named:
        raise PermanentError(f"AUTOMATIONS_CHROMIUM names {named}, which is no program.")
    remedy = 'Install it, set AUTOMATIONS_CHROMIUM, or run "playwright install chromium".'
    raise PermanentError(f"Chromium was not found. {remedy}")
