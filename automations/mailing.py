"""Handing a mail to the project's backend, and telling a refusal from a lost answer."""

import smtplib
import socket
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from django.core import mail
from django.core.exceptions import ImproperlyConfigured
from django.core.mail import EmailMessage
from django.core.mail.backends.base import BaseEmailBackend

from automations.conf import config
from automations.errors import Error, OutcomeUnknown, PermanentError, TemporaryError, explained


def deliver(message: EmailMessage) -> BaseEmailBackend:
    """Returns the backend that took it. The mail may have gone out after OutcomeUnknown, but after no other error."""
    backend, handover = None, _Handover()
    try:
        backend = _backend()
        backend.open()
        if isinstance(smtp := getattr(backend, "connection", None), smtplib.SMTP):
            _all_or_nobody(smtp)
            handover.watch(smtp)
        else:
            message.message()  # so that a mail that cannot be written fails before the handover
            handover.is_complete = True  # another backend does not show how far it has come
        backend.send_messages([message])
    except (Error, TemporaryError):
        raise
    except Exception as error:
        raise _failure(error, was_handed_over=handover.is_complete) from error
    finally:
        if backend:
            with suppress(Exception):  # how QUIT goes says nothing about the mail
                backend.close()
    return backend


def _backend() -> BaseEmailBackend:
    mailers = getattr(mail, "mailers", None)  # from Django 6.1, which deprecates get_connection()
    backend: BaseEmailBackend = mail.get_connection() if mailers is None else mailers.default
    if hasattr(backend, "timeout") and not backend.timeout:  # Django's default is to wait for ever
        backend.timeout = config().http_seconds
    return backend


def _failure(error: Exception, *, was_handed_over: bool) -> Exception:
    if isinstance(error, smtplib.SMTPResponseException) and (error.smtp_code >= 400 or not was_handed_over):
        return _refusal(error.smtp_code, error.smtp_error)
    if was_handed_over and not _never_connected(error):
        if isinstance(error.__context__, TimeoutError):  # smtplib reports it as a closed connection
            return OutcomeUnknown("The mail server did not confirm the mail in time.")
        return OutcomeUnknown(f"The mail server did not confirm the mail ({explained(error)}).")
    if isinstance(error, smtplib.SMTPNotSupportedError):
        return PermanentError(f"The project's mail settings do not fit the server: {error}")
    if isinstance(error, ImproperlyConfigured):
        return PermanentError(f"The project's mail settings are wrong: {error}")
    if isinstance(error, ValueError):
        return PermanentError(f"Cannot write the message: {error}")
    if isinstance(error, OSError):
        return TemporaryError(f"Cannot reach the mail server: {error.strerror or error}.")
    return TemporaryError(explained(error))


class _Handover:
    """Whether the server has all of the mail. Without the line that ends it, an SMTP server throws it away."""

    is_complete = False

    def watch(self, smtp: smtplib.SMTP) -> None:
        write = smtp.send

        def send(s: Any) -> None:
            write(s)
            is_end = isinstance(s, bytes) and s.endswith(b"\r\n.\r\n")
            self.is_complete |= is_end
            # Servers scan a mail before they confirm it, and giving up then leaves its outcome unknown.
            if smtp.sock and smtp.timeout:
                smtp.sock.settimeout(max(smtp.timeout, config().http_seconds) if is_end else smtp.timeout)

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
