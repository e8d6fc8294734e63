from django.contrib.admin import apps

from automations_site.telemetry import export_spans


class AdminConfig(apps.SimpleAdminConfig):
    """The pages are loaded with the URLs, so that commands start sooner."""

    default_site = "automations.sites.Site"

    def ready(self) -> None:
        super().ready()
        export_spans()
