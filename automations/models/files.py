from typing import Any
from uuid import uuid4

from django.core.files.storage import InvalidStorageError, Storage, storages
from django.db import models, transaction
from django.dispatch import receiver

from automations.conf import config
from automations.errors import Error
from automations.models.runs import Run


class File(models.Model):
    # Wholly random, since a run that has the id may read the file.
    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="files", db_constraint=False)
    name = models.CharField(max_length=255)
    type = models.CharField(max_length=255)
    size = models.BigIntegerField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name

    @property
    def path(self) -> str:
        return f"automations/{self.id.hex[:2]}/{self.id.hex}"


def storage() -> Storage:
    try:
        return storages[config().storage]
    except InvalidStorageError:
        # Not the default storage, which is often served to the public.
        raise Error(f'Files need an entry "{config().storage}" in STORAGES, which every worker can reach.') from None


@receiver(models.signals.post_delete, sender=File)
def _delete_content(instance: File, **_: Any) -> None:
    path = instance.path

    def delete() -> None:
        storage().delete(path)

    transaction.on_commit(delete, robust=True)
