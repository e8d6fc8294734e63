"""`up --load`."""

from pathlib import Path

from django.db import transaction

from automations.access import rules
from automations.charsets import decode
from automations.cli.options import acting_user, read_flow_file
from automations.errors import NotFound
from automations.flows import finding, folders, publishing
from automations.flows.editing import Imported

DISABLED = "disabled.txt"


@transaction.atomic  # so that no tick sees a flow between its publishing and its disabling
def load_folder(directory: Path) -> list[Imported]:
    """Publish the flows that are not there yet."""
    user = acting_user()
    organization = rules.choose_organization(user)
    flows = finding.list_flows(user, organization)
    existing = {name for names in flows.values_list("name", "draft_name") for name in names if name}
    documents = {path.name: read_flow_file(str(path)) for path in sorted(directory.glob("*.json"))}
    disabled = _listed(directory / DISABLED)
    if unknown := disabled - documents.keys():  # a misspelt name would leave its flow running
        raise NotFound(f'{DISABLED} lists "{min(unknown)}", which is no flow file in {directory}.')
    new = {
        source: document
        for source, document in documents.items()
        if not (isinstance(document, dict) and str(document.get("name")) in existing)
    }
    imported = folders.import_all(user, new, organization, publish=True)
    for source, each in zip(new, imported, strict=True):
        if source in disabled:
            publishing.set_enabled(user, each.flow, False)
    return imported


def _listed(path: Path) -> set[str]:
    lines = map(str.strip, decode(path.read_bytes()).splitlines()) if path.is_file() else ()
    return {line for line in lines if line and not line.startswith("#")}
