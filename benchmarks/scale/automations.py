"""Gives the record trigger something to hear."""

from django.contrib.auth.models import Group

import automations

automations.expose(Group, fields=["id", "name"])
