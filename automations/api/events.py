from typing import Any

from django.http import HttpResponse
from rest_framework.request import Request

from automations.api.base import InOrganization, View
from automations.api.responses import respond
from automations.events import bus, types
from automations.runs import signals


class Addressed(InOrganization):
    payload: Any = None


class Emit(Addressed):
    name: str


class Events(View):
    def post(self, request: Request) -> HttpResponse:
        body = self.body(Emit)
        bus.emit_as(request.user, body.organization_of(request.user), body.name, body.payload)
        return respond({"name": body.name}, 202)


class Signal(Addressed):
    key: str | int


class Signals(View):
    def post(self, request: Request) -> HttpResponse:
        body = self.body(Signal)
        woken = signals.signal_as(request.user, body.organization_of(request.user), body.key, body.payload)
        return respond({"woken": woken})


class EventTypes(View):
    def get(self, request: Request) -> HttpResponse:
        return respond({"results": [types.describe(each) for each in types.EVENT_TYPES.values()], "next": None})
