"""Opens a file, works out what it is, and hands it to the reader for that format."""

import io
import json
import mimetypes
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import IO, Any, BinaryIO

from memory_tools import export
from memory_tools.base.errors import InputError
from memory_tools.base.limits import MAX_IMPORTED_BYTES, MAX_LIST_CHARACTERS, MAX_UNPACKED_BYTES
from memory_tools.transfer import archive, assistants, bundles, lists, services, tables
from memory_tools.transfer.assistants import claude_memory
from memory_tools.transfer.contents import Contents, checked_rows
from memory_tools.transfer.json_stream import items_in
from memory_tools.transfer.rows import Columns, Rows, refuse_too_many

File = str | Path | BinaryIO
"""A path, or a file that is open for reading bytes."""
Found = tuple[Contents | None, Rows | None]
"""What needs no more checking, and what does."""

_WHAT_WORKS = (
    "Import reads other assistants' exports, JSON, CSV, and lists in plain text or Markdown. Save "
    'it again as UTF-8; in a spreadsheet, choose "CSV UTF-8".'
)
_TABLES = ("text/csv", "text/tab-separated-values")
_READABLE = (None, "application/json", "application/zip", "text/plain", "text/markdown", *_TABLES)
# A list may start with "[" too, but then a date follows. An assistant may put JSON in a code block.
_JSON = re.compile(r'(?:\A|^```\w*+)\s*+(?=\{|\[\s*+(?:[\[{"]|\]?\s*+\Z))', re.MULTILINE)
_OBJECT_A_LINE = re.compile(r"\{.*\} *\n+\{")
_OTHER_FORMAT = re.compile(r"\s*(?:<(?:!doctype|\?xml|html|svg)|%PDF|\{\\rtf|#!)", re.I)
_OUR_CSV = ",".join(f'"{name}"' for name in export.COLUMNS)
_OURS = (export.TITLE, _OUR_CSV, f'{{\n "format": "{export.NAME}"')
_MANIFESTS = {
    "data_files": "This is Claude's list of downloads, and holds no chats. Open the addresses in "
    "it while signed in to Claude, and import conversations-000.zip and memories-000.zip.",
    "logical_files": "This is the table of contents of a ChatGPT export. Import the whole zip.",
}


def read_import(
    file: File,
    day_first: bool | None = None,
    *,
    columns: Columns | None = None,
    headings: Mapping[str, bool] | None = None,
) -> Contents:
    """Read and check a file once, to preview it and then import just that.

    `headings` says of any in a list whether the facts under it are to keep it.
    """
    name = str(file if isinstance(file, str | Path) else getattr(file, "name", ""))
    kind = mimetypes.MimeTypes().guess_type(f"file{Path(name).suffix}")[0]
    try:
        if isinstance(file, str | Path) and (folder := Path(file).expanduser()).is_dir():
            whole, rows = bundles.read(folder)
        else:
            with _opened(file) as stream:
                whole, rows = _read(stream, kind, columns)
    except OSError as error:
        raise InputError(f"Cannot read {name or 'it'}: {error.strerror}. Check the path.") from None
    contents = checked_rows(rows, day_first, headings or {}) if rows else whole
    if contents and rows and whole:  # a zip with both memories and chats
        contents.format, contents.chats = f"{whole.format} and {contents.format}", whole.chats
        contents.skipped += whole.skipped
        contents.warnings += whole.warnings
    if not contents or (contents.is_empty and not contents.format.startswith(archive.FORMAT)):
        raise InputError(f"Found no memories and no chats in the file. {_WHAT_WORKS}")
    return contents


@contextmanager
def _opened(file: File) -> Iterator[IO[bytes]]:
    """At its start, and able to go back there."""
    if isinstance(file, str | Path):
        with Path(file).expanduser().open("rb") as opened, _opened(opened) as stream:
            yield stream
    elif file.seekable():
        file.seek(0)  # a preview may have read it
        yield file
    else:
        with tempfile.SpooledTemporaryFile(MAX_LIST_CHARACTERS) as copy:
            while copy.write(file.read(1_000_000)):
                _refuse_over(MAX_UNPACKED_BYTES, copy.tell())
            copy.seek(0)
            yield copy


def _read(stream: IO[bytes], kind: str | None, columns: Columns | None) -> Found:
    if kind not in _READABLE:
        raise InputError(f"The file's name says that it is {kind}. {_WHAT_WORKS}")
    if (start := stream.read(100)).startswith((b"PK\3\4", b"PK\5\6")):
        return bundles.read(stream)
    if kind == "application/zip":
        raise InputError("The file is named as a zip, and is not one. Download it again.")
    size, is_ours = (
        stream.seek(0, io.SEEK_END),
        start.decode("utf-8-sig", "ignore").startswith(_OURS),
    )
    stream.seek(0)
    items, first = items_in(stream, "The file"), None
    with suppress(InputError):  # then it is something else
        first = next(items, None)
    if assistants.reader_of(first):
        _refuse_over(MAX_UNPACKED_BYTES, size)
        return assistants.read(chain([first], items)), None
    _refuse_over(size if is_ours else MAX_IMPORTED_BYTES, size)
    stream.seek(0)
    text = _text(stream.read())
    if text.startswith((export.TITLE, f"{_OUR_CSV}\r", f'{_OUR_CSV},"remembrancer_project"\r')):
        return None, archive.read_csv(text) if text[0] == '"' else archive.read_markdown(text)
    text = re.sub("\r\n?", "\n", text)
    found = _JSON.match(text) or _JSON.match(text, max(0, text.find("```", 0, 500)))
    if found or kind == "application/json":
        return _of_json(_json(text[found.end() :].partition("\n```")[0] if found else text))
    _refuse_over(MAX_LIST_CHARACTERS, len(text))
    refuse_too_many(sum(1 for line in text.split("\n") if line.strip()) - 1)  # less a header
    is_a_table = kind in _TABLES or bool(columns)
    return None, tables.read(text, columns, surely_a_table=is_a_table) or lists.read(text)


def _of_json(document: Any) -> Found:
    if isinstance(document, dict) and document.get("format") == export.NAME:
        return archive.read(document), None
    if isinstance(document, dict) and (keys := _MANIFESTS.keys() & document.keys()):
        raise InputError(_MANIFESTS[keys.pop()])
    listed = document.get("conversations") if isinstance(document, dict) else document
    items = listed if isinstance(listed, list) else [document]
    if any(map(assistants.reader_of, items)):
        return assistants.read(items), None
    found = claude_memory.read(items) or services.read(document)
    return None, found if found.rows else None


def _refuse_over(limit: int, size: int) -> None:
    if size > limit:
        raise InputError(f"The file is over the limit of {limit // 10**6:,} MB. Split it.")


def _text(data: bytes) -> str:
    with suppress(UnicodeDecodeError):
        if not (text := data.decode("utf-8-sig")).strip():
            raise InputError("The file is empty. Check that you chose the right one.")
        if _OTHER_FORMAT.match(text):
            raise InputError(f"The file is a page, a document or a program. {_WHAT_WORKS}")
        if "\0" not in text:
            return text
    raise InputError(f"The file is not UTF-8 text. {_WHAT_WORKS}")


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
