"""Acting once on a form that is sent twice, as by a double click or a reload. Each form carries a random key."""

import base64
import hashlib
import json
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import timedelta

from cryptography.fernet import Fernet, InvalidToken
from django.db import transaction
from django.http import HttpRequest
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from automations.errors import Conflict
from automations.models import Submission
from automations.models.submissions import FORM_DAYS
from automations.runs import clock

KEY = "_submission"
CREDENTIAL_MINUTES = 10  # for which a repeat shows the same credential
_ISSUED = re.compile(r"([0-9]{1,12})\.")


@dataclass(frozen=True)
class Result:
    url: str
    message: str = ""
    credential: str = ""
    typed: dict[str, str] = field(default_factory=dict)  # a digest of each field, for `merging`


def new_key() -> str:
    return f"{int(clock.now().timestamp())}.{secrets.token_urlsafe(32)}"


class Claim:
    """One request's turn with a form. A request without a key, such as a script's, acts every time."""

    def __init__(self, request: HttpRequest) -> None:
        self.earlier: Result | None = None  # of the last time that this form acted
        self.repeats = False  # whether that was with the same values
        self._key = request.POST.get(KEY, "")
        self._id = _digest([str(request.user.pk), request.get_full_path(), self._key])
        self._values = _digest(sorted(each for each in request.POST.lists() if each[0] != "csrfmiddlewaretoken"))
        derived = salted_hmac("automations.submission", self._key, algorithm="sha256").digest()
        self._cipher = Fernet(base64.urlsafe_b64encode(derived))
        issued = _ISSUED.match(self._key)
        self._is_known = bool(issued and int(issued[1]) > (clock.now() - timedelta(days=FORM_DAYS)).timestamp())

    def lock(self) -> None:
        if not self._is_known:
            return
        # A simultaneous request waits here, on the primary key or the row's lock, until the first has committed.
        Submission.objects.bulk_create([Submission(id=self._id, at=clock.now())], ignore_conflicts=True)
        row = Submission.objects.select_for_update().get(id=self._id)
        if not row.ciphertext:
            return
        try:
            values, result = json.loads(self._cipher.decrypt(row.ciphertext))
        except InvalidToken:  # SECRET_KEY has changed
            self._is_known = False
            return
        self.earlier, self.repeats = Result(**result), values == self._values
        if self.earlier.credential and row.at < clock.after(-CREDENTIAL_MINUTES * 60):
            message = _("That has been done already. What you were to copy is not shown again.")
            self.earlier = replace(self.earlier, credential="", message=message)

    def require_recent(self) -> None:
        if self._key and not self._is_known:
            raise Conflict(_("This page was opened too long ago, so nothing has been done. Check it, and try again."))

    def remember(self, result: Result) -> None:
        if self._key:
            ciphertext = self._cipher.encrypt(json.dumps([self._values, asdict(result)]).encode()).decode()
            Submission.objects.filter(id=self._id).update(ciphertext=ciphertext, at=clock.now())


@contextmanager
def claimed(request: HttpRequest) -> Iterator[Claim]:
    """A transaction in which to act and `remember` the result, unless the request `repeats` an earlier one."""
    claim = Claim(request)
    with transaction.atomic():
        claim.lock()
        yield claim


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
