"""Which browser is whose, and which runs may use it."""

from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from automations.access import audit, rules
from automations.access.backends import AnyOrganization, User
from automations.access.credentials import digest, new_secret
from automations.engine.context import Context
from automations.errors import Denied, NotFound, PermanentError, TemporaryError, Unauthenticated
from automations.models import Pairing, Run
from automations.runs import clock
from automations.runs.sql.database import bounded_transaction, write_turn

CODE_MINUTES = 10
ONLINE_SECONDS = 60
# Not at every poll, which would be a write for each.
NOTE_EVERY = timedelta(seconds=15)


def pairings(user: User) -> QuerySet[Pairing]:
    return Pairing.objects.filter(user=user.pk).select_related("organization").order_by("-id")


def offer(user: User, organization: AnyOrganization, name: str) -> str:
    """The one-time code with which an extension becomes the user's."""
    rules.require(user, rules.ADD_FLOW, organization)
    code, until = new_secret("pair"), clock.after(CODE_MINUTES * 60)
    Pairing.objects.create(user=user, organization=organization, name=name, digest=digest(code), code_until=until)
    return code


def accept(code: str) -> tuple[Pairing, str]:
    """Spends the code. Also returns the token that takes its place."""
    token, offered = new_secret("brw"), Pairing.objects.filter(digest=digest(code), code_until__gt=clock.now())
    with bounded_transaction():
        if not offered.update(digest=digest(token), code_until=None, seen_at=clock.now()):
            raise Unauthenticated(f"The code is wrong, used, or older than {CODE_MINUTES} minutes.")
        pairing = identify(token)
        audit.note(pairing.user, pairing.organization_id, "browser.paired", pairing.name)
    return pairing, token


def identify(token: str) -> Pairing:
    pairing = Pairing.objects.select_related("user").filter(digest=digest(token), code_until=None).first()
    if not (pairing and pairing.user.is_active):
        raise Unauthenticated("This browser is not paired.")
    if not pairing.seen_at or pairing.seen_at < clock.now() - NOTE_EVERY:
        with write_turn():
            Pairing.objects.filter(pk=pairing.pk).update(seen_at=clock.now())
    return pairing


@transaction.atomic
def revoke(user: User, pairing_id: int) -> None:
    if not (pairing := pairings(user).filter(pk=pairing_id).first()):
        raise NotFound(f"There is no paired browser {pairing_id}.")
    pairing.delete()
    audit.note(user, pairing.organization_id, "browser.revoked", pairing.name)


def for_run(ctx: Context) -> Pairing:
    """Of the owner's browsers that are online, the one that was paired last."""
    _require_vouched_for(ctx)
    paired = pairings(ctx.owner).filter(organization=ctx.organization, code_until=None)
    if online := paired.filter(seen_at__gt=clock.after(-ONLINE_SECONDS)).first():
        return online
    if paired.exists():
        raise TemporaryError(f"The browser of {ctx.owner} is not online.", retry_after=ONLINE_SECONDS)
    raise PermanentError(f'{ctx.owner} has paired no browser. Add one under "Paired browsers" in admin.')


def _require_vouched_for(ctx: Context) -> None:
    """A signed-in browser is worth more than a role, so its user must have vouched for the text that drives it."""
    runs = Run.objects.select_related("flow", "version").only(
        "owner", "origin", "parent", "flow__owner", "version__number", "version__author"
    )
    user, run = ctx.owner, runs.get(pk=UUID(ctx.run_id))
    if run.version.number is not None and run.flow.owner_id != user.pk:
        raise Denied(f"Only a flow's owner can run it in their browser, and {user} does not own this one.")
    _require_author(user, run, "this")
    # A caller chooses the input. Another owner's published flow took the permission run_flow for that.
    while run.origin in ("call", "manual") and run.parent and (caller := runs.filter(pk=run.parent).first()):
        run = caller
        if run.owner_id == user.pk:
            _require_author(user, run, "the calling")
        elif run.version.number is None:
            raise Denied(f"Another user's test called this flow, and a test cannot reach the browser of {user}.")


def _require_author(user: User, run: Run, which: str) -> None:
    if run.version.author_id == user.pk:
        return
    if run.version.number is None:
        raise Denied(
            f"Another user saved {which} draft. To run it in your browser, review it and test it from the editor,"
            " or as a file."
        )
    raise Denied(f"Another user published {which} version. {user} must publish it to run it in their browser.")
