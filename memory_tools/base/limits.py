"""How much we accept or handle at once, and the one check that all incoming text goes through."""

import re
from collections.abc import Sequence
from typing import Literal, TypeVar

from memory_tools.base.errors import InputError

T = TypeVar("T")
Format = Literal["json", "markdown", "csv"]
"""Those that an export may have."""

MAX_MESSAGE = 100_000
MAX_FACT = 2_000
MAX_INSTRUCTIONS = 3_000
MAX_PROJECTS, MAX_GROUPS = 200, 20
MAX_METADATA = 2_000
MAX_NAME = 200
"""For user ids, memory ids, thread ids and titles."""
MAX_FILES, MAX_FILE_BYTES, MAX_PAGES = 10, 50_000_000, 1_000
MAX_FILE_CHARACTERS, MAX_PIXELS = 3_000_000, 80_000_000
MAX_IMPORTED_ROWS = 100_000
MAX_LIST_CHARACTERS = 20_000_000
MAX_IMPORTED_BYTES = 200_000_000
"""For a file that is read whole, as all are but other assistants' chats."""
MAX_IMPORTED_CHATS, MAX_IMPORTED_MESSAGES = 50_000, 500_000
MAX_IMPORTED_WORDS_BYTES = 400_000_000
MAX_CHAT_CHARACTERS = 30_000_000
MAX_UNPACKED_BYTES, MAX_INNER_ZIP_BYTES = 4_000_000_000, 20_000_000_000

# Databases refuse NUL, and a lone surrogate is what undecodable bytes turn into.
_NOT_TEXT = re.compile("[\x00\ud800-\udfff]")


def checked(text: object, what: str, limit: int) -> str:
    """Return `text` unchanged, or say what is wrong with it."""
    if not isinstance(text, str):
        raise InputError(f"The {what} is {type(text).__name__}, not text. Pass a string.")
    if not text.strip():
        raise InputError(f"The {what} is empty. Type something and try again.")
    if len(text) > limit:
        raise InputError(
            f"The {what} has {len(text):,} characters and the limit is {limit:,}. Shorten it."
        )
    if _NOT_TEXT.search(text):
        raise InputError(f"The {what} holds bytes that are not text. Retype it, or use UTF-8.")
    return text


def meant(argument: str | None) -> str | None:
    """An optional id, date or name, however a model has spelt it or its absence."""
    bare = (argument or "").strip(" \t\n[]\"'`")
    return None if bare.lower() in ("", "null", "none", "n/a", "undefined") else bare


def meant_ids(argument: list[str] | str | None) -> list[str]:
    """The same for several ids, whether in a list or in one text."""
    text = ",".join(argument) if isinstance(argument, list) else argument or ""
    return list(dict.fromkeys(filter(None, map(meant, text.split(",")))))


def storable(text: str) -> str:
    """For text that cannot be refused, such as a model's reply: mark what databases would."""
    return _NOT_TEXT.sub("\N{REPLACEMENT CHARACTER}", text)


def batches(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def tokens(text: str) -> int:
    """A cautious estimate that needs no tokenizer. Counting bytes keeps it fair to all scripts."""
    return len(text.encode()) // 3 + 1
