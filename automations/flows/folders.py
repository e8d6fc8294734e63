"""Flows as a folder of files, for keeping them in git and moving them between installations."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from django.db import transaction
from django.utils.text import slugify

from automations import values
from automations.access.backends import AnyOrganization, User
from automations.access.credentials import digest
from automations.conf import config
from automations.errors import Error, Invalid
from automations.flows import editing, publishing
from automations.flows.finding import list_flows
from automations.graph.file import FlowFile, canonical, parse_file
from automations.values import Json


def export_all(user: User, organization: AnyOrganization, *, published: bool) -> dict[str, str]:
    """From each file's name to its text, which depends on nothing but the flow."""
    flows = list_flows(user, organization).defer(None).order_by("name")
    texts = {flow.name: flow.published and flow.published.document if published else flow.draft for flow in flows}
    stems = {name: slugify(name, allow_unicode=True)[:50] for name, text in texts.items() if text}
    shared = {stem for stem, count in Counter(stems.values()).items() if count > 1} | {""}
    return {
        f"{stem}{f'_{digest(name)[:8]}' * (stem in shared)}.json": values.pretty(
            canonical(values.decode(str(texts[name])))
        )
        + "\n"
        for name, stem in stems.items()
    }


@transaction.atomic
def import_all(
    user: User, documents: Mapping[str, Json], organization: AnyOrganization, *, publish: bool
) -> list[editing.Imported]:
    """All or nothing. `documents` is by file name, which an error then gives."""
    files: dict[str, tuple[str, FlowFile]] = {}
    imported = {}
    for source, document in documents.items():
        with naming(source):
            file = parse_file(document, config())
            if file.name in files:
                raise Invalid(f'{files[file.name][0]} has a flow called "{file.name}" too.')
            files[file.name], imported[file.name] = (source, file), editing.import_flow(user, document, organization)
    for name in _failure_flows_first({name: file for name, (_, file) in files.items()}) if publish else ():
        with naming(files[name][0]):
            imported[name].new_secret = publishing.publish(user, imported[name].flow, imported[name].flow.revision)
    return list(imported.values())


def _failure_flows_first(files: Mapping[str, FlowFile]) -> list[str]:
    def chain_length(name: str | None) -> int:
        seen = set()
        while name and name in files and name not in seen:
            seen.add(name)
            name = files[name].settings.failure_flow
        return len(seen)

    return sorted(files, key=chain_length)


@contextmanager
def naming(source: str) -> Iterator[None]:
    try:
        yield
    except Error as error:
        error.args = (f"{source}: {error}",)
        raise
