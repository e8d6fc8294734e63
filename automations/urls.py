from django.urls import path

from automations.api import approvals, events, flows, notifications, runs, webhook
from automations.pages import inbox

app_name = "automations"
urlpatterns = [
    path("webhook/<path:path>", webhook.receive, name="webhook"),
    path("cron/tick", webhook.cron_tick, name="cron-tick"),
    path("inbox/", inbox.inbox, name="inbox"),
    path("api/v1/signals/", events.Signals.as_view(), name="signals"),
    path("api/v1/events/", events.Events.as_view(), name="events"),
    path("api/v1/event-types/", events.EventTypes.as_view(), name="event-types"),
    path("api/v1/notifications/", notifications.Inbox.as_view(), name="notifications"),
    path("api/v1/notifications/<int:notification>/read/", notifications.Read.as_view(), name="notification-read"),
    path("api/v1/flows/", flows.FlowList.as_view(), name="flows"),
    path("api/v1/flows/<str:flow>/", flows.FlowDetail.as_view(), name="flow"),
    path("api/v1/flows/<str:flow>/run/", flows.FlowRun.as_view(), name="flow-run"),
    path("api/v1/flows/<str:flow>/test/", flows.FlowTest.as_view(), name="flow-test"),
    path("api/v1/flows/<str:flow>/replay/", flows.FlowReplay.as_view(), name="flow-replay"),
    path("api/v1/runs/", runs.RunList.as_view(), name="runs"),
    path("api/v1/runs/cancel/", runs.Cancel.as_view(), name="runs-cancel"),
    path("api/v1/runs/end-delay/", runs.EndDelay.as_view(), name="runs-end-delay"),
    path("api/v1/runs/retry/", runs.RunRetry.as_view(), name="runs-retry"),
    path("api/v1/runs/<str:run>/", runs.RunDetail.as_view(), name="run"),
    path("api/v1/runs/<str:run>/cancel/", runs.Cancel.as_view(), name="run-cancel"),
    path("api/v1/runs/<str:run>/end-delay/", runs.EndDelay.as_view(), name="run-end-delay"),
    path("api/v1/runs/<str:run>/retry/", runs.RunRetry.as_view(), name="run-retry"),
    path("api/v1/approvals/", approvals.ApprovalList.as_view(), name="approvals"),
    path("api/v1/approvals/approve/", approvals.DecideAll.as_view(), {"verdict": "approved"}),
    path("api/v1/approvals/reject/", approvals.DecideAll.as_view(), {"verdict": "rejected"}),
    path("api/v1/approvals/<str:approval>/", approvals.ApprovalDetail.as_view(), name="approval"),
    path("api/v1/approvals/<str:approval>/approve/", approvals.Decide.as_view(), {"verdict": "approved"}),
    path("api/v1/approvals/<str:approval>/reject/", approvals.Decide.as_view(), {"verdict": "rejected"}),
]
