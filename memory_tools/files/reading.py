"""Turns a file into what is stored: its text by the page, or a plain copy of an image."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from memory_tools.base import limits
from memory_tools.base.errors import InputError
from memory_tools.chats.message import Place, Stored, new_id
from memory_tools.files import formats
from memory_tools.search.passages import passages

File = str | Path | BinaryIO
"""A path, or a file that is open for reading bytes and has a `name`."""

_PASSAGES_IN_A_PART = 12
_IMAGES = (".png", ".jpg", ".jpeg", ".webp", ".gif")
_DOCUMENTS: dict[str, Callable[[BytesIO], Iterable[tuple[int, str]]]] = {
    ".pdf": formats.pdf_pages,
    ".docx": formats.word_text,
}

logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # its warnings quote the file


def read_files(files: Iterable[File]) -> list[Stored]:
    """Raises InputError, with the file's name, if any of them cannot be used."""
    every = [files] if isinstance(files, str | Path) else list(files)
    if len(every) > limits.MAX_FILES:
        raise InputError(f"A message takes up to {limits.MAX_FILES} files. Send the rest after it.")
    return [page for file in every for page in _read(file)]


def copies(pages: Iterable[Stored], message: Stored) -> list[Stored]:
    """To go with this message, under ids of their own."""
    ids, made = dict[str, str](), []
    for page in pages:
        if page.place:
            ids[page.id] = new_id()
            place = page.place._replace(file=ids.setdefault(page.place.file, ids[page.id]))
            made.append(replace(page, id=ids[page.id], at=message.at, place=place))
    return made


def _read(file: File) -> list[Stored]:
    path = Path(str(file if isinstance(file, str | Path) else getattr(file, "name", "file")))
    name = " ".join(limits.storable(path.name).split())[-limits.MAX_NAME :] or "file"
    ending = path.suffix.lower()
    try:
        data = _bytes_of(file)
        if ending in _IMAGES:
            image = Stored.new("file", "")
            return [replace(image, place=Place(image.id, name), image=formats.image_url(data))]
        parts = list(_parts(_DOCUMENTS.get(ending, formats.plain_text)(data)))
    except InputError as error:
        raise InputError(f"{name} cannot be attached. {error}") from None
    except Exception as error:  # each library has errors of its own
        raise InputError(
            f"{name} cannot be attached. It is damaged, or is not what its name says. Open it, "
            "and save it again."
        ) from error
    if not any(text for _, text in parts):
        scan = " It may be a scan: run it through text recognition (OCR), or attach its images."
        raise InputError(f"{name} cannot be attached. It has no text.{scan * (ending == '.pdf')}")
    pages = [(Stored.new("file", text), page) for page, text in parts]
    return [replace(it, place=Place(pages[0][0].id, name, page)) for it, page in pages]


def _bytes_of(file: File) -> BytesIO:
    try:
        if isinstance(file, str | Path):
            with Path(file).expanduser().open("rb") as opened:
                return _bytes_of(opened)
        if file.seekable():
            file.seek(0)
        data = file.read(limits.MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{error.strerror}. Check the path.") from None
    if len(data) > limits.MAX_FILE_BYTES:
        raise InputError(f"It is over the limit of {limits.MAX_FILE_BYTES // 10**6} MB. Split it.")
    if not data:
        raise InputError("It is empty. Check that you chose the right one.")
    return BytesIO(data)


def _parts(pages: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """A long page is split, since only so many passages of a record are searched by meaning."""
    size = 0
    for number, text in pages:
        if (size := size + len(text)) > limits.MAX_FILE_CHARACTERS:
            raise InputError(
                f"It has over the limit of {limits.MAX_FILE_CHARACTERS:,} characters. Split it."
            )
        for some in limits.batches(passages(text.replace("\xad", "")), _PASSAGES_IN_A_PART):
            yield number, "".join(some).strip()
