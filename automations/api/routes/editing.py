"""Routes that work on a flow file that need not have been saved."""

from typing import Any
from uuid import UUID

from pydantic import BaseModel, Field

from automations.access import secrets
from automations.access.backends import User
from automations.api import shapes
from automations.api.routing import route
from automations.api.shapes import Page
from automations.conf import config
from automations.designing.choices import choices
from automations.designing.outline import outline
from automations.designing.variables import variables
from automations.flows import secret_names
from automations.flows.finding import find_flow
from automations.graph import catalog, compiler, renaming
from automations.graph.file import parse_file, read_document
from automations.values import Json

Object = dict[str, Any]


class WithFile(BaseModel):
    file: Any


@route("GET", "node-types/", Page[shapes.NodeType])
def list_node_types(user: User) -> Json:
    """Every node type, with the JSON Schemas of its settings and result."""
    return {"results": catalog.node_types(), "next": None}


@route("GET", "node-types/<str:name>/", shapes.NodeType)
def get_node_type(user: User, name: str) -> Json:
    """One node type."""
    return catalog.describe(name)


@route("GET", "files/schema/", Object)
def file_schema(user: User) -> Json:
    """The flow file's JSON Schema."""
    return catalog.file_schema()


@route("POST", "files/validate/", shapes.Validation, writes=False)
def validate(user: User, body: WithFile) -> Json:
    """Every issue in a file."""
    return compiler.validate(body.file, config()).report()


class Reading(BaseModel):
    flow: str | None = Field(default=None, description="Refuse a pasted secret, as saving into this flow would.")


@route("POST", "files/read/", shapes.File, writes=False)
def read_file(user: User, body: bytes, query: Reading) -> Json:
    """Parse the body as a flow file, in whichever encoding it was saved."""
    document = read_document(body, config())
    parse_file(document, config())
    if query.flow:
        secret_names.require_names(document, find_flow(user, query.flow).organization_id)
    return {"file": document}


class Renaming(WithFile):
    old: str
    new: str


@route("POST", "files/rename/", shapes.File, writes=False)
def rename(user: User, body: Renaming) -> Json:
    """The file with one node renamed, in every edge and reference."""
    return {"file": renaming.rename(body.file, body.old, body.new, config())}


class Copying(WithFile):
    taken: list[str] = []


@route("POST", "files/copy/", shapes.File, writes=False)
def copy(user: User, body: Copying) -> Json:
    """The file's nodes under names that are not taken."""
    return {"file": renaming.copies(body.file, body.taken, config())}


@route("POST", "flows/<str:flow>/outline/", Object, writes=False)
def get_outline(user: User, flow: str, body: WithFile) -> Json:
    """For the editor: a file's issues and outputs, and what its trigger does."""
    return outline(find_flow(user, flow), body.file)


class AtNode(WithFile):
    node: str
    run: UUID | None = None


@route("POST", "flows/<str:flow>/variables/", Object, writes=False)
def get_variables(user: User, flow: str, body: AtNode) -> Json:
    """For the editor: what a node can refer to, with a past run's values."""
    return {"groups": variables(user, find_flow(user, flow), body.file, body.node, body.run)}


@route("GET", "flows/<str:flow>/choices/", Object)
def get_choices(user: User, flow: str) -> Json:
    """For the editor: the names that its pickers offer."""
    return choices(user, find_flow(user, flow))


class SecretName(BaseModel):
    name: str


@route("POST", "flows/<str:flow>/secrets/check-name/", Object, writes=False)
def check_secret_name(user: User, flow: str, body: SecretName) -> Json:
    """For the editor: refuse a name that could be a pasted token."""
    secret_names.require_name(user, find_flow(user, flow), body.name)
    return {"name": body.name}


class NewSecret(SecretName):
    value: str
    hosts: list[str] = []
    signing: bool = False


@route("POST", "flows/<str:flow>/secrets/", shapes.Secret, status=201)
def store_secret(user: User, flow: str, body: NewSecret) -> Json:
    """For the editor: store a new secret in the flow's organization."""
    found = find_flow(user, flow)
    return secrets.summary(secret_names.store_new(user, found, body.name, body.value, body.hosts, signing=body.signing))
