"""Files, which nodes pass to each other by reference, and which go when their run is pruned."""

import mimetypes
import re
from contextlib import suppress
from typing import IO
from uuid import UUID

from django.core.files.base import ContentFile
from django.db.models import QuerySet, Sum
from pydantic import BaseModel

from automations.access import rules
from automations.access.backends import User
from automations.conf import config
from automations.engine.context import Context
from automations.errors import NotFound
from automations.models import File, Run
from automations.models.files import storage

_TYPE = re.compile(r"[\w.+-]{1,100}/[\w.+-]{1,100}", re.ASCII)
_NOT_IN_A_NAME = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|]')


class FileRef(BaseModel, json_schema_extra={"x-reference": True}):
    file: UUID
    name: str
    type: str
    size: int


def save_file(ctx: Context, content: bytes, name: str, content_type: str = "") -> FileRef:
    """Store a file with the run. Call it from a node that is not pure."""
    config().check("max_file_bytes", len(content), "The size of the file")
    stored = File.objects.filter(run=UUID(ctx.run_id)).aggregate(total=Sum("size"))["total"] or 0
    config().check("max_run_file_bytes", stored + len(content), "The size of the run's files")
    if secrets := ctx.scope.secrets:  # as in any other result, since a later node could read it out
        content, name = secrets.mask_text(content.decode("latin-1")).encode("latin-1"), secrets.mask_text(name)
    name, place = _NOT_IN_A_NAME.sub("_", name).strip(". ")[-200:] or "file", storage()
    kind = (
        content_type if _TYPE.fullmatch(content_type) else mimetypes.guess_type(name)[0] or "application/octet-stream"
    )
    # The row first, so that no content is ever left that nothing would delete.
    row = File.objects.create(run_id=ctx.run_id, name=name, type=kind, size=len(content))
    place.save(row.path, ContentFile(content))
    if not Run.objects.filter(pk=ctx.run_id).exists():
        place.delete(row.path)  # now, as the row's deletion may be rolled back with the node's transaction
        row.delete()
        raise NotFound("The run has been erased.")
    return FileRef(file=row.id, name=row.name, type=row.type, size=row.size)


def read_file(ctx: Context, reference: FileRef) -> bytes:
    """The content of a file of any run in the same organization."""
    with _open(File.objects.filter(run__flow__organization=ctx.organization), reference.file)[1] as content:
        return content.read()


def download(user: User, file_id: UUID) -> tuple[File, IO[bytes]]:
    return _open(File.objects.filter(run__in=rules.runs_with_data(user)), file_id)


def _open(files: QuerySet[File], file_id: UUID) -> tuple[File, IO[bytes]]:
    with suppress(File.DoesNotExist, FileNotFoundError):
        return (row := files.get(pk=file_id)), storage().open(row.path)
    raise NotFound(f"There is no file {file_id}. Its run may have been pruned, or the storage is not shared.")
