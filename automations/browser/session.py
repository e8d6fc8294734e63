"""One step's use of a browser, from choosing it to the screenshot of a failure."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

from pydantic import BaseModel, Field

from automations.browser.bridge import bridge
from automations.browser.headless import headless
from automations.browser.page import BrowserPage
from automations.browser.state import read_state
from automations.conf import config
from automations.engine.context import Context
from automations.errors import Error, FailedAfterEffect, Invalid, TemporaryError
from automations.graph.fields import Number, SecretName, Seldom, Verbatim
from automations.runs.files import save_file
from automations.values import Json, encode


class SessionSettings(BaseModel):
    session: SecretName = Field(default="", description="The secret that holds the sign-in state.")
    bridge: Annotated[bool, Verbatim()] = Field(default=False, description="Use your own, paired browser.")
    timeout_seconds: Annotated[Number, Seldom()] = Field(
        default=60, gt=0, description="For all that is done in the browser."
    )


def refuse_secrets_on_bridge(on_bridge: object, has_secrets: object) -> None:
    if on_bridge is True and has_secrets:  # its user could read them there
        raise Invalid("A paired browser gets no secrets. Sign in there yourself, or leave bridge off.")


@contextmanager
def open_page(
    ctx: Context, settings: SessionSettings, inputs: dict[str, Json], typed: Sequence[str] = (), repeatable: bool = True
) -> Iterator[BrowserPage]:
    """`typed` names the secrets that are going to be typed."""
    seconds, secrets = settings.timeout_seconds, ctx.scope.secrets
    config().check("node_seconds", seconds, "timeout_seconds")
    names = [name for name in [settings.session, *typed] if name]
    refuse_secrets_on_bridge(settings.bridge, names)
    for name in names:
        secrets.get(name)
    state = read_state(secrets, settings.session) if settings.session else None
    held = [secrets.used[name] for name in names]

    with bridge(ctx, seconds) if settings.bridge else headless(ctx, seconds, state, held) as driver:
        page = BrowserPage(driver, seconds, secrets, inputs)
        try:
            yield page
        except Exception as error:
            is_explained = isinstance(error, Error | TemporaryError)
            message = (str(error) if is_explained else f"{type(error).__name__}: {error}.") + _screenshot(ctx, page)
            if page.was_touched and not repeatable:
                raise FailedAfterEffect(message) from None
            if is_explained:
                error.args = (message,)
            raise
        ctx.changes = page.was_touched and not repeatable  # closing the browser or saving the output may still fail


def _screenshot(ctx: Context, page: BrowserPage) -> str:
    """Keeps one with the run. The run's page finds it by the sentence that this returns."""
    try:
        file = save_file(ctx, page.last_look(), "failure.png")
    except Exception as error:  # the step's own error stands
        ctx.log(f"No screenshot could be taken. {error}")
        return ""
    ctx.log(f"Screenshot: {encode(file)}")
    return f" The screenshot is file {file.file}."
