"""Whether a flow's needs are met, by the rules that its runs would meet. Flows that share a need share its queries."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple
from uuid import UUID

from django.db import InterfaceError, OperationalError

from automations import values
from automations.access import rules, secrets
from automations.access.backends import User, backend, organization_by_id
from automations.access.encryption import decrypt
from automations.chunks import chunks
from automations.errors import Denied, Error, Invalid, NotFound, OwnerGone, explained
from automations.flows import bindings
from automations.flows.listening import require_hearing
from automations.flows.needs import (
    Address,
    Callee,
    Fields,
    Hearing,
    Need,
    Needed,
    Offered,
    Permission,
    Records,
    SecretUse,
    Writes,
)
from automations.models import Flow
from automations.net.guard import check_destination
from automations.net.urls import parse_target
from automations.records.actions import ACTIONS
from automations.records.outbox.judging import require_audible
from automations.records.sources import Reach, fields_within, find_source, require_right
from automations.references.secrets import Revealed
from automations.runs.sql.database import failing_alone
from automations.triggers.record_filters import require_field


class _Called(NamedTuple):
    name: str
    owner_id: Any
    is_published: bool
    is_archived: bool


class Checker:
    """For one look at some flows: it remembers every answer. `as_published` are flows that are about to be."""

    def __init__(self, as_published: Collection[UUID] = ()) -> None:
        self._as_published = set(map(str, as_published))
        self._called: dict[str | None, _Called | None] = {None: None}
        self._answers: dict[Hashable, Error | None] = {}
        self._organization = cache(organization_by_id)
        self._owners: dict[tuple[Any, object], User] = {}
        self._allowed = cache(rules.allowed)
        self._secret = cache(secrets.find)
        self._fields = cache(lambda reach, model: fields_within(find_source(model), reach))

    def unmet(self, flow: Flow, needs: Iterable[Needed]) -> Iterator[Error]:
        whose = flow.owner_id, flow.organization_id
        if error := self._ask(self._owner, *whose):
            yield _without_owner(flow, error) if isinstance(error, OwnerGone) else error
            return
        reach = Reach(self._owner(*whose), self._organization(flow.organization_id))
        for place, need in needs:
            if error := self._ask(self._require, reach, need):
                kind = Denied if isinstance(error, Denied) else NotFound if isinstance(error, NotFound) else Invalid
                yield kind(f"{place}: {error}" if place else str(error))

    def load_callees(self, flow_ids: Iterable[str | None]) -> None:
        """Call it first with all that the flows call, or each costs a query."""
        for ids in chunks({each for each in flow_ids if each and each not in self._called}):
            self._called |= dict.fromkeys(ids)
            rows = Flow.objects.filter(pk__in=ids).values_list("pk", "name", "owner", "published", "archived")
            for pk, name, owner_id, published_id, archived in rows:
                is_published = bool(published_id) or str(pk) in self._as_published
                self._called[str(pk)] = _Called(name, owner_id, is_published, archived)

    def load_owners(self, flows: Iterable[Flow]) -> None:
        """Likewise, where the backend can say who belongs in one query."""
        wanted = defaultdict[object, set[Any]](set)
        for flow in flows:
            if flow.owner_id is not None and (flow.owner_id, flow.organization_id) not in self._owners:
                wanted[flow.organization_id].add(flow.owner_id)
        for place, ids in wanted.items():
            if (members := backend().active_members(place)) is not None:
                self._owners |= {(user.pk, place): user for user in members.filter(pk__in=ids)}

    def _owner(self, user_id: Any, organization_id: object) -> User:
        if (user_id, organization_id) not in self._owners:
            self._owners[user_id, organization_id] = rules.run_owner(user_id, organization_id)
        return self._owners[user_id, organization_id]

    def _ask(self, check: Callable[..., object], *arguments: Hashable) -> Error | None:
        if (key := (check, *arguments)) not in self._answers:
            self._answers[key] = None
            try:
                check(*arguments)
            except Error as error:
                self._answers[key] = error
            except (OperationalError, InterfaceError):  # says nothing about the flow
                raise
            except Exception as error:  # in a project's access backend or `visible`
                self._answers[key] = Invalid(f"Checking it failed: {explained(error)}")
        return self._answers[key]

    def _require(self, reach: Reach, need: Need) -> None:
        match need:
            case Permission(name):
                self._require_permission(reach, name)
            case Hearing(topic):
                with failing_alone():
                    require_hearing(reach, topic)
            case Writes(model):
                with failing_alone():
                    require_audible(model, reach, publishing=bool(self._as_published))
            case Records(model, action):
                with failing_alone():
                    require_right(find_source(model), reach, action)
            case Offered(node_type):
                with failing_alone():
                    ACTIONS[node_type].require(reach)
            case Fields(model, names):
                if known := names and self._fields(reach, model):
                    for name in (each for each in names if each not in known):
                        find_source(model).check_fields([name])  # which may know why
                        require_field(model, name, known)
            case Address(url):
                parse_target(url)
            case SecretUse():
                self._require_secret(reach, need)
            case Callee():
                self._require_callee(reach, need)

    def _require_permission(self, reach: Reach, permission: str) -> None:
        if not self._allowed(reach.user, permission, reach.organization):
            raise rules.lacking(reach.user, permission, reach.organization)

    def _require_secret(self, reach: Reach, use: SecretUse) -> None:
        if error := self._ask(self._secret, reach.organization.pk, use.name):
            raise error
        secret = self._secret(reach.organization.pk, use.name)
        if error := self._ask(secrets.require_usable, reach.user, reach.organization, secret):
            raise error
        if self._ask(decrypt, secret.ciphertext):
            raise Invalid(f'No key decrypts the secret "{use.name}". Store it again.')
        if use.signs:
            secrets.require_signing(secret)
        for url in use.urls:
            with suppress(Invalid):  # the address is a need of its own
                target = parse_target(url)
                try:
                    check_destination(Revealed(use.name, "", tuple(values.decode(secret.hosts))), target, {})
                except Denied:
                    # Not the guard's words, which list the secret's hosts to whoever sees the flow.
                    where = f"{target.scheme}://{target.netloc}"
                    raise Denied(f'The secret "{use.name}" may not go to {where}. Store it with that host.') from None

    def _require_callee(self, reach: Reach, callee: Callee) -> None:
        self.load_callees([callee.id])
        found, user = self._called[callee.id], reach.user
        if found is None or found.is_archived:
            raise bindings.gone(callee.name, is_archived=bool(found))
        if found.owner_id != user.pk:
            if not any(self._allowed(user, each, reach.organization) for each in rules.SEE_FLOWS):
                raise bindings.gone(callee.name, is_archived=False)
            if callee.use == "tool":
                raise Denied(f'"{found.name}" has another owner, so it cannot be a tool.')
            self._require_permission(reach, rules.RUN_FLOW)
            if callee.use == "await":
                self._require_permission(reach, rules.VIEW_RUN_DATA)
        if not found.is_published:
            raise Invalid(f'"{found.name}" has not been published.')
        if isinstance(gone := self._ask(self._owner, found.owner_id, reach.organization.pk), OwnerGone):
            raise Invalid(f'"{found.name}" cannot run: its owner{gone.why}')


def _without_owner(flow: Flow, error: OwnerGone) -> Denied:
    if flow.kind == Flow.Kind.SUBSCRIPTION:
        return Denied(f"Its creator{error.why} Delete it, and add it again as someone else.")
    return Denied(f"Its owner{error.why} Someone has to take it over.")
