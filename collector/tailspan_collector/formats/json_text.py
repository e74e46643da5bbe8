"""JSON text to Python values: one document, one a line, or several one after another."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from typing import Final

from tailspan_core.errors import InputError

# Files that were joined with `cat` have a byte-order mark before each part.
_GAP: Final = re.compile("[\\s\ufeff]*")


def decode(data: bytes) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not valid {error.encoding.upper()}; save it as UTF-8") from error


def documents(source: str) -> Iterator[tuple[int, object]]:
    """Each document with the line that it starts on. Fractions are `Decimal`, so no time loses digits."""
    decoder = json.JSONDecoder(parse_float=Decimal, strict=False)
    line, start, end = 1, 0, 0
    while (gap := _GAP.match(source, end)) and gap.end() < len(source):
        line += source.count("\n", start, gap.end())
        start = gap.end()
        try:
            document, end = decoder.raw_decode(source, start)
        except json.JSONDecodeError as error:
            raise InputError(_describe(error)) from error
        except RecursionError as error:
            raise InputError(f"line {line}: the JSON is nested too deep") from error
        except (ValueError, InvalidOperation) as error:
            raise InputError(f"line {line}: a number has too many digits") from error
        yield line, document


def _describe(error: json.JSONDecodeError) -> str:
    if error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated"):
        return f"line {error.lineno}: the JSON is cut short; export it again, or drop the unfinished part"
    return f"line {error.lineno}, column {error.colno}: not valid JSON ({error.msg.removesuffix(' at')})"
