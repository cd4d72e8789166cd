"""Opens a file, works out what it is, and hands it to the reader for that format."""

import io
import json
import mimetypes
import re
from pathlib import Path
from typing import Any, BinaryIO

from memory_tools.base.errors import InputError
from memory_tools.base.limits import MAX_IMPORTED_BYTES, MAX_LIST_CHARACTERS
from memory_tools.transfer import archive, lists, markdown, services, tables
from memory_tools.transfer.contents import Contents, checked_rows
from memory_tools.transfer.rows import Rows, refuse_too_many

File = str | Path | BinaryIO
"""A path, or a file that is open for reading bytes."""

_WHAT_WORKS = "Import reads JSON, CSV, and lists in plain text or Markdown."
_ASK_FOR_A_LIST = "From ChatGPT or Claude, ask in a chat for a list of what it remembers about you."
_TABLES = ("text/csv", "text/tab-separated-values")
_READABLE = (None, "application/json", "text/plain", "text/markdown", *_TABLES)
# A list may start with "[" too, but then a date follows. An assistant may put JSON in a code block.
_JSON = re.compile(r'(?:\A|^```\w*+)\s*+(?=\{|\[\s*+(?:[\[{"]|\]?\s*+\Z))', re.MULTILINE)
_OBJECT_A_LINE = re.compile(r"\{.*\} *\n+\{")
_OTHER_FORMAT = re.compile(r"\s*(?:<(?:!doctype|\?xml|html|svg)|%PDF|\{\\rtf|#!)", re.I)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")


def read(file: File, day_first: bool | None) -> Contents:
    name = str(file if isinstance(file, str | Path) else getattr(file, "name", ""))
    kind = mimetypes.MimeTypes().guess_type(f"file{Path(name).suffix}")[0]
    text = _text(bytes_of(file), kind)
    start = _JSON.match(text) or _JSON.match(text, max(0, text.find("```", 0, 500)))
    if start or kind == "application/json":
        document = _json(text[start.end() :].partition("\n```")[0] if start else text)
        if archive.is_ours(document):
            return archive.read(document)
        found = services.read(document)
    else:
        found = _list_or_table(text, surely_a_table=kind in _TABLES)
    if not found.rows:
        raise InputError(f"Found no memories to read in the file. {_WHAT_WORKS} {_ASK_FOR_A_LIST}")
    return checked_rows(found, day_first)


def bytes_of(file: File) -> bytes:
    try:
        if isinstance(file, str | Path):
            with Path(file).expanduser().open("rb") as opened:
                return bytes_of(opened)
        if file.seekable():
            file.seek(0)  # a preview may have read it
        data = file.read(MAX_IMPORTED_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    if len(data) > MAX_IMPORTED_BYTES:
        raise InputError(
            f"The file is over the limit of {MAX_IMPORTED_BYTES // 10**6} MB. Split it."
        )
    return data


def _text(data: bytes, kind: str | None) -> str:
    if kind not in _READABLE:
        raise InputError(f"The file's name says that it is {kind}. {_WHAT_WORKS} {_ASK_FOR_A_LIST}")
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        text = "\0"
    if _CONTROL.search(text):
        raise InputError(
            f"The file is not UTF-8 text. {_WHAT_WORKS} Save it again as UTF-8; in a spreadsheet, "
            'choose "CSV UTF-8".'
        )
    if not text.strip():
        raise InputError("The file is empty. Check that you chose the right one.")
    if _OTHER_FORMAT.match(text):
        raise InputError(f"The file is a page, a document or a program. {_WHAT_WORKS}")
    return text


def _json(text: str) -> Any:
    try:
        if _OBJECT_A_LINE.match(text):
            return json.loads("[" + re.sub(r"(?<=\})(?= *\n+\{)", ",", text) + "]")
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause = f"at line {error.lineno}, column {error.colno} ({error.msg})"
    except (RecursionError, ValueError):
        cause = "by nesting or numbers beyond all reason"
    raise InputError(f"The JSON is damaged or cut short {cause}. Mend it, or export it again.")


def _list_or_table(text: str, surely_a_table: bool) -> Rows:
    if text.startswith(markdown.TITLE):
        return markdown.read(text)
    if len(text) > MAX_LIST_CHARACTERS:
        raise InputError(
            f"The file has {len(text):,} characters, and the limit for a list or a table is "
            f"{MAX_LIST_CHARACTERS:,}. Split it."
        )
    refuse_too_many(sum(1 for line in text.split("\n") if line.strip()) - 1)  # less a header
    header = tables.find_header(text, surely_a_table=surely_a_table)
    return tables.read(text, header) if header else lists.read(text)
