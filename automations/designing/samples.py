"""Values of the right shape, for when there is no run to take them from."""

from automations import values
from automations.events.types import EVENT_TYPES
from automations.graph.shapes import sample_of
from automations.records.shapes import stored_shape
from automations.runs import clock
from automations.triggers.events import EventSettings
from automations.triggers.http import HttpSettings, ServiceSettings
from automations.triggers.record_dates import RecordDateSettings
from automations.triggers.records import RecordSettings, record_payload
from automations.triggers.schedules import ScheduleSettings
from automations.values import Json

_BY_TYPE: dict[str, Json] = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}
_DEEPEST = 4


def sample_payload(trigger: object) -> Json:
    match trigger:
        case HttpSettings() | ServiceSettings():
            return trigger.sample()
        case EventSettings(event=name) if name in EVENT_TYPES:
            return sample(EVENT_TYPES[name].fields.model_json_schema(mode="serialization"))
        case ScheduleSettings():
            return values.copy(dict.fromkeys(["scheduled_for", "fired_at"], clock.now().replace(microsecond=0)))
        case RecordDateSettings(model=model):
            return {"model": model, "id": 1, "record": sample_record(model)}
        case RecordSettings(model=model, operations=[operation, *_]):
            record = sample_record(model)
            return record_payload(model, operation, 1, record, record if operation == "updated" else None)
    return {}


def sample_record(model: str) -> Json:
    return sample_of(stored_shape(model)) or {}


def sample(schema: Json, definitions: Json = None, depth: int = 0) -> Json:
    definitions = schema.get("$defs", definitions)
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    if "anyOf" in schema:
        return sample(schema["anyOf"][0], definitions, depth)
    if schema.get("type") == "object":
        fields = schema.get("properties", {}) if depth < _DEEPEST else {}
        return {name: sample(each, definitions, depth + 1) for name, each in fields.items()}
    return next(iter(schema["enum"])) if schema.get("enum") else _BY_TYPE.get(str(schema.get("type")))
