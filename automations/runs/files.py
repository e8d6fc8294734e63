"""Files, which nodes pass to each other by reference, and which go when their run is pruned."""

import logging
import mimetypes
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple
from uuid import UUID, uuid4

from django.core.files.base import ContentFile
from django.db import DatabaseError, InterfaceError
from django.db.models import QuerySet, Sum
from pydantic import BaseModel

from automations import values
from automations.access import rules
from automations.access.backends import User
from automations.chunks import chunks
from automations.conf import config
from automations.engine.context import Context
from automations.errors import Error, NotFound, Unavailable
from automations.models import File, Run
from automations.models.files import storage
from automations.runs.sql.database import write_turn
from automations.values import Json

logger = logging.getLogger(__name__)

FILE_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TYPE = re.compile(r"[\w.+-]{1,100}/[\w.+-]{1,100}", re.ASCII)
_NOT_IN_A_NAME = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|]')


class FileRef(BaseModel, json_schema_extra={"x-reference": True}):
    file: UUID
    name: str
    type: str
    size: int


class NewFile(NamedTuple):
    """A file that is not stored yet."""

    reference: FileRef
    content: bytes


def new_file(content: bytes, name: str, content_type: str = "") -> NewFile:
    name = _NOT_IN_A_NAME.sub("_", name).strip(". ")[-200:] or "file"
    kind = (
        content_type if _TYPE.fullmatch(content_type) else mimetypes.guess_type(name)[0] or "application/octet-stream"
    )
    return NewFile(FileRef(file=uuid4(), name=name, type=kind, size=len(content)), content)


def save_file(ctx: Context, content: bytes, name: str, content_type: str = "") -> FileRef:
    """Store a file with the run. Call it from a node that is not pure."""
    config().check("max_file_bytes", len(content), "The size of the file")
    stored = File.objects.filter(run=UUID(ctx.run_id)).aggregate(total=Sum("size"))["total"] or 0
    config().check("max_run_file_bytes", stored + len(content), "The size of the run's files")
    if secrets := ctx.scope.secrets:  # as in any other result, since a later node could read it out
        content, name = secrets.mask_file(content), secrets.mask_text(name)
    file = new_file(content, name, content_type)
    [row] = _store(UUID(ctx.run_id), [file])
    if not Run.objects.filter(pk=ctx.run_id).exists():
        storage().delete(row.path)  # now, as the row's deletion may be rolled back with the node's transaction
        row.delete()
        raise NotFound("The run has been erased.")
    return file.reference


def _store(run_id: UUID, files: Sequence[NewFile]) -> list[File]:
    place = storage()
    rows = [File(id=ref.file, run_id=run_id, name=ref.name, type=ref.type, size=ref.size) for ref, _ in files]
    # The rows first, so that no content is ever left that nothing would delete.
    with write_turn():
        File.objects.bulk_create(rows)
    for row, file in zip(rows, files, strict=True):
        place.save(row.path, ContentFile(file.content))
    return rows


@contextmanager
def arriving(run_id: UUID, files: Sequence[NewFile]) -> Iterator[None]:
    """Around the insert of a run whose payload holds these files, outside any transaction.

    They are stored first, as a worker may start at once, and deleted again if no run with this id comes of it.
    """
    try:
        try:
            _store(run_id, files)
        except Exception as error:
            logger.exception("Cannot store the files of a request.")
            cause = str(error) if isinstance(error, Error) else "The server's log has the cause."
            raise Unavailable(f"The request's files cannot be stored. {cause}") from None
        yield
    finally:
        with suppress(DatabaseError, InterfaceError):  # the pruner deletes them then, as it does after a crash
            if not Run.objects.filter(pk=run_id).exists():
                with write_turn():
                    File.objects.filter(run=run_id).delete()


def hand_over(old_run_id: UUID, new_run_id: UUID, payload: Json) -> None:
    """Give the files in a run's payload to the run that starts it over, which may outlive it."""
    if own := list(File.objects.filter(run=old_run_id).values_list("pk", flat=True)):
        named = set(FILE_ID.findall(values.encode(payload)))
        for some in chunks(each for each in own if str(each) in named):
            File.objects.filter(pk__in=some).update(run=new_run_id)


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
