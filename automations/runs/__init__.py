"""The run queue. The database holds it; a Celery message only wakes a worker."""
