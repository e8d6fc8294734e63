"""A ready-made Django project around the app, for those who have none of their own."""

from automations_site.celery import app as celery_app

__all__ = ["celery_app"]
