"""Files whose references stand in a text, where nobody who reads it could open them."""

import re
from uuid import UUID

from automations import Context
from automations.chunks import chunks
from automations.models import File
from automations.runs.files import FILE_ID, FileRef

# As JSON, as JSON inside JSON, as Python prints it, or escaped for HTML.
_QUOTE = r"""(?:\\{0,15}["']|&quot;|&#34;|&#x27;|&#39;)"""
_ID = FILE_ID.pattern
_MENTION = re.compile(rf"file{_QUOTE}: ?{_QUOTE}({_ID})")
# Other services have ids called "file" too, so one that is not stored counts only in just our form.
_WHOLE = re.compile(
    rf'\{{"file":"{_ID}","name":"[^"\\\x00-\x1f]{{0,255}}","type":"[\w./+-]{{0,255}}","size":\d{{1,18}}\}}'
)


def mentioned_files(ctx: Context, *texts: str) -> list[FileRef]:
    """Each once, in order. Among them may be some that are gone, which `read_file` refuses."""
    ids = dict.fromkeys(UUID(found) for text in texts for found in _MENTION.findall(text))
    if not ids:
        return []
    whole = (FileRef.model_validate_json(found) for text in texts for found in _WHOLE.findall(text))
    files = {each.file: each for each in whole}
    for some in chunks(ids):
        for row in File.objects.filter(run__flow__organization=ctx.organization, pk__in=some):
            files[row.id] = FileRef(file=row.id, name=row.name, type=row.type, size=row.size)
    return [files[each] for each in ids if each in files]
