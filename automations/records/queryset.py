from django.db.models import QuerySet

# Triggers hear every write. The name stays, since projects' models and migrations mention it.
RecordQuerySet = QuerySet
