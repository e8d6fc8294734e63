"""May this user do this, and to which rows. Admin, API, CLI and nodes all ask here."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

from django.contrib.auth import get_user_model
from django.core.exceptions import ValidationError
from django.db.models import Exists, F, OuterRef, Q, QuerySet

from automations.access.backends import AnyOrganization, User, backend
from automations.errors import Denied, Invalid, NotFound, OwnerGone
from automations.models import Approval, Approver, Flow, Run, Subscription, Tally
from automations.models.runs import RunQuerySet

ADD_FLOW = "automations.add_flow"
CHANGE_FLOW = "automations.change_flow"
CHANGE_MEMBERS = "automations.change_membership"
CHANGE_SECRET = "automations.change_secret"
EMIT = "automations.emit_event"
NOTIFY = "automations.add_notification"
RECEIVE_SIGNAL = "automations.receive_signal"
RUN_FLOW = "automations.run_flow"
SEND_EMAIL = "automations.send_email"
SIGNAL = "automations.send_signal"
SUBSCRIBE = "automations.add_subscription"
VIEW_AUDIT = "automations.view_auditentry"
VIEW_FLOW = "automations.view_flow"
VIEW_MEMBERS = "automations.view_membership"
VIEW_RUN = "automations.view_run"
VIEW_RUN_DATA = "automations.view_run_data"
SEE_FLOWS = (VIEW_FLOW, CHANGE_FLOW, RUN_FLOW)
SEE_RUNS = (VIEW_RUN, VIEW_RUN_DATA)


def allowed(user: User, permission: str, organization: AnyOrganization) -> bool:
    return bool(
        user.is_active
        and backend().is_member(user, organization.pk)
        and backend().has_permission(user, permission, organization)
    )


def require(user: User, permission: str, organization: AnyOrganization) -> None:
    if not allowed(user, permission, organization):
        raise lacking(user, permission, organization)


def lacking(user: User, permission: str, organization: AnyOrganization) -> Denied:
    return Denied(f"{user} lacks the permission {permission} in {organization}.")


def passes(check: Callable[..., None], *arguments: Any) -> bool:
    """For showing only the buttons that would work."""
    try:
        check(*arguments)
    except Denied:
        return False
    return True


def flows(user: User) -> QuerySet[Flow]:
    """Those that the user may see."""
    return Flow.objects.live().filter(_own_or(user, "organization", *SEE_FLOWS))


def runs(user: User) -> RunQuerySet:
    """Those that the user may see, if not always their data."""
    return Run.objects.filter(_own_or(user, "flow__organization", *SEE_RUNS))


def tallies(user: User) -> QuerySet[Tally]:
    return Tally.objects.filter(_own_or(user, "flow__organization", *SEE_RUNS))


def runs_with_data(user: User) -> RunQuerySet:
    return Run.objects.filter(_own_or(user, "flow__organization", VIEW_RUN_DATA))


def runs_to_cancel(user: User) -> RunQuerySet:
    return Run.objects.filter(_own_or(user, "flow__organization", CHANGE_FLOW, RUN_FLOW))


def runs_to_drive(user: User) -> RunQuerySet:
    """Those that the user may make go on. Another's only where they could start that owner's flow anyway."""
    still_theirs = Q(owner=F("flow__owner"), version__number__isnull=False, flow__kind="flow", flow__archived=False)
    return Run.objects.filter(_own_or(user, "flow__organization", RUN_FLOW), Q(owner=user.pk) | still_theirs)


def runs_to_inherit(user: User) -> RunQuerySet:
    """Runs of the user's flows that were denied because an earlier owner had left."""
    denied = Run.objects.filter(status="failed", error_code=OwnerGone.code, version__number__isnull=False)
    return denied.filter(flow__in=flows(user).filter(owner=user.pk)).exclude(owner=user.pk)


def approvals_to_decide(user: User) -> QuerySet[Approval]:
    """Whether or not they are still open."""
    return Approval.objects.filter(_asked_of(user), review__organization__in=_joined(user))


