from typing import TypeVar

from django.db import models

Row = TypeVar("Row", bound=models.Model)


class RecordQuerySet(models.QuerySet[Row]):
    """Does nothing, as triggers hear every write. Projects' models and migrations still name it."""
