"""Flows as a folder of files, for keeping them in git and moving them between installations."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from django.db import transaction

from automations import values
from automations.access import rules
from automations.access.backends import AnyOrganization, User
from automations.access.credentials import digest
from automations.conf import config
from automations.errors import Conflict, Error, Invalid
from automations.flows import editing, publishing
from automations.flows.bindings import with_current_names
from automations.flows.editing import Imported
from automations.flows.finding import list_flows
from automations.flows.matching import Matcher, Source, file_stem, key_of, which_folder
from automations.graph.file import FlowFile, canonical, parse_file
from automations.graph.issues import Issues
from automations.models import Flow
from automations.values import Json


def export_all(
    user: User, organization: AnyOrganization, *, published: bool, present: Mapping[str, FlowFile] | None = None
) -> dict[str, str]:
    """From each file's name to its text, which depends on nothing but the flow.

    A flow keeps the file that it has among those `present`, or a rename would leave two files for it.
    """
    documents = {}
    for flow in list_flows(user, organization).defer(None).order_by("name"):
        if not published:
            document = with_current_names(values.decode(flow.draft), flow.published, of_drafts=True)
        elif flow.published:  # which after a rollback may hold an earlier name
            document = with_current_names(values.decode(flow.published.document), flow.published) | {"name": flow.name}
        else:
            continue
        documents[flow] = document | {"key": key_of(flow)}
    matched = _present_files(documents, present or {})
    stems = {flow: file_stem(flow.name) for flow in documents if flow not in matched}
    uses = Counter([*stems.values(), *(name.lower().removesuffix(".json") for name in matched.values())])
    files = {}
    for flow, document in documents.items():
        stem = stems.get(flow, "")
        suffix = "" if stem and uses[stem] == 1 else f"_{digest(flow.name)[:8]}"
        files[matched.get(flow, f"{stem}{suffix}.json")] = values.pretty(canonical(document)) + "\n"
    return files


def _present_files(documents: Mapping[Flow, Json], present: Mapping[str, FlowFile]) -> dict[Flow, str]:
    by_key = {file.key: name for name, file in present.items()}
    keyless = {file.name: name for name, file in present.items() if not file.key}
    found = {flow: by_key.get(key_of(flow)) or keyless.get(flow.name) for flow in documents}
    return {flow: name for flow, name in found.items() if name}


@transaction.atomic
def import_all(
    user: User,
    documents: Mapping[str, Json],
    organization: AnyOrganization,
    *,
    publish: bool,
    source: Source | None = None,
    prune: bool = False,
) -> list[Imported]:
    """All or nothing. `documents` is by file name, which an error then gives.

    Flows that came from this `source` and have no file now are listed last, as pruned or as left.
    """
    files = _parsed(documents)
    matcher = Matcher(organization, files, source)
    if prune and (unsure := matcher.left_elsewhere):
        raise Conflict(f'"{unsure[0]}" came from {unsure[0].source}, and has no file here. {which_folder(unsure[0])}')
    without_file = dict.fromkeys([*matcher.without_file, *matcher.left_elsewhere])
    gone = [_prune(user, flow) if prune else Imported(flow, Issues(), None, "left") for flow in without_file]
    earlier_names = {flow: flow.name for flow in matcher.found.values()}
    if publish:
        _free_names(user, files, matcher.found)
    imported = {}
    for name, document in documents.items():
        with naming(name):
            imported[name] = each = editing.import_into(user, matcher.found.get(name), document, organization)
            if each.previous_name:
                each.previous_name = earlier_names[each.flow]
            if source:
                each.flow.source, each.flow.source_file = source.name, name
                Flow.objects.filter(pk=each.flow.pk).update(source=source.name, source_file=name)
    if publish:
        together = {each.flow.id for each in imported.values()}
        for name, each in imported.items():
            with naming(name):
                editing.publish_imported(user, each, along_with=together)
    return [*imported.values(), *gone]


def _parsed(documents: Mapping[str, Json]) -> dict[str, FlowFile]:
    files, names, keys = {}, dict[str, str](), dict[str, str]()
    for name, document in documents.items():
        with naming(name):
            files[name] = file = parse_file(document, config())
            if file.key and keys.setdefault(file.key, name) != name:
                raise Invalid(f'{keys[file.key]} has the key "{file.key}" too. A copy needs a key of its own.')
            if names.setdefault(file.name, name) != name:
                raise Invalid(f'{names[file.name]} has a flow called "{file.name}" too.')
    return files


def _prune(user: User, flow: Flow) -> Imported:
    if not rules.passes(rules.require_edit, user, flow):
        return Imported(flow, Issues(), None, "left")
    publishing.archive(user, flow, until_imported=True)
    return Imported(flow, Issues(), None, "pruned")


def _free_names(user: User, files: Mapping[str, FlowFile], flows: Mapping[str, Flow]) -> None:
    """A published flow holds its name until its draft is published, which is too late for a file that takes it over."""
    wanted = {file.name for file in files.values()}
    for name, flow in flows.items():
        if not flow.archived and wanted & ({flow.name, flow.draft_name} - {files[name].name}):
            with naming(name):
                rules.require_owner(user, flow, "publish it")
            Flow.objects.filter(pk=flow.pk).update(name=f"{flow.name[:180]} ({flow.id.hex[-8:]})", draft_name="")


@contextmanager
def naming(source: str) -> Iterator[None]:
    try:
        yield
    except Error as error:
        error.args = (f"{source}: {error}",)
        raise
