from django.urls import path

from automations.api import flows, runs, webhook

app_name = "automations"
urlpatterns = [
    path("webhook/<path:path>", webhook.receive, name="webhook"),
    path("api/v1/flows/", flows.FlowList.as_view(), name="flows"),
    path("api/v1/flows/<str:flow>/", flows.FlowDetail.as_view(), name="flow"),
    path("api/v1/flows/<str:flow>/run/", flows.FlowRun.as_view(), name="flow-run"),
    path("api/v1/runs/", runs.RunList.as_view(), name="runs"),
    path("api/v1/runs/<str:run>/", runs.RunDetail.as_view(), name="run"),
]
