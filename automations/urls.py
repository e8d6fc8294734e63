from django.urls import include, path

from automations.api import operating, webhook
from automations.pages import inbox

app_name = "automations"
urlpatterns = [
    path("webhook/<path:path>", webhook.receive, name="webhook"),
    path("api/v1/", include("automations.api.urls")),
    path("inbox/", inbox.inbox, name="inbox"),
    path("cron/tick", webhook.cron_tick, name="cron-tick"),
    path("healthz", operating.healthz, name="healthz"),
    path("metrics", operating.metrics, name="metrics"),
]
