"""Unpacks a request's body, and stops at the limit instead of after it."""

import zlib
from typing import Final

from tailspan_core.errors import InputError, TooLargeError

ENCODINGS: Final = ("identity", "gzip", "deflate")

_GZIP_OR_ZLIB: Final = zlib.MAX_WBITS | 32
_MAX_MEMBERS: Final = 64


def decompress(body: bytes, encoding: str, max_bytes: int) -> bytes:
    if encoding == "identity":
        return body
    members, room_bytes = [], max_bytes
    while body:
        unpacker = zlib.decompressobj(_GZIP_OR_ZLIB)
        try:
            members.append(unpacker.decompress(body, room_bytes + 1))
        except zlib.error as error:
            raise InputError(
                f"the body is not valid {encoding}, which Content-Encoding says it is"
            ) from error
        room_bytes -= len(members[-1])
        if room_bytes < 0:
            raise TooLargeError(f"the body unpacks to more than {max_bytes:,} bytes; send smaller batches")
        if not unpacker.eof:
            raise InputError(f"the {encoding} body is cut short")
        if len(members) > _MAX_MEMBERS:
            raise TooLargeError(f"the body joins more than {_MAX_MEMBERS} gzip streams; pack it as one")
        body = unpacker.unused_data
    return b"".join(members)
