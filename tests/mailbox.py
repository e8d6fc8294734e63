"""A real SMTP server for flows to send to."""

import asyncio
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from automations_site import mail
from devtools.processes import free_port


class Mailbox:
    """`refusals` are the answers to the next recipients. `endings` say what follows each of the next mails.

    An ending is an answer, the seconds until the mail is confirmed, or None to hang up.
    """

    def __init__(self, port=None):
        self.messages, self.recipients, self.refusals, self.endings = [], [], [], []
        self.server = Controller(self, hostname="127.0.0.1", port=port or free_port())

    def __enter__(self):
        self.server.start()
        return self

    def __exit__(self, *_):
        self.server.stop()

    def use(self, settings, **changes):
        """Have Django send here. `changes` are EMAIL_ settings, also where Django takes MAILERS."""
        here = {"EMAIL_BACKEND": mail.SMTP, "EMAIL_HOST": "127.0.0.1", "EMAIL_PORT": self.server.port}
        for name, value in mail.mail_settings(here | changes).items():
            setattr(settings, name, value)

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if self.refusals:
            return self.refusals.pop(0)
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        self.recipients.append(envelope.rcpt_tos)
        if isinstance(ending := self.endings.pop(0) if self.endings else 0, str):
            return ending
        if ending is None:
            server.transport.abort()
        await asyncio.sleep(ending or 0)
        return "250 OK"
