from django.contrib.admin import apps


class AdminConfig(apps.SimpleAdminConfig):
    """The pages are loaded with the URLs, so that commands start sooner."""

    default_site = "automations.sites.Site"
