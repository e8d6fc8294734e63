from django.http import HttpResponse
from rest_framework.request import Request

from automations.access import notifications
from automations.api.base import View
from automations.api.responses import respond
from automations.errors import NotFound


class Inbox(View):
    def get(self, request: Request) -> HttpResponse:
        return self.page(notifications.inbox(request.user), notifications.summary)


class Read(View):
    def post(self, request: Request, notification: int) -> HttpResponse:
        rows = notifications.inbox(request.user).filter(pk=notification)
        notifications.mark_read(rows)
        if not (found := rows.first()):
            raise NotFound(f"There is no notification {notification}.")
        return respond(notifications.summary(found))
