from pydantic import Field, Json

from automations import routes
from automations_site.modules.data import access, defining, records
from automations_site.modules.data.access import Access
from automations_site.modules.data.kinds import Type
from automations_site.modules.data.models import Model, Record
from automations_site.modules.data.records import Values
from automations_site.modules.data.searching import search
from automations_site.modules.rows import User, find
from automations_site.modules.shapes import Changes, Discarding, Shape


class NewField(Shape):
    name: str
    type: Type
    required: bool = False
    choices: list[str] = []


class FieldSummary(NewField, from_attributes=True):
    id: int


class FieldChanges(Changes):
    name: str | None = None
    type: Type | None = None
    required: bool | None = None
    choices: list[str] | None = None


class ModelAccess(Shape):
    access: Access = Field(description="By the name of a role. If it is empty, permissions alone decide.")


class NewModel(routes.InOrganization):
    name: str
    fields: list[NewField] = []
    access: Access = {}


class ModelSummary(ModelAccess):
    id: int
    organization: str
    name: str
    fields: list[FieldSummary]


class RecordValues(Shape):
    values: Values = Field(default={}, description="By the name of a field. Null empties it.")
    access: Access | None = None


class RecordQuery(routes.Paging):
    where: Json[Values] | None = Field(default=None, description="As in the node record.find, written as JSON.")


class RecordSummary(ModelAccess):
    id: int
    model: int
    record: Values


def _model(model: Model) -> ModelSummary:
    fields = [FieldSummary.model_validate(each) for each in model.fields.all()]
    organization = str(model.organization_id)
    return ModelSummary(id=model.pk, organization=organization, name=model.name, fields=fields, access=model.access)


def _record(record: Record) -> RecordSummary:
    return RecordSummary(id=record.pk, model=record.model_id, record=record.whole(), access=record.access)


@routes.route("GET", "data/models/", routes.Page[ModelSummary])
def list_models(user: User, query: routes.Paging) -> routes.Rows:
    """Data models, with their fields."""
    return routes.Rows(access.models(user), _model)


@routes.route("POST", "data/models/", ModelSummary, status=201)
def create_model(user: User, body: NewModel) -> ModelSummary:
    """Define a data model."""
    fields = [dict(each) for each in body.fields]
    return _model(defining.create_model(user, body.organization_of(user), body.name, body.access, fields))


@routes.route("GET", "data/models/<int:model>/", ModelSummary)
def get_model(user: User, model: int) -> ModelSummary:
    """One data model."""
    return _model(find(access.models(user), model))


@routes.route("PUT", "data/models/<int:model>/", ModelSummary)
def set_model_access(user: User, model: int, body: ModelAccess) -> ModelSummary:
    """Say which roles read and write a model's records."""
    return _model(defining.set_access(user, find(access.models(user), model), body.access))


@routes.route("DELETE", "data/models/<int:model>/", routes.Gone)
def delete_model(user: User, model: int, query: Discarding) -> routes.Gone:
    """Delete a data model."""
    defining.delete_model(user, find(access.models(user), model), discard=query.discard)
    return routes.Gone(deleted=str(model))


@routes.route("POST", "data/models/<int:model>/fields/", FieldSummary, status=201)
def create_field(user: User, model: int, body: NewField) -> FieldSummary:
    """Add a field to a data model."""
    return FieldSummary.model_validate(defining.add_field(user, find(access.models(user), model), **dict(body)))


@routes.route("PUT", "data/fields/<int:field>/", FieldSummary)
def update_field(user: User, field: int, body: FieldChanges) -> FieldSummary:
    """Change a field, unless that would lose a stored value."""
    return FieldSummary.model_validate(defining.change_field(user, find(access.fields(user), field), **body.given()))


@routes.route("DELETE", "data/fields/<int:field>/", routes.Gone)
def delete_field(user: User, field: int, query: Discarding) -> routes.Gone:
    """Delete a field."""
    defining.delete_field(user, find(access.fields(user), field), discard=query.discard)
    return routes.Gone(deleted=str(field))


@routes.route("GET", "data/models/<int:model>/records/", routes.Page[RecordSummary])
def list_records(user: User, model: int, query: RecordQuery) -> routes.Rows:
    """A data model's records."""
    found = find(access.models(user), model)
    return routes.Rows(search(access.records(user).filter(model=found), found, query.where or {}, ()), _record)


@routes.route("POST", "data/models/<int:model>/records/", RecordSummary, status=201)
def create_record(user: User, model: int, body: RecordValues) -> RecordSummary:
    """Make a record."""
    return _record(records.create(user, find(access.models(user), model), body.values, body.access))


@routes.route("GET", "data/records/<int:record>/", RecordSummary)
def get_record(user: User, record: int) -> RecordSummary:
    """One record."""
    return _record(find(access.records(user), record))


@routes.route("PUT", "data/records/<int:record>/", RecordSummary)
def update_record(user: User, record: int, body: RecordValues) -> RecordSummary:
    """Change some of a record's values, or the roles that reach it."""
    return _record(records.update(user, find(access.records(user), record), body.values, body.access))


@routes.route("DELETE", "data/records/<int:record>/", routes.Gone)
def delete_record(user: User, record: int) -> routes.Gone:
    """Delete a record."""
    records.delete(user, find(access.records(user), record))
    return routes.Gone(deleted=str(record))
