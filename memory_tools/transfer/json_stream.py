"""Reads a JSON array an item at a time. Parsed whole, it would take many times its size."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import IO, Any

from memory_tools.base.errors import InputError
from memory_tools.base.limits import MAX_CHAT_CHARACTERS

_START = re.compile(r'\s*(?:\{\s*"conversations"\s*:\s*)?\[')
_BETWEEN = re.compile(r"[\s,]*")
_READ_AT_ONCE = 1_000_000


def items_in(file: IO[bytes], name: str) -> Iterator[Any]:
    """`name` is what to call the file in an error."""
    number = 1
    try:
        for item in _items(codecs.getreader("utf-8-sig")(file)):
            yield item
            number += 1
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text. Use the file as it was downloaded.") from None
    except OverflowError:
        raise InputError(
            f"In {name}, chat {number:,} is damaged or over the limit of {MAX_CHAT_CHARACTERS:,} "
            "characters. Download the export again, or delete that chat first."
        ) from None
    except (ValueError, RecursionError):
        raise InputError(
            f"{name} is damaged or cut short at chat {number:,}. Download the export again."
        ) from None


def _items(text: codecs.StreamReader) -> Iterator[Any]:
    held, decoder = text.read(_READ_AT_ONCE), json.JSONDecoder()
    if not (found := _START.match(held)):
        raise ValueError
    at = found.end()
    while (found := _BETWEEN.match(held, at)) and not held.startswith("]", at := found.end()):
        try:
            item, at = decoder.raw_decode(held, at)
            yield item
        except json.JSONDecodeError:  # most likely, we do not hold all of it yet
            if len(held) - at > MAX_CHAT_CHARACTERS:
                raise OverflowError from None
            if not (more := text.read(max(_READ_AT_ONCE, (len(held) - at) // 2))):
                raise
            held, at = held[at:] + more, 0
    while text.read(_READ_AT_ONCE):  # only at its end does a zip check what it gave
        pass
