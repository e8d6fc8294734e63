"""Drafts. Each save names the revision that it builds on, so that nobody overwrites what they have not seen."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain, count
from pathlib import PurePath
from typing import Literal
from uuid import UUID

from django.db import IntegrityError, transaction

from automations import values
from automations.access import rules
from automations.access.backends import AnyOrganization, User
from automations.access.credentials import digest
from automations.conf import config
from automations.errors import Conflict, StaleDraft
from automations.flows import bindings, drafts, publishing, secret_names
from automations.flows.finding import locked
from automations.flows.matching import keys_differ, other_key
from automations.graph.compiler import validate
from automations.graph.file import canonical, parse_file
from automations.graph.issues import Issues
from automations.graph.merging import Clash, merge
from automations.models import Draft, Flow
from automations.values import Json

# The last two are for flows of a folder that no longer have a file.
Change = Literal["created", "restored", "renamed", "updated", "unchanged", "pruned", "left"]


class DraftsClash(StaleDraft):
    def __init__(self, flow: Flow, nodes: list[str]) -> None:
        where = " at " + ", ".join(f'"{node}"' for node in nodes) if nodes else ""
        super().__init__(
            f'{flow.saved_by} has saved revision {flow.revision} of "{flow}", whose changes clash with yours{where}.',
            flow.revision,
        )
        self.nodes = nodes

    def report(self) -> dict[str, object]:
        return {**super().report(), "nodes": self.nodes}


@dataclass
class Imported:
    flow: Flow
    issues: Issues
    new_secret: str | None
    change: Change
    previous_name: str | None = None


@transaction.atomic
def import_flow(
    user: User,
    document: Json,
    organization: AnyOrganization,
    *,
    publish: bool = False,
    revision: int | None = None,
    path: PurePath | None = None,
) -> Imported:
    """Save a file as the draft of the flow with its key, or else its name. If it cannot be published, nothing is saved.

    Failing both, it is the flow that a folder's import has brought from this `path`.
    """
    file = parse_file(document, config())
    flows = Flow.objects.select_for_update(no_key=True).filter(organization=organization)
    flow = flows.with_key(file.key).first() if file.key else None
    if not flow and (flow := flows.holding(file.name).order_by("draft_name").first()) and keys_differ(flow, file):
        raise other_key(flow, file.key)
    if not flow and path:
        flow = flows.live().filter(source=str(path.parent), source_file=path.name).first()
        flow = None if flow and keys_differ(flow, file) else flow
    imported = import_into(user, flow, document, organization, revision)
    if publish:
        publish_imported(user, imported)
    return imported


def import_into(
    user: User, flow: Flow | None, document: Json, organization: AnyOrganization, revision: int | None = None
) -> Imported:
    """Into this flow, or a new one. Call it in a transaction."""
    file, flows = parse_file(document, config()), Flow.objects.select_for_update(no_key=True)
    change: Change | None = None
    if flow is None:
        rules.require(user, rules.ADD_FLOW, organization)
        flow, is_new = flows.live().get_or_create(organization=organization, name=file.name, defaults={"owner": user})
        change = "created" if is_new else None
    elif (flow := flows.get(pk=flow.pk)).archived and flow.source:
        flow.key = file.key
        publishing.restore(user, flow, file.name)
        change = "restored"
    name, before = flow.name, flow.revision
    issues = save_draft(user, flow, document, before if revision is None else revision)
    if file.key and file.key != flow.key:
        _set_key(flow, file.key)
    if name != file.name:
        return Imported(flow, issues, None, "renamed", previous_name=name)
    return Imported(flow, issues, None, change or ("unchanged" if flow.revision == before else "updated"))


def _set_key(flow: Flow, key: str) -> None:
    flow.key = key
    try:
        with transaction.atomic():
            flow.save(update_fields=["key"])
    except IntegrityError:
        raise Conflict(f'Another flow already has the key "{key}".') from None


def publish_imported(user: User, imported: Imported, along_with: Collection[UUID] = ()) -> None:
    flow, before = imported.flow, imported.flow.published_id
    imported.new_secret = publishing.publish(user, flow, flow.revision, along_with=along_with)
    if imported.change == "unchanged" and flow.published_id != before:
        imported.change = "updated"


def create_flow(
    user: User, document: Json, organization: AnyOrganization, *, find_free_name: bool = False, request_key: str = ""
) -> Flow:
    """Unlike an import, it never overwrites a draft. It makes a copy, so the file's key does not count.

    The same request with the same `request_key` gets the flow that the first has made.
    """
    rules.require(user, rules.ADD_FLOW, organization)
    key = request_key and digest(values.encode([str(user.pk), str(organization.pk), request_key, document]))
    try:
        with transaction.atomic():
            flow = _create(user, document, organization, find_free_name)
            if key:
                Flow.objects.filter(pk=flow.pk).update(request_key=key)
            return flow
    except (Conflict, IntegrityError):
        if first := Flow.objects.live().filter(request_key=key, request_key__gt="").first():
            return first
        raise


def _create(user: User, document: Json, organization: AnyOrganization, find_free_name: bool) -> Flow:
    name = parse_file(document, config()).name
    flows = Flow.objects.filter(organization=organization)
    candidates = chain([name], (f"{name[:190]} {number}" for number in count(2)))
    free = next(each for each in candidates if not flows.holding(each).exists())
    if free != name and not find_free_name:
        raise publishing.name_taken(name)
    return import_flow(user, _without_key(document) | {"name": free}, organization, revision=0).flow


def save_draft(user: User, flow: Flow, document: Json, revision: int) -> Issues:
    """A draft may have errors, as long as it is a flow file. A published flow keeps its name until publishing."""
    name, document = parse_file(document, config()).name, _without_key(document)
    try:
        with locked(flow):
            rules.require_edit(user, flow)
            publishing.require_revision(flow, revision)
            secret_names.require_names(document, flow.organization_id)
            if not _is_same(values.decode(flow.draft), document):
                if Flow.objects.holding(name).filter(organization=flow.organization_id).exclude(pk=flow.pk).exists():
                    raise publishing.name_taken(name)
                drafts.keep_current(flow)
                if flow.published_id is None:
                    flow.name = name
                flow.draft, flow.draft_name = values.encode(document), "" if name == flow.name else name
                flow.revision, flow.saved_by = revision + 1, user.get_username()
                flow.save()
                drafts.keep(flow, flow.draft, flow.saved_by, flow.revision)
    except IntegrityError:
        raise publishing.name_taken(name) from None
    return validate(document, config())


def save_changes(user: User, flow: Flow, document: Json, revision: int, base: Json) -> tuple[Issues, set[str]]:
    """Save an edit of `base`, the draft at `revision`, merged with what was saved since. Also says who saved that."""
    with locked(flow):
        rules.require_edit(user, flow)
        if merged_with := drafts.saved_since(flow, revision) if revision != flow.revision else set():
            for each in (document, base):
                parse_file(each, config())
            try:
                document = merge(_without_key(base), _without_key(document), _without_key(export_flow(flow)), config())
            except Clash as clash:
                raise DraftsClash(flow, clash.nodes) from None
        return save_draft(user, flow, document, flow.revision), merged_with


def set_aside(user: User, flow: Flow, document: Json) -> Draft:
    """Keep unsaved work among the earlier drafts. The draft stays as it is."""
    parse_file(document, config())
    with locked(flow):
        rules.require_edit(user, flow)
        secret_names.require_names(document, flow.organization_id)
        return drafts.keep(flow, values.encode(_without_key(document)), user.get_username(), None)


def restore_draft(user: User, flow: Flow, draft_id: int, revision: int) -> Issues:
    """Save an earlier draft as a new revision."""
    return save_draft(user, flow, values.decode(drafts.find_draft(user, flow, draft_id).document), revision)


def _without_key(document: Json) -> Json:
    """The key is the flow's and no version's, so that adding one makes no version and a rollback changes none."""
    return {name: value for name, value in document.items() if name != "key"}


def _is_same(draft: Json, document: Json) -> bool:
    return draft is not None and values.encode(canonical(draft)) == values.encode(canonical(document))


def export_flow(flow: Flow) -> Json:
    document = bindings.with_current_names(values.decode(flow.draft), flow.published)
    return canonical(document | {"key": flow.key} if flow.key else document)
