"""Signals: one wakes every run that waits on its key, and is kept a while for those that get there later."""

from datetime import datetime
from uuid import UUID

from asgiref.sync import sync_to_async
from django.db import transaction
from django.db.models import Q, Subquery

from automations import values
from automations.access import rules
from automations.access.backends import AnyOrganization, User, backend
from automations.access.credentials import digest
from automations.conf import config
from automations.errors import Denied, Invalid
from automations.events import cause
from automations.models import NewWait, Receipt, Run, Signal
from automations.runs import clock
from automations.runs.maintenance import matcher
from automations.runs.sql.database import write_turn
from automations.values import Json


def signal(key: object, payload: object = None, *, organization: AnyOrganization | None = None) -> int:
    """Wake the runs that wait on a key, once the current transaction commits. Returns how many wait for it now.

    They are those of `organization`, else of the current run's, else of the default one.
    """
    candidates = (
        organization and organization.pk,
        cause.current.get().organization_id,
        backend().default_organization_id,
    )
    organization_id = next((each for each in candidates if each is not None), None)
    if organization_id is None:
        raise Invalid("Name the signal's organization: this project has no default one.")
    return _send(organization_id, key, payload, sender=None)


asignal = sync_to_async(signal)


def signal_as(user: User, organization: AnyOrganization, key: Json, payload: Json) -> int:
    rules.require(user, rules.SIGNAL, organization)
    return _send(organization.pk, key, payload, sender=user)


def _send(organization_id: object, key: object, payload: object, sender: User | None) -> int:
    name = name_of(organization_id, values.copy(key))
    text, _ = values.admit(payload, config(), "max_body_bytes", "the signal's payload")
    waiting = Run.objects.waiting_for_signal(name).filter(Q(due_at=None) | Q(due_at__gt=clock.now()))
    count = matcher.with_next_signal(waiting).filter(Q(next_signal=None)).count()
    with write_turn():
        sent = Signal.objects.create(key=name, payload=text, sender=sender, sent_at=clock.in_database()).pk

    def match() -> None:
        # The first callback of a transaction matches all its signals together.
        if Signal.objects.unmatched().filter(pk=sent).exists():
            matcher.match_signals(after=sent - 1)

    transaction.on_commit(match, robust=True)
    return count


def name_of(organization_id: object, key: Json) -> str:
    # As text, so that invoice 7 and invoice "7" are one.
    if not (text := values.to_text(key)):
        raise Invalid("A signal's key cannot be empty.")
    return f"signal:{digest(f'{organization_id}:{text}')}"


def take_handed(run_id: UUID, name: str) -> Signal | None:
    """The signal that woke the run."""
    receipt = Receipt.objects.filter(run=run_id, read__in=[False], signal__key=name).select_related("signal").first()
    if receipt:
        Receipt.objects.filter(pk=receipt.pk).update(read=True)
    return receipt.signal if receipt else None


def take_kept(run_id: UUID, name: str, sent_before: datetime | None) -> Signal | None:
    """The first that was sent since the run came to be."""
    kept = matcher.kept(name, _came(run_id), run_id)
    if found := (kept.filter(sent_at__lt=sent_before) if sent_before else kept).first():
        Receipt.objects.create(run_id=run_id, signal=found, read=True)
    return found


def begin_waiting(run_id: UUID, name: str) -> None:
    """In the transaction that saves the wait."""
    # These are older than the run and committed already, so the matcher must not hand them to it.
    too_early = matcher.older_unmatched(name, _came(run_id), run_id).values_list("pk", flat=True)
    Receipt.objects.bulk_create((Receipt(run_id=run_id, signal_id=pk, read=True) for pk in too_early), batch_size=500)
    wait = NewWait.objects.create(run=run_id).pk

    def match() -> None:
        matcher.match_waits(Q(pk=wait))

    transaction.on_commit(match, robust=True)


def _came(run_id: UUID) -> Subquery:
    return Subquery(Run.objects.filter(pk=run_id).values("created_at"))


def read_payload(user: User, organization: AnyOrganization, signal: Signal) -> Json:
    """Keys can be guessed, so what others have sent takes a permission."""
    is_free = signal.payload == "null" or signal.sender_id == user.pk
    if not (is_free or rules.allowed(user, rules.RECEIVE_SIGNAL, organization)):
        source = "the project's code" if signal.sender_id is None else "another user"
        raise Denied(
            f"The signal has a payload from {source}. To read it, {user} needs the permission"
            f" {rules.RECEIVE_SIGNAL} in {organization}."
        )
    return values.decode(signal.payload)
