from django.urls import include, path

from automations.api import bridge, operating, webhook
from automations.pages import inbox

app_name = "automations"
urlpatterns = [
    path("webhook/<path:path>", webhook.receive, name="webhook"),
    path("api/v1/", include("automations.api.urls")),
    path("inbox/", inbox.inbox, name="inbox"),
    path("browser/pair", bridge.pair, name="browser-pair"),
    path("browser/poll", bridge.poll, name="browser-poll"),
    path("browser/extension.zip", bridge.extension, name="browser-extension"),
    path("cron/tick", webhook.cron_tick, name="cron-tick"),
    path("healthz", operating.healthz, name="healthz"),
    path("metrics", operating.metrics, name="metrics"),
]
