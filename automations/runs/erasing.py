"""`automations.erase`: deleting all run data about one record."""

from collections import Counter
from collections.abc import Collection, Sequence
from uuid import UUID

from django.db import OperationalError, router, transaction
from django.db.models import Model, Value
from django.db.models.functions import Replace

from automations.access import audit, notifications
from automations.access.backends import User, backend
from automations.chunks import chunks
from automations.errors import Invalid
from automations.events import cause
from automations.models import Flow, Notification, Run, Signal
from automations.records.outbox.forgetting import forget_writes
from automations.runs import clock
from automations.runs.cascades import delete_with_dependents
from automations.runs.lineage import Lineage
from automations.runs.maintenance import settler
from automations.runs.record_links import Record, identify
from automations.runs.sql.database import write_turn

DEADLOCK_TRIES = 3
_COLUMNS = ("flow", "version", "status", "lane", "finished_at", "unsettled")


def erase(
    record: Model | type[Model] | str, id: object = None, *, user: User | None = None, delete: bool = False
) -> int:
    """Delete every run that holds the record's data, finished or not, with all that it has left. Returns how many.

    Give an instance, or a model or its name and an id. It is part of the current transaction, covers every
    organization and checks no permission. `user` is for the audit log, and by default the current actor.
    With `delete`, it first deletes the instance, and also erases the records that the deletion cascades to.
    """
    own = identify(record, id)
    if not delete:
        return erase_record(own, user)
    if not isinstance(record, Model) or id is not None:
        raise Invalid("With delete=True, give the instance alone.")
    home = router.db_for_write(record.__class__, instance=record)
    with write_turn(), transaction.atomic(), transaction.atomic(using=home):
        return erase_record(own, user, delete_with_dependents(record))


def erase_record(record: Record, user: User | None, dependents: Sequence[Record] = ()) -> int:
    behind = cause.current.get()
    user, tries = cause.signed_in(behind.actor() if user is None else user), 0
    while True:
        try:
            with cause.caused_by(cause.Cause()), write_turn(), transaction.atomic():
                return _erase(record, dependents, user, behind.run_id)
        except OperationalError as error:
            # Workers lock the runs of a batch in no fixed order.
            if (tries := tries + 1) == DEADLOCK_TRIES or "Deadlock" not in type(error.__cause__).__name__:
                raise


def _erase(record: Record, dependents: Sequence[Record], user: User | None, calling_run: UUID | None) -> int:
    records = [*dependents, record]
    erased = {(name, each.id) for each in records for name in each.names}
    for each in records:  # first, so that the runs which a worker makes of them now are found
        forget_writes(each.names, each.key)
    runs, interrupted = list[Run](), set[UUID]()
    for each in records:
        deleted, shared = _delete_runs(each, erased, user, calling_run)
        runs += deleted
        interrupted |= {run.flow_id for run in deleted if run.id in shared and not run.finished_at}

    flows = Flow.objects.only("name", "organization", "owner").in_bulk({run.flow_id for run in runs})
    stopped = [run for run in runs if not run.finished_at]
    unsettled = [run for run in runs if run.unsettled]
    transaction.on_commit(lambda: settler.make_room(stopped + unsettled), robust=True)
    for flow_id in interrupted:
        _tell_owner(flows[flow_id], record)
    _audit(record, user, [flows[run.flow_id].organization_id for run in runs])
    return len(runs)


def _delete_runs(
    record: Record, erased: Collection[tuple[str, str]], user: User | None, calling_run: UUID | None
) -> tuple[list[Run], set[UUID]]:
    """Returns them, and the ids of those that may also have worked for records that are not `erased`."""
    lineage, runs = _locked(record)
    shared = lineage.shared(erased)
    if calling_run in runs:
        # A node's transaction is rolled back if its run is gone, so the run that erases goes after the commit.
        del runs[calling_run]
        transaction.on_commit(lambda: _erase_from_outside(record, user))
    else:
        record.links().delete()
        record.lists().update(listed=Replace("listed", Value(f"\n{record.id}\n"), Value("\n")))
    _erase_leavings(lineage)
    for some in chunks(runs):
        Run.objects.filter(pk__in=some).only("pk").delete()
    return list(runs.values()), shared


def _erase_from_outside(record: Record, user: User | None) -> None:
    with cause.caused_by(cause.Cause()):
        erase_record(record, user)


def _locked(record: Record) -> tuple[Lineage, dict[UUID, Run]]:
    """Traced again after locking runs that were under way, as they may have started others meanwhile."""
    runs: dict[UUID, Run] = {}
    rows = Run.objects.select_for_update().only(*_COLUMNS).order_by("pk")
    while True:
        began, lineage = clock.now(), Lineage(record).trace()
        wanted = sorted((lineage.reached & lineage.members.keys()) - runs.keys())
        new = {run.id: run for some in chunks(wanted) for run in rows.filter(pk__in=some)}
        runs |= new
        if all(run.finished_at and run.finished_at < began and run.status != "failed" for run in new.values()):
            return lineage, runs


def _erase_leavings(lineage: Lineage) -> None:
    def left(model: type[Notification | Signal]) -> list[int]:
        chains = (model.objects.filter(root__in=some, root__isnull=False) for some in chunks(lineage.roots))
        return [pk for rows in chains for pk, *of in rows.values_list("pk", "run", "root") if lineage.holds(*of)]

    for some in chunks(left(Notification)):
        Notification.objects.filter(pk__in=some).delete()
    for some in chunks(left(Signal)):  # it stays, or the runs that it is about to wake would wait for ever
        Signal.objects.filter(pk__in=some).update(payload="null")


def _tell_owner(flow: Flow, record: Record) -> None:
    text = (
        f"It may have held the data of a {record.model} that has been erased. Its work on other records was not done."
    )
    title = f'A run of "{flow}" was stopped and deleted'
    notifications.notify(filter(None, [flow.owner]), flow, "erased", clock.now(), title=title, text=text, link="")


def _audit(record: Record, user: User | None, organization_ids: Collection[object]) -> None:
    """An entry in each organization that had runs, or else in the default one."""
    counts = Counter(organization_ids)
    if not counts and (default := backend().default_organization()):
        counts[default.pk] = 0
    for organization_id, count in counts.items():
        audit.note(user, organization_id, "record.erased", _without_data(record), runs=count)


def _without_data(record: Record) -> str:
    """An id of text, such as an address, is data itself."""
    try:
        return f"{record.model}:{record.id if record.id.isdecimal() else UUID(record.id)}"
    except ValueError:
        return record.model
