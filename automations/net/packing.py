"""Undoing a Content-Encoding, without ever holding much more than a limit."""

import gzip
import zlib
from collections.abc import Callable
from io import BytesIO

import brotli

from automations.errors import Invalid


def _gzip(data: bytes, most: int) -> bytes:
    file, content = gzip.GzipFile(fileobj=BytesIO(data)), bytearray()
    try:
        while piece := file.read1(min(most - len(content), 65_536)):
            content += piece
    except gzip.BadGzipFile as error:
        # Some servers write a line end after the packed bytes.
        if not (content and str(error).startswith("Not a gzipped file")):
            raise
    return bytes(content)


def _deflate(data: bytes, most: int) -> bytes:
    # Some servers leave out the zlib header, whose two bytes are a multiple of 31.
    has_header = data[0] & 0x0F == zlib.DEFLATED and int.from_bytes(data[:2]) % 31 == 0
    unpacker = zlib.decompressobj(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
    return _whole(unpacker.decompress(data, most), most, unpacker.eof)


def _brotli(data: bytes, most: int) -> bytes:
    unpacker = brotli.Decompressor()
    return _whole(unpacker.process(data, output_buffer_limit=most), most, unpacker.is_finished())


def _whole(data: bytes, most: int, has_ended: bool) -> bytes:
    if len(data) < most and not has_ended:
        raise EOFError("it breaks off")
    return data


_UNPACKERS: dict[str, Callable[[bytes, int], bytes]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
}
ACCEPTED = "gzip, deflate, br"
_OTHER_PACKINGS = ("compress", "zstd")
_MOST_LAYERS = 5


def unpack(data: bytes, encoding: str, limit: int) -> bytes:
    """The content, or more than `limit` bytes of it. A label that is no packing, such as "utf-8", is passed over."""
    names = [name.strip() for name in encoding.lower().split(",")]
    for name in reversed(names):
        if not data or len(data) > limit:
            break
        if name in _OTHER_PACKINGS or len(names) > _MOST_LAYERS:
            raise Invalid(f"The body is packed with {encoding}. Only gzip, deflate and br can be read.")
        try:
            data = _UNPACKERS[name](data, limit + 1) if name in _UNPACKERS else data
        except (OSError, EOFError, zlib.error, brotli.error) as error:
            raise Invalid(f"Cannot unpack the body, which is labelled {name}: {error}.") from None
    return data
