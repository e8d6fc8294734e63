"""Making files and reading them."""

import base64
from typing import Annotated

from pydantic import BaseModel, Field

import automations
from automations import Context, PermanentError, values
from automations.graph.fields import Text, as_validator, current_item, one_of
from automations.graph.registry import RawSettings
from automations.nodes.encoding import from_base64
from automations.runs.files import FileRef, read_file, save_file

Encoding = Annotated[str, as_validator(values.charset), Field(description="Of a file, such as utf-16 or windows-1252.")]


class Source(BaseModel):
    """For nodes that read text or a file, whichever comes."""

    source: FileRef | str = Field(default=current_item().default, description="Text, or a file.")
    encoding: Encoding = "utf-8"

    def text(self, ctx: Context) -> str:
        if isinstance(self.source, str):
            return self.source
        try:
            return read_file(ctx, self.source).decode(self.encoding).removeprefix("\ufeff")
        except UnicodeError:
            raise PermanentError(
                f"{self.source.name} is not {self.encoding} text. Set encoding, such as utf-16 or windows-1252."
            ) from None


class NewFile(BaseModel):
    model_config = one_of("text", "base64")

    name: Annotated[Text, Field(min_length=1)]
    text: Text | None = None
    base64: str | None = None


def _one_content(settings: RawSettings) -> None:
    if ("text" in settings) == ("base64" in settings):
        raise ValueError("Give either text or base64.")


@automations.node("file.create", check=_one_content)
def create(ctx: Context, settings: NewFile) -> FileRef:
    """Make a file of text or of base64."""
    if settings.text is not None:
        return save_file(ctx, settings.text.encode(), settings.name)
    if settings.base64 is None:
        raise PermanentError("The file's content is null.")
    return save_file(ctx, from_base64(settings.base64), settings.name)


class Reading(Source):
    as_base64: bool = False


class Content(BaseModel):
    text: str


@automations.node("file.read", effect="pure", passes="text")
def read(ctx: Context, settings: Reading) -> Content:
    """Give a file's content, as text or as base64."""
    if not isinstance(settings.source, FileRef):
        raise PermanentError("source is text, and no file.")
    if settings.as_base64:
        return Content(text=base64.b64encode(read_file(ctx, settings.source)).decode())
    return Content(text=settings.text(ctx))
