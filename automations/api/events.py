from typing import Any

from django.http import HttpResponse
from pydantic import BaseModel
from rest_framework.request import Request

from automations.access import rules
from automations.api.base import View
from automations.api.responses import respond
from automations.events import bus, types


class Emit(BaseModel):
    name: str
    payload: Any = None
    organization: str | int | None = None


class Events(View):
    def post(self, request: Request) -> HttpResponse:
        body = self.body(Emit)
        organization_id = None if body.organization is None else str(body.organization)
        bus.emit_as(request.user, rules.choose_organization(request.user, organization_id), body.name, body.payload)
        return respond({"name": body.name}, 202)


class EventTypes(View):
    def get(self, request: Request) -> HttpResponse:
        return respond({"results": [types.describe(each) for each in types.EVENT_TYPES.values()], "next": None})
