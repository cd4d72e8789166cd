"""An export as it was downloaded: a zip, a zip of zips, or the folder that one was unpacked to.

Only the files of chats and memories are opened. The rest is media, and details of the account.
"""

import io
import json
import re
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple

from memory_tools.base import progress
from memory_tools.base.errors import InputError
from memory_tools.base.limits import MAX_INNER_ZIP_BYTES, MAX_LIST_CHARACTERS, MAX_UNPACKED_BYTES
from memory_tools.transfer import assistants
from memory_tools.transfer.assistants import claude_memory
from memory_tools.transfer.contents import Contents
from memory_tools.transfer.json_stream import items_in
from memory_tools.transfer.rows import Rows

_CHATS = re.compile(
    r"(?:^|/)(?:conversations(?:-\d+)?|chat-export-\d+|[^/]*Gemini[^/]*/[^/\d-]+)"
    r"(?: \(\d+\))?\.json$",
    re.I,
)
_ONE_CHAT = re.compile(r"(?:^|/)chat_sessions/[^/.]+\.json$")  # DeepSeek's
_MEMORIES = re.compile(r"(?:^|/)memories(?:/[^/.][^/]*)?\.json$", re.I)
_MANIFEST = re.compile(r"(?:^|/)export_manifest\.json$")
_INNER_ZIP = re.compile(r"(?:^|/)(?:conversations|memories)[^/]*\.zip$", re.I)
_WHICH = (
    "From Claude, choose conversations-000.zip or memories-000.zip. In Google Takeout, choose "
    "My Activity, Gemini Apps and JSON. Any other file must be unzipped first."
)


class Member(NamedTuple):
    path: str
    size: int
    open: Callable[[], IO[bytes]]

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


def read(bundle: IO[bytes] | Path) -> tuple[Contents | None, Rows | None]:
    """Its chats, and its memories."""
    try:
        with ExitStack() as opened:
            members = _in_folder(bundle) if isinstance(bundle, Path) else _in_zip(bundle)
            inner = _named(_INNER_ZIP, members, MAX_INNER_ZIP_BYTES)
            return _contents(members + [m for zip in inner for m in _in_zip(_copy(zip, opened))])
    except InputError:
        raise
    except RuntimeError:
        raise InputError(
            "The zip has a password, or a compression that we cannot undo. Unzip it, and import "
            "the folder."
        ) from None
    except Exception as error:  # each compression has errors of its own
        if isinstance(error, OSError) and error.filename:
            raise
        raise InputError("The zip is damaged or cut short. Download it again.") from error


def _contents(members: list[Member]) -> tuple[Contents | None, Rows | None]:
    if any(member.path in ("[Content_Types].xml", "mimetype") for member in members):
        raise InputError("This is a spreadsheet or a document. Save it as CSV UTF-8, or as text.")
    shards = _named(_CHATS, members, MAX_UNPACKED_BYTES)
    singles = _named(_ONE_CHAT, members, MAX_UNPACKED_BYTES // 4)
    documents = map(_document, _named(_MEMORIES, members, MAX_LIST_CHARACTERS))
    memories = claude_memory.read(
        [item for one in documents for item in (one if isinstance(one, list) else [one])]
    )
    if not (shards or singles or memories):
        names = ", ".join(sorted({member.name[:40] for member in members})[:3]) or "nothing"
        raise InputError(f"It holds no chats and no memories, but {names}. {_WHICH}")
    items = chain(_chats(shards), map(_document, singles))
    chats = assistants.read(items) if shards or singles else None
    if chats and (missing := sorted(_listed_shards(members) - {shard.name for shard in shards})):
        chats.warnings.append(
            f"The export lists {', '.join(missing[:5])}, which it lacks, so some chats are "
            "missing. Download it again and import that too."
        )
    return chats, memories


def _chats(shards: list[Member]) -> Iterator[Any]:
    for number, shard in enumerate(shards, 1):
        with shard.open() as file:
            yield from items_in(file, shard.name)
        if len(shards) > 1:
            progress.reporter()("Reading the export", number / len(shards))


def _listed_shards(members: list[Member]) -> set[str]:
    try:
        manifests = map(_document, _named(_MANIFEST, members, MAX_LIST_CHARACTERS))
        listed = (manifest["logical_files"]["conversations.json"] for manifest in manifests)
        return {name.rpartition("/")[2] for entry in listed for name in entry["files"]}
    except (AttributeError, InputError, KeyError, TypeError):  # we can do without it
        return set()


def _document(member: Member) -> Any:
    try:
        with member.open() as file:
            return json.load(file)
    except (ValueError, RecursionError):
        raise InputError(f"{member.name} is damaged. Download the export again.") from None


def _named(pattern: re.Pattern[str], members: list[Member], limit: int) -> list[Member]:
    """A zip says how large each member is, and reading stops there."""
    found = [member for member in members if pattern.search(member.path)]
    if sum(member.size for member in found) > limit:
        raise InputError(
            f"Unpacked, {found[0].name} and its like are over the limit of {limit // 10**6:,} MB. "
            "Unzip the export, and import them one at a time."
        )
    return sorted(found, key=lambda member: member.path)


def _in_zip(file: IO[bytes]) -> list[Member]:
    zip = zipfile.ZipFile(file)
    return [
        Member(info.filename.replace("\\", "/"), info.file_size, partial(zip.open, info))
        for info in zip.infolist()
        if not info.is_dir()
    ]


def _in_folder(folder: Path) -> list[Member]:
    """Only as deep as a Takeout, since it may be somebody's whole disk."""
    paths = (
        path
        for pattern in ("*", "*/*", "*/*/*", "*/*/*/*")
        for path in folder.glob(pattern)
        if path.is_file()
    )
    return [Member(p.as_posix(), p.stat().st_size, partial(io.FileIO, p)) for p in paths]


def _copy(member: Member, opened: ExitStack) -> IO[bytes]:
    """A zip is read from its end, which inside another would mean unpacking it again and again."""
    copy = opened.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    with member.open() as file:
        shutil.copyfileobj(file, copy)
    return copy
