import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "automations_site.settings")

app = Celery("automations_site")
app.config_from_object("django.conf:settings", namespace="CELERY")
# Otherwise Celery closes the database connection around every task. Ours check it when they start.
app.conf.CELERY_DB_REUSE_MAX = 100_000
app.autodiscover_tasks()
