"""A flow's earlier drafts: each save, and the unsaved work that someone has set aside."""

from django.db.models import QuerySet

from automations import values
from automations.access import rules
from automations.access.backends import User
from automations.errors import NotFound
from automations.flows import secret_names
from automations.models import Draft, Flow
from automations.runs import clock
from automations.values import Json

# For saves and for work set aside each, so that many saves do not push out the only copy of someone's work.
MOST, MOST_BYTES = 50, 10_000_000
ALWAYS_KEPT = 3


def history(user: User, flow: Flow) -> QuerySet[Draft]:
    """For editors only, as earlier drafts hold what was taken out again, such as a token in a header."""
    rules.require_edit(user, flow)
    return flow.drafts.defer("document").order_by("-id")


def saved_since(flow: Flow, revision: int) -> set[str]:
    """The names of those who have saved a later revision."""
    return {flow.saved_by, *flow.drafts.filter(revision__gt=revision).values_list("saved_by", flat=True)}


def summary(draft: Draft) -> dict[str, Json]:
    return {"id": draft.id, "revision": draft.revision, "saved_by": draft.saved_by, "saved_at": draft.saved_at}


def find_draft(user: User, flow: Flow, draft_id: int) -> Draft:
    draft = history(user, flow).defer(None).filter(pk=draft_id).first() if 0 < draft_id < 2**63 else None
    if draft is None:
        raise NotFound(f'"{flow}" has no earlier draft {draft_id}. Only the newest {MOST} are kept.')
    return draft


def keep(flow: Flow, text: str, saved_by: str, revision: int | None) -> Draft:
    """Call it with the flow locked. Without a `revision`, the text is set aside."""
    kind = flow.drafts.filter(revision__isnull=revision is None).order_by("-id")
    if revision is None and (same := kind.filter(saved_by=saved_by, document=text).first()):
        return same
    draft = flow.drafts.create(
        revision=revision, document=text, size=values.size(text), saved_by=saved_by, saved_at=clock.now()
    )
    total = 0
    for count, (pk, size) in enumerate(kind.values_list("pk", "size"), 1):
        total += size
        if count > MOST or (total > MOST_BYTES and count > ALWAYS_KEPT):
            kind.filter(pk__lte=pk).delete()
            break
    return draft


def keep_current(flow: Flow) -> None:
    """Before it is replaced, keep a draft that was saved by a release that kept none."""
    if not flow.revision or flow.drafts.filter(revision=flow.revision).exists():
        return
    text = values.encode(secret_names.without_values(values.decode(flow.draft), flow.organization_id))
    flow.drafts.create(
        revision=flow.revision, document=text, size=values.size(text), saved_by=flow.saved_by, saved_at=flow.updated_at
    )
