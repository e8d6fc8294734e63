from pydantic import Field, Json

import automations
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


class NewModel(automations.InOrganization):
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


class RecordQuery(automations.Paging):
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


@automations.route("GET", "data/models/", automations.Page[ModelSummary])
def list_models(user: User, query: automations.Paging) -> automations.Rows:
    """Data models, with their fields."""
    return automations.Rows(access.models(user), _model)


@automations.route("POST", "data/models/", ModelSummary, status=201)
def create_model(user: User, body: NewModel) -> ModelSummary:
    """Define a data model."""
    fields = [dict(each) for each in body.fields]
    return _model(defining.create_model(user, body.organization_of(user), body.name, body.access, fields))


@automations.route("GET", "data/models/<int:model>/", ModelSummary)
def get_model(user: User, model: int) -> ModelSummary:
    """One data model."""
    return _model(find(access.models(user), model))


@automations.route("PUT", "data/models/<int:model>/", ModelSummary)
def set_model_access(user: User, model: int, body: ModelAccess) -> ModelSummary:
    """Say which roles read and write a model's records."""
    return _model(defining.set_access(user, find(access.models(user), model), body.access))


@automations.route("DELETE", "data/models/<int:model>/", automations.Gone)
def delete_model(user: User, model: int, query: Discarding) -> automations.Gone:
    """Delete a data model."""
    defining.delete_model(user, find(access.models(user), model), discard=query.discard)
    return automations.Gone(deleted=str(model))


@automations.route("POST", "data/models/<int:model>/fields/", FieldSummary, status=201)
def create_field(user: User, model: int, body: NewField) -> FieldSummary:
    """Add a field to a data model."""
    return FieldSummary.model_validate(defining.add_field(user, find(access.models(user), model), **dict(body)))


@automations.route("PUT", "data/fields/<int:field>/", FieldSummary)
def update_field(user: User, field: int, body: FieldChanges) -> FieldSummary:
    """Change a field, unless that would lose a stored value."""
    return FieldSummary.model_validate(defining.change_field(user, find(access.fields(user), field), **body.given()))


@automations.route("DELETE", "data/fields/<int:field>/", automations.Gone)
def delete_field(user: User, field: int, query: Discarding) -> automations.Gone:
    """Delete a field."""
    defining.delete_field(user, find(access.fields(user), field), discard=query.discard)
    return automations.Gone(deleted=str(field))


@automations.route("GET", "data/models/<int:model>/records/", automations.Page[RecordSummary])
def list_records(user: User, model: int, query: RecordQuery) -> automations.Rows:
    """A data model's records."""
    found = find(access.models(user), model)
    return automations.Rows(search(access.records(user).filter(model=found), found, query.where or {}, ()), _record)


@automations.route("POST", "data/models/<int:model>/records/", RecordSummary, status=201)
def create_record(user: User, model: int, body: RecordValues) -> RecordSummary:
    """Make a record."""
    return _record(records.create(user, find(access.models(user), model), body.values, body.access))


@automations.route("GET", "data/records/<int:record>/", RecordSummary)
def get_record(user: User, record: int) -> RecordSummary:
    """One record."""
    return _record(find(access.records(user), record))


@automations.route("PUT", "data/records/<int:record>/", RecordSummary)
def update_record(user: User, record: int, body: RecordValues) -> RecordSummary:
    """Change some of a record's values, or the roles that reach it."""
    return _record(records.update(user, find(access.records(user), record), body.values, body.access))


@automations.route("DELETE", "data/records/<int:record>/", automations.Gone)
def delete_record(user: User, record: int) -> automations.Gone:
    """Delete a record."""
    records.delete(user, find(access.records(user), record))
    return automations.Gone(deleted=str(record))
