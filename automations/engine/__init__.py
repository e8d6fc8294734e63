"""Walks a plan and records steps. It knows nothing of Django or Celery: both hide behind `Host`."""
