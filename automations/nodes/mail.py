"""Sending email through the project's mail backend."""

from email.utils import formataddr, getaddresses, parseaddr
from typing import Annotated

import idna
from django.conf import settings as project
from django.core.exceptions import ValidationError
from django.core.mail import EmailMultiAlternatives
from django.core.validators import validate_email
from pydantic import BaseModel, BeforeValidator, Field

import automations
from automations import Context, PermanentError, values
from automations.access import rules
from automations.conf import config
from automations.extras import missing_extra, require_extra
from automations.formats.isolation import isolated
from automations.graph.fields import Html, Text, as_list
from automations.graph.registry import ITEM, RawSettings
from automations.mailing import deliver
from automations.references.compare import empty
from automations.runs.files import FileRef, read_file
from automations.values import Json

_UNDELIVERED = ("console", "dummy", "filebased")
_TEXT_FROM_HTML = ("documents", "A mail with html and no text", "selectolax")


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
    if settings.get("html") and not settings.get("text") and (remedy := missing_extra(*_TEXT_FROM_HTML)):
        raise ValueError(remedy)


@automations.node("email.send", permission=rules.SEND_EMAIL, passes=ITEM, check=_has_body)
def send(ctx: Context, settings: Mail) -> Sent:
    """Send an email from the project's address."""
    # The same at each attempt, by which some mailboxes drop a repeat.
    message_id = f"<{ctx.idempotency_key}@{_our_domain()}>"
    message = EmailMultiAlternatives(
        subject=" ".join(settings.subject.split()),
        body=settings.text or (settings.html and _as_text(settings.html)),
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
    ctx.changes = True
    backend = type(deliver(message)).__module__.rpartition(".")[2]
    if backend in _UNDELIVERED:
        ctx.log(f'The mail backend is "{backend}", which delivers nothing.')
    return Sent(message_id=message_id)


def _as_text(html: str) -> str:
    require_extra(*_TEXT_FROM_HTML)  # validation cannot know that a reference in `text` comes out empty
    return str(isolated(config().limits, "markup.to_text", html, True))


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
