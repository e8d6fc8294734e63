"""The site under django-unfold, whose own scripts need eval and so rule out the strict policy."""

from automations_site.settings import *  # noqa: F403
from automations_site.settings import INSTALLED_APPS

INSTALLED_APPS = ["unfold", *INSTALLED_APPS]
