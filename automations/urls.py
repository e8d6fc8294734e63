from django.urls import path

from automations.api import events, flows, notifications, runs, webhook

app_name = "automations"
urlpatterns = [
    path("webhook/<path:path>", webhook.receive, name="webhook"),
    path("cron/tick", webhook.cron_tick, name="cron-tick"),
    path("api/v1/events/", events.Events.as_view(), name="events"),
    path("api/v1/event-types/", events.EventTypes.as_view(), name="event-types"),
    path("api/v1/notifications/", notifications.Inbox.as_view(), name="notifications"),
    path("api/v1/notifications/<int:notification>/read/", notifications.Read.as_view(), name="notification-read"),
    path("api/v1/flows/", flows.FlowList.as_view(), name="flows"),
    path("api/v1/flows/<str:flow>/", flows.FlowDetail.as_view(), name="flow"),
    path("api/v1/flows/<str:flow>/run/", flows.FlowRun.as_view(), name="flow-run"),
    path("api/v1/runs/", runs.RunList.as_view(), name="runs"),
    path("api/v1/runs/<str:run>/", runs.RunDetail.as_view(), name="run"),
]
