"""The driver for a user's own browser. A worker leaves a command in the database, and the extension fetches it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import monotonic, sleep
from typing import Literal
from uuid import UUID, uuid4

from django.db import DatabaseError, IntegrityError
from pydantic import BaseModel

from automations import values
from automations.browser import pairing as pairings
from automations.browser.driver import Driver, PageChanged, Verb
from automations.engine.context import Context
from automations.errors import Denied, TemporaryError
from automations.models import BrowserCommand, Pairing
from automations.runs import clock
from automations.runs.polling import waiters
from automations.runs.sql.database import write_turn
from automations.values import Json

HOLD_SECONDS = 1
# The extension closes a tab this long after its deadline, in case the worker has died.
GRACE_SECONDS = 10

_REVOKED = "The browser's pairing has been revoked."
_PROBLEMS: dict[str, type[Exception]] = {"changed": PageChanged, "denied": Denied, "failed": TemporaryError}


class Answer(BaseModel):
    id: UUID
    value: str = ""
    problem: Literal["changed", "denied", "failed"] | None = None


@contextmanager
def bridge(ctx: Context, seconds: float) -> Iterator[Driver]:
    driver = _Bridge(pairings.for_run(ctx), seconds)
    with write_turn():
        BrowserCommand.objects.filter(expires_at__lt=clock.after(-GRACE_SECONDS)).delete()
    try:
        yield driver
    finally:
        with suppress(Denied, DatabaseError):  # the tab also closes by itself, and a retry would repeat the action
            driver.send("close", GRACE_SECONDS, {})


class _Bridge:
    def __init__(self, pairing: Pairing, seconds: float) -> None:
        self._pairing = pairing
        self._tab = {"tab": uuid4(), "lifetime": seconds + GRACE_SECONDS}

    def send(self, verb: Verb | Literal["close"], seconds: float, arguments: Json) -> BrowserCommand:
        request = values.encode({**self._tab, "verb": verb, "given": arguments})
        try:
            with write_turn():
                return self._pairing.commands.create(request=request, expires_at=clock.after(seconds))
        except IntegrityError:
            raise Denied(_REVOKED) from None

    def call(self, verb: Verb, seconds: float, **arguments: Json) -> Json:
        command = BrowserCommand.objects.filter(pk=self.send(verb, seconds, arguments).pk)
        try:
            for _ in _polling(seconds):
                if (text := command.values_list("answer", flat=True).first()) is None:
                    raise Denied(_REVOKED)
                if text:
                    answer = Answer.model_validate_json(text)
                    if answer.problem:
                        raise _PROBLEMS[answer.problem](answer.value)
                    return answer.value
            raise TimeoutError
        finally:
            with write_turn():
                command.delete()


def exchange(pairing: Pairing, answer: Answer | None) -> Json:
    """In the web process: take the extension's answer, if it has one, and give it the next command, if there is one."""
    if answer:
        with write_turn():
            awaited = pairing.commands.filter(pk=answer.id, taken=True, answer="").update(answer=values.encode(answer))
        # Only an answer that a worker waits for earns a wait, so no extension can hold a thread by polling.
        places = waiters()
        if awaited and places.acquire(blocking=False):
            try:
                return next(filter(None, (_take(pairing) for _ in _polling(HOLD_SECONDS))), None)
            finally:
                places.release()
    return _take(pairing)


def _take(pairing: Pairing) -> Json:
    waiting = pairing.commands.filter(taken=False, expires_at__gt=clock.now())
    if command := waiting.order_by("id").first():
        with write_turn():
            if waiting.filter(pk=command.pk).update(taken=True):  # once only: a click must not be made twice
                return {"id": command.pk, **values.decode(command.request)}
    return None


def _polling(seconds: float) -> Iterator[None]:
    deadline, pause = monotonic() + seconds, 0.004
    while monotonic() < deadline:
        sleep(pause := min(pause * 1.3, 0.1))
        yield
