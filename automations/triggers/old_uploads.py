"""An upload used to be `{filename, content_type, size, base64}`. A flow that names those keys still gets them."""

import base64
import re
from collections.abc import Sequence
from functools import lru_cache
from uuid import UUID

from automations.graph.fields import as_list
from automations.models import Version
from automations.runs.files import NewFile
from automations.values import Json

# After a dot, as in a reference or a template, or quoted in brackets, as in code.
_OLD_KEY = re.compile(r"""(?:\.|[\[(]\s*\\?['"])(filename|content_type|base64)\b""")


def add_old_keys(version_id: UUID, form: dict[str, Json], files: Sequence[NewFile]) -> None:
    contents, named = {str(file.reference.file): file.content for file in files}, _named_in(version_id)
    for upload in (part for field in form.values() for part in as_list(field) if isinstance(part, dict)):
        old = {"filename": upload["name"], "content_type": upload["type"]}
        if "base64" in named:
            old["base64"] = base64.b64encode(contents[upload["file"]]).decode()
        upload |= {key: value for key, value in old.items() if key in named}


@lru_cache(maxsize=2_048)
def _named_in(version_id: UUID) -> set[str]:
    return set(_OLD_KEY.findall(Version.objects.values_list("document", flat=True).get(pk=version_id)))
