"""Making files and reading them."""

import base64
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from contextlib import suppress
from typing import Annotated

from pydantic import BaseModel, Field
from w3lib.encoding import html_body_declared_encoding

import automations
from automations import Context, PermanentError, charsets, values
from automations.graph.fields import Text, as_validator, current_item, one_of
from automations.graph.registry import RawSettings
from automations.nodes.encoding import from_base64
from automations.runs.files import FileRef, read_file, save_file

Encoding = Annotated[str, as_validator(values.charset)]


class Source(BaseModel):
    """For nodes that read text or a file, whichever comes."""

    source: FileRef | str = Field(default=current_item().default, description="Text, or a file.")
    encoding: Encoding | None = Field(
        default=None, description="Of a file, such as windows-1252. If left out, UTF-8 or the one that the file names."
    )

    def text(self, ctx: Context, is_markup: bool = False) -> str:
        if isinstance(self.source, str):
            return self.source
        data, name = read_file(ctx, self.source), self.source.name
        encoding = self.encoding or ("utf-16" if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8")
        is_markup = is_markup or charsets.media_type(self.source.type).endswith(("html", "/xml", "+xml"))
        names_its_own = is_markup and not self.encoding and html_body_declared_encoding(data)
        # UTF-8 comes first: a page that a flow saved from text is UTF-8, whatever it still says of itself.
        if not (names_its_own and data.isascii()):
            with suppress(UnicodeError):
                return data.decode(encoding).removeprefix("\ufeff")
        if names_its_own and "\ufffd" not in (text := charsets.decode(data)):
            return text
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise PermanentError(f"{name} is a workbook or an archive, and no text. Use xlsx.read for a workbook.")
        raise PermanentError(f"{name} is not {encoding} text. Set encoding, such as utf-16 or windows-1252.")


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