def approvals(user: User) -> QuerySet[Approval]:
    """Those that the user may see."""
    sees_data = where(user, VIEW_RUN_DATA)
    others = set(_joined(user)) - set(sees_data)
    involved = (_asked_of(user) | Q(review__run__owner=user.pk)) & Q(review__organization__in=others)
    return Approval.objects.filter(Q(review__organization__in=sees_data) | involved)


def _asked_of(user: User) -> Q:
    named = Q(user=user.pk)
    for organization in _joined(user):
        if roles := backend().role_names(user, organization):
            named |= Q(role__in=roles, review__organization=organization)
    return Q(Exists(Approver.objects.filter(named, review=OuterRef("review")))) & ~Q(review__barred=str(user.pk))


def _joined(user: User) -> list[AnyOrganization]:
    return list(backend().organizations(user)) if user.is_active else []


def subscriptions(user: User) -> QuerySet[Subscription]:
    """A subscription's URL may be a credential, so others see it only if they look after secrets."""
    flows = Flow.objects.filter(_own_or(user, "organization", CHANGE_SECRET))
    return Subscription.objects.filter(flow__in=flows)


def where(user: User, *permissions: str) -> list[AnyOrganization]:
    """The organizations in which the user holds any of these permissions."""
    return _where(user, _joined(user), permissions)


def _where(user: User, joined: Iterable[AnyOrganization], permissions: Collection[str]) -> list[AnyOrganization]:
    return [each for each in joined if any(backend().has_permission(user, name, each) for name in permissions)]


def _own_or(user: User, organization_path: str, *permissions: str) -> Q:
    within, joined = f"{organization_path}__in", _joined(user)
    permitted = _where(user, joined, permissions)
    # Django drops a term whose list is empty, and a needless OR would keep the database from its indexes.
    others = set(joined) - set(permitted)
    return Q(**{within: permitted}) | Q(**{within: others}, owner=user.pk)


def require_edit(user: User, flow: Flow) -> None:
    if not (flow.owner_id == user.pk and allowed(user, ADD_FLOW, flow.organization)):
        require(user, CHANGE_FLOW, flow.organization)


def require_owner(user: User, flow: Flow, action: str) -> None:
    """For whatever decides what is done with the owner's rights."""
    require_edit(user, flow)
    if flow.owner_id != user.pk:
        raise Denied(f'Only the owner of "{flow}" may {action}, as it runs with their rights.')


def require_run(user: User, flow: Flow) -> None:
    if flow.owner_id != user.pk:
        require(user, RUN_FLOW, flow.organization)


def run_owner(user_id: Any, organization_id: object) -> User:
    """The user as whom a run acts, read afresh so that no cached right outlives its revoking."""
    members = backend().active_members(organization_id)
    for member in () if members is None else members.filter(pk=user_id):
        return member
    model = get_user_model()
    try:
        user = model._default_manager.get(pk=user_id)
    except model.DoesNotExist:
        raise OwnerGone(" no longer exists.") from None
    if not user.is_active:
        raise OwnerGone(f", {user}, is not active.")
    if not backend().is_member(user, organization_id):
        raise OwnerGone(f", {user}, is no longer a member of its organization.")
    return user


def choose_organization(user: User, organization_id: str | int | None = None) -> AnyOrganization:
    """The one with this id, else the default one if the user is in it, else the user's only one."""
    default = backend().default_organization()
    joined = backend().organizations(user)
    if organization_id is not None:
        try:
            return joined.get(pk=str(organization_id))
        except (joined.model.DoesNotExist, ValidationError, ValueError):
            raise NotFound(f'{user} is in no organization with the id "{organization_id}".') from None
    if default is not None:
        if backend().is_member(user, default.pk):
            return default
        if not joined.exists():
            raise Denied(f"{user} is not a member of {default}, or of any other organization.")
    if len(some := joined[:2]) != 1:
        raise Invalid(f"Name an organization: {user} is in {'several' if some else 'none'}.")
    return some[0]


def named_organization(user: User, organization_id: str | int | None) -> AnyOrganization | None:
    """For a filter, where naming none means all of the user's."""
    return None if organization_id is None else choose_organization(user, organization_id)


def may_grant_rights(user: User) -> bool:
    """For what reaches across organizations."""
    return bool(user.is_active and getattr(user, "is_superuser", False))
