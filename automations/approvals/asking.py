"""A run's side of an approval."""

from collections.abc import Callable, Sequence
from uuid import UUID

from automations import values
from automations.access import members, notifications
from automations.access.backends import AnyOrganization, User, backend
from automations.errors import NotFound, PermanentError
from automations.links import link
from automations.models import Approval, Approver, Review
from automations.runs import clock
from automations.values import Json

ROLE = "role:"
NOTICE = "approval"


def ask(
    review: Review, items: Sequence[Json], approvers: Sequence[User | int | str], log: Callable[[str], None]
) -> None:
    rows, people = {}, set()
    for who in dict.fromkeys(approvers):
        row, found = _resolve(review.organization, who)
        able = {user for user in found if user.is_active and str(user.pk) != review.barred}
        if not able:
            log(f"Nobody can decide as {values.describe(str(who))}.")
        if row:
            row.review = review
            rows[row.user_id, row.role] = row
        people |= able
    if not people:
        started_it = " Whoever started the run may not." if review.barred else ""
        raise PermanentError(f"approvers names nobody who could decide.{started_it}")
    review.save(force_insert=True)
    Approver.objects.bulk_create(rows.values())
    approvals = (Approval(review=review, index=index, item=values.encode(item)) for index, item in enumerate(items))
    Approval.objects.bulk_create(approvals, batch_size=500)
    flow, page = review.run.flow, link("automations:inbox")
    if review.run.version.number is not None:  # a test's author is watching
        title = f'"{flow}" needs your decision'
        notifications.notify(people, flow, NOTICE, clock.now(), title=title, text=review.title, link=page)


def _resolve(organization: AnyOrganization, who: User | int | str) -> tuple[Approver | None, list[User]]:
    if isinstance(who, str) and who.startswith(ROLE) and "\0" not in who:
        role = who.removeprefix(ROLE).strip()
        return Approver(role=role), list(backend().role_holders(role, organization))
    try:
        user = members.find_member(organization, who) if isinstance(who, int | str) else who
    except NotFound:
        return None, []
    return Approver(user=user), [user]


def reopen(review: Review) -> None:
    """For a run that is retried. What was decided stays decided."""
    review.save(update_fields=["expires_at"])
    review.approvals.filter(status="withdrawn").update(status="pending")


def is_open(review: Review) -> bool:
    """Whether anything is left to decide, once what has timed out is rejected."""
    pending = review.approvals.filter(status="pending")
    if review.expires_at and review.expires_at <= clock.now():
        pending.update(status="rejected", timed_out=True, decided_at=review.expires_at)
    return pending.exists()


def decided(review_id: UUID, status: str) -> list[Json]:
    rows = Approval.objects.filter(review=review_id, status=status).order_by("index").values_list("item", "edits")
    return [edited(item, edits) for item, edits in rows]


def edited(item: str, edits: str) -> Json:
    return values.decode(item) if edits == "{}" else values.decode(item) | values.decode(edits)
