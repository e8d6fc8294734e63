"""Sending email through the project's mail backend."""

import re
from email.utils import formataddr, getaddresses, parseaddr, unquote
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
from automations.nodes.mentions import mentioned_files
from automations.references.compare import empty
from automations.runs.files import FileRef, read_file
from automations.values import Json

_UNDELIVERED = ("console", "dummy", "filebased")
_TEXT_FROM_HTML = ("documents", "A mail with html and no text", "selectolax")
_NAMED = re.compile(r"([^<>]*)<([^<>]*)>")
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')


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
    _refuse_unattached(ctx, settings)
    sender = _sender()
    # The same at each attempt, by which some mailboxes drop a repeat.
    message_id = f"<{ctx.idempotency_key}@{parseaddr(sender)[1].rpartition('@')[2]}>"
    message = EmailMultiAlternatives(
        subject=" ".join(settings.subject.split()),
        body=settings.text or (settings.html and _as_text(settings.html)),
        headers={"Message-ID": message_id, "Auto-Submitted": "auto-generated"},
        from_email=sender,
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


def _refuse_unattached(ctx: Context, settings: Mail) -> None:
    """Not attached unasked, as a text from outside could then have any file sent that it can name."""
    attached = {file.file for file in settings.attachments}
    for file in mentioned_files(ctx, settings.subject, settings.text, settings.html):
        if file.file not in attached:
            raise PermanentError(
                f'The mail would hold only a reference to the file "{file.name}". Put the file in attachments, give its'
                " name, or read its text with file.read."
            )


def _sender() -> str:
    """Django before 6.0 would make strasse.de of straße.de, which is another domain."""
    sender = str(project.DEFAULT_FROM_EMAIL)
    return sender if parseaddr(sender)[1].isascii() else _address(sender)


def _address(text: str) -> str:
    """Just one, so that a value from outside cannot add a recipient."""
    try:
        name, address = _name_and_address(text.strip())
        local, _, domain = address.rpartition("@")
        if domain and local and not local.isascii():
            raise PermanentError(f"Cannot send to {values.describe(address)}: only ASCII may stand before the @.")
        validate_email(address)
        domain = domain if domain.isascii() else idna.encode(domain, uts46=True).decode()
        return formataddr((" ".join(name.split()), f"{local}@{domain}"))
    except (ValueError, ValidationError):
        raise PermanentError(f"{values.describe(text)} is not one email address. For several, give a list.") from None


def _name_and_address(text: str) -> tuple[str, str]:
    # A name from data comes unquoted, and a header's parser would cut it at a comma or a colon.
    if named := _NAMED.fullmatch(text):
        name, address = named[1].strip(), named[2].strip()
        if _QUOTED.fullmatch(name):
            return unquote(name), address
        if "@" not in name or name == address:
            return name, address
    [(name, address)] = getaddresses([text])
    if address not in text or text.count("@") > address.count("@") + name.count("@"):
        raise ValueError  # the parser has dropped a part, and so made another address
    return name, address
