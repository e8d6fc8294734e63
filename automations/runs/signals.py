"""Signals: one wakes every run that waits on its key, and is kept a while for those that get there later."""

from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, Subquery

from automations import values
from automations.access import rules
from automations.access.backends import AnyOrganization, User, backend
from automations.access.credentials import digest
from automations.chunks import chunks
from automations.conf import config
from automations.errors import Invalid
from automations.events import cause
from automations.models import Receipt, Run, Signal
from automations.runs import clock, transitions
from automations.runs.sql.database import lock_key, write_turn
from automations.values import Json


def signal(key: object, payload: object = None, *, organization: AnyOrganization | None = None) -> int:
    """Wake the runs that wait on a key, in the current transaction, and return how many did.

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
    name = name_of(organization_id, values.copy(key))
    text, _ = values.admit(payload, config(), "max_body_bytes", "the signal's payload")
    in_time = Q(due_at=None) | Q(due_at__gt=clock.now())
    with write_turn(), transaction.atomic():
        # A run that is just about to wait must either be found by us or find the signal.
        lock_key(name, shared=True)
        sent = Signal.objects.create(key=name, payload=text, sent_at=clock.in_database())
        waiting = Run.objects.waiting_for_signal(name).filter(in_time).order_by("created_at", "id")
        woken = list(waiting.select_for_update(no_key=True).values_list("id", flat=True))
        for some in chunks(woken):
            Receipt.objects.bulk_create(Receipt(run_id=run_id, signal=sent) for run_id in some)
            transitions.wake(Run.objects.filter(pk__in=some), Run.Wait.SIGNAL)
    return len(woken)


def signal_as(user: User, organization: AnyOrganization, key: Json, payload: Json) -> int:
    rules.require(user, rules.SIGNAL, organization)
    return signal(key, payload, organization=organization)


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


def take_kept(run_id: UUID, name: str) -> Signal | None:
    """The first that was sent since the run came to be. If there is none, none is sent until the transaction ends."""
    lock_key(name, shared=False)
    came = Subquery(Run.objects.filter(pk=run_id).values("created_at"))
    kept = Signal.objects.filter(key=name, sent_at__gte=came, sent_at__gt=clock.after(-config().signal_hours * 3600))
    had = Receipt.objects.filter(signal=OuterRef("pk"), run=run_id)
    if found := kept.exclude(Exists(had)).order_by("sent_at", "id").first():
        Receipt.objects.create(run_id=run_id, signal=found, read=True)
    return found
