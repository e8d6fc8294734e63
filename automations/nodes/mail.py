"""Sending email through the project's mail backend."""

import smtplib
import socket
from collections.abc import Sequence
from contextlib import suppress
from email.utils import formataddr, getaddresses, parseaddr
from typing import Annotated, Any

import idna
from django.conf import settings as project
from django.core.exceptions import ValidationError
from django.core.mail import EmailMultiAlternatives, get_connection
from django.core.validators import validate_email
from pydantic import BaseModel, BeforeValidator, Field

import automations
from automations import Context, OutcomeUnknown, PermanentError, TemporaryError, values
from automations.access import rules
from automations.conf import config
from automations.errors import explained
from automations.formats.isolation import isolated
from automations.graph.fields import Html, Text, as_list
from automations.graph.registry import ITEM, RawSettings
from automations.references.compare import empty
from automations.runs.files import FileRef, read_file
from automations.values import Json

_UNDELIVERED = ("console", "dummy", "filebased")


def _any_number(given: Json) -> list[Json]:
    return [] if empty(given) else as_list(given)


Addresses = Annotated[list[str], BeforeValidator(_any_number)]


class Mail(BaseModel):
    to: Annotated[list[str], BeforeValidator(as_list)] = Field(min_length=1)
    subject: Text
    text: Text = ""
    html: Html = Field(default="", title="HTML", description="References are escaped, unless they end in | raw.")
    cc: Addresses = []
    bcc: Addresses = []
    reply_to: Addresses = []
    attachments: Annotated[list[FileRef], BeforeValidator(_any_number)] = []


class Sent(BaseModel):
    message_id: str


def _has_body(settings: RawSettings) -> None:
    if not settings.keys() & {"text", "html"}:
        raise ValueError("Give text, html or both.")


@automations.node("email.send", permission=rules.SEND_EMAIL, passes=ITEM, check=_has_body)
def send(ctx: Context, settings: Mail) -> Sent:
    """Send an email from the project's address."""
    ctx.changes = True
    # The same at each attempt, by which some mailboxes drop a repeat.
    message_id = f"<{ctx.idempotency_key}@{_our_domain()}>"
    message = EmailMultiAlternatives(
        subject=" ".join(settings.subject.split()),
        body=settings.text or (settings.html and isolated(config().limits, "markup.to_text", settings.html, True)),
        headers={"Message-ID": message_id, "Auto-Submitted": "auto-generated"},
        to=list(map(_address, settings.to)),
        cc=list(map(_address, settings.cc)),
        bcc=list(map(_address, settings.bcc)),
        reply_to=list(map(_address, settings.reply_to)),
    )
    config().check("max_recipients", len(message.recipients()), "The number of recipients")
    if settings.html:
        message.attach_alternative(settings.html, "text/html")
    size = 0
    for file in settings.attachments:
        content = read_file(ctx, file)
        size += len(content)
        config().check("max_file_bytes", size, "The size of the attachments")
        # Django would re-encode a text type's line ends, and want a message's parts for these.
        kind = "application/octet-stream" if file.type.startswith(("text/", "message/", "multipart/")) else file.type
        message.attach(" ".join(file.name.split()), content, kind)
    _deliver(message)
    backend = project.EMAIL_BACKEND.removesuffix(".EmailBackend").rpartition(".")[2]
    if backend in _UNDELIVERED:
        ctx.log(f'The mail backend is "{backend}", which delivers nothing.')
    return Sent(message_id=message_id)


def _our_domain() -> str:
    _, address = parseaddr(project.DEFAULT_FROM_EMAIL)
    return address.rpartition("@")[2]


def _address(text: str) -> str:
    """Just one, so that a value from outside cannot add a recipient."""
    try:
        [(name, address)] = getaddresses([text.strip()])
        validate_email(address)
        local, _, domain = address.rpartition("@")
        domain = domain if domain.isascii() else idna.encode(domain, uts46=True).decode()
        return formataddr((" ".join(name.split()), f"{local}@{domain}"))
    except (ValueError, ValidationError):
        raise PermanentError(f"{values.describe(text)} is not one email address. For several, give a list.") from None


def _deliver(message: EmailMultiAlternatives) -> None:
    backend, handover = get_connection(timeout=project.EMAIL_TIMEOUT or config().http_seconds), _Handover()
    try:
        backend.open()
        if isinstance(smtp := getattr(backend, "connection", None), smtplib.SMTP):
            _all_or_nobody(smtp)
            handover.watch(smtp)
        else:
            handover.is_complete = True  # for all that can be told of another backend
        backend.send_messages([message])
    except smtplib.SMTPNotSupportedError as error:
        raise PermanentError(f"The project's mail settings do not fit the server: {error}") from None
    except Exception as error:
        if isinstance(error, smtplib.SMTPResponseException) and (error.smtp_code >= 400 or not handover.is_complete):
            raise _refusal(error.smtp_code, error.smtp_error) from None
        if isinstance(error, ValueError):
            raise PermanentError(f"Cannot write the message: {error}") from None
        if handover.is_complete and not _never_connected(error):
            raise OutcomeUnknown(f"The mail server did not confirm the mail ({explained(error)}).") from None
        if isinstance(error, OSError):
            raise TemporaryError(f"Cannot reach the mail server: {error.strerror or error}.") from None
        raise
    finally:
        with suppress(Exception):  # how QUIT goes says nothing about the mail
            backend.close()


class _Handover:
    """Whether the server has all of the mail. Without the line that ends it, an SMTP server throws it away."""

    is_complete = False

    def watch(self, smtp: smtplib.SMTP) -> None:
        write = smtp.send

        def send(s: Any) -> None:
            write(s)
            self.is_complete |= isinstance(s, bytes) and s.endswith(b"\r\n.\r\n")

        smtp.send = send  # type: ignore[method-assign]


def _never_connected(error: BaseException | None) -> bool:
    """A backend's HTTP client wraps the cause in errors of its own."""
    while error and not isinstance(error, ConnectionRefusedError | socket.gaierror):
        error = error.__cause__ or error.__context__
    return error is not None


def _all_or_nobody(smtp: smtplib.SMTP) -> None:
    """Django would send to those that the server accepts, and say nothing of the others."""
    ask = smtp.rcpt

    def insist(recip: str, options: Sequence[str] = ()) -> tuple[int, bytes]:
        code, text = ask(recip, options)
        if code >= 300:
            raise _refusal(code, text + f" ({recip})".encode())
        return code, text

    smtp.rcpt = insist  # type: ignore[method-assign]


def _refusal(code: int, text: bytes | str) -> Exception:
    reason = text.decode(errors="replace") if isinstance(text, bytes) else text
    return (PermanentError if code >= 500 else TemporaryError)(f"The mail server answered {code}: {reason}")
