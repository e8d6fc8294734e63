"""The content of the files that a model is told of. It is read anew for each call, so that no step stores it."""

import re
from dataclasses import dataclass

from automations import Context, PermanentError, charsets
from automations.conf import config
from automations.nodes.mentions import mentioned_files
from automations.runs.files import FileRef, read_file

# By how the content starts: downloads often come with the wrong type, which providers refuse.
_MEDIA = {
    "application/pdf": rb"\s*%PDF-",
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}
_UNREADABLE = "\ufffd"


@dataclass(frozen=True)
class Attachment:
    file: FileRef
    content: str | bytes
    media_type: str


class Attachments:
    """Those of one call of a model."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._sizes: dict[object, int] = {}

    def new_in(self, *texts: str) -> list[Attachment]:
        files = [each for each in mentioned_files(self._ctx, *texts) if each.file not in self._sizes]
        self._sizes |= {each.file: each.size for each in files}
        config().check("max_file_bytes", sum(self._sizes.values()), "The size of the files for the model")
        return [_attachment(each, read_file(self._ctx, each)) for each in files]


def _attachment(file: FileRef, content: bytes) -> Attachment:
    for media_type, start in _MEDIA.items():
        if re.match(start, content):
            return Attachment(file, content, media_type)
    text = charsets.decode(content, file.type)
    if "\0" in text or text.count(_UNREADABLE) > content.count(_UNREADABLE.encode()):
        raise PermanentError(
            f'A model takes UTF-8 text, PDF, PNG, JPEG, GIF and WebP, and "{file.name}" is none of them. Read it first,'
            " as with xlsx.read or with file.read and its encoding, or give only its name."
        )
    return Attachment(file, text, "text/plain")
