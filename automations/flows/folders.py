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
from automations.flows.bindings import with_current_names
from automations.flows.finding import list_flows
from automations.graph.file import canonical, parse_file
from automations.values import Json


def export_all(user: User, organization: AnyOrganization, *, published: bool) -> dict[str, str]:
    """From each file's name to its text, which depends on nothing but the flow."""
    flows = list_flows(user, organization).defer(None).order_by("name")
    documents = {}
    for flow in flows:
        if not published:
            documents[flow.name] = with_current_names(values.decode(flow.draft), flow.published, of_drafts=True)
        elif flow.published:  # which after a rollback may hold an earlier name
            documents[flow.name] = with_current_names(values.decode(flow.published.document), flow.published)
            documents[flow.name]["name"] = flow.name
    stems = {name: slugify(name, allow_unicode=True)[:50] for name in documents}
    uses = Counter(stems.values())
    files = {}
    for name, stem in stems.items():
        suffix = "" if stem and uses[stem] == 1 else f"_{digest(name)[:8]}"
        files[f"{stem}{suffix}.json"] = values.pretty(canonical(documents[name])) + "\n"
    return files


@transaction.atomic
def import_all(
    user: User, documents: Mapping[str, Json], organization: AnyOrganization, *, publish: bool
) -> list[editing.Imported]:
    """All or nothing. `documents` is by file name, which an error then gives."""
    sources: dict[str, str] = {}
    imported = {}
    for source, document in documents.items():
        with naming(source):
            file = parse_file(document, config())
            if file.name in sources:
                raise Invalid(f'{sources[file.name]} has a flow called "{file.name}" too.')
            sources[file.name] = source
            imported[file.name] = editing.import_flow(user, document, organization)
    if publish:
        together = {each.flow.id for each in imported.values()}
        for name, each in imported.items():
            with naming(sources[name]):
                each.new_secret = publishing.publish(user, each.flow, each.flow.revision, along_with=together)
    return list(imported.values())


@contextmanager
def naming(source: str) -> Iterator[None]:
    try:
        yield
    except Error as error:
        error.args = (f"{source}: {error}",)
        raise
