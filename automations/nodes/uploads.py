"""A form that holds files, as multipart/form-data."""

from secrets import token_hex

from multipart import content_disposition_quote
from pydantic import ValidationError

from automations import Context, values
from automations.conf import config
from automations.graph.fields import as_list
from automations.runs.files import FileRef, read_file
from automations.values import Json

MULTIPART = "multipart/form-data"


def as_file(value: Json) -> FileRef | None:
    try:
        return FileRef.model_validate(value) if isinstance(value, dict) else None
    except ValidationError:
        return None


def has_file(form: dict[str, Json]) -> bool:
    return any(as_file(each) for value in form.values() for each in as_list(value))


def encode(ctx: Context, form: dict[str, Json]) -> tuple[bytes, str]:
    """The body and its Content-Type. A list repeats its name."""
    boundary, pieces, size = token_hex(16), [], 0
    for name, value in form.items():
        for each in as_list(value):
            head = f"--{boundary}\r\nContent-Disposition: form-data; name={content_disposition_quote(name)}"
            if file := as_file(each):
                kind = "".join(file.type.split())
                head += f"; filename={content_disposition_quote(file.name)}\r\nContent-Type: {kind}"
            content = read_file(ctx, file) if file else values.to_text(each).encode()
            config().check("max_run_file_bytes", size := size + len(content), "The size of the upload")
            pieces += [f"{head}\r\n\r\n".encode(), content, b"\r\n"]
    return b"".join([*pieces, f"--{boundary}--\r\n".encode()]), f"{MULTIPART}; boundary={boundary}"
