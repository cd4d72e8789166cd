"""What a file holds, in one shape whatever its format."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from memory_tools.base import clock
from memory_tools.base.errors import InputError
from memory_tools.base.limits import MAX_NAME, checked
from memory_tools.chats.message import Stored
from memory_tools.chats.record import ThreadRecord
from memory_tools.memories.memory import Memory, Source, acceptable, expiry
from memory_tools.memories.preferences import Choices
from memory_tools.transfer.dates import day_comes_first, read_date
from memory_tools.transfer.report import ImportedFact, Skipped
from memory_tools.transfer.rows import Row, Rows, as_seen

_YES = ("yes", "y", "true", "1", "x")


@dataclass(frozen=True)
class Entry:
    where: str
    memory: Memory
    """Its id is empty, unless it comes from our own export."""
    dated: bool = True
    states: tuple[str, ...] = ("pinned", "expires")
    """Those of these two that its file has a place for."""

    def for_report(self) -> ImportedFact:
        at = self.memory.updated_at if self.dated else None
        return ImportedFact(self.memory.fact, at, self.where)


@dataclass(frozen=True)
class PackedChat:
    thread: ThreadRecord
    packed: bytes
    """Its messages as JSON. As objects, years of them would not fit in memory."""
    length: int

    @classmethod
    def of(cls, thread: ThreadRecord, messages: Iterable[Stored]) -> "PackedChat":
        values = [message.to_json() for message in messages]
        return cls(thread, json.dumps(values, ensure_ascii=False).encode(), len(values))

    @property
    def messages(self) -> list[Stored]:
        return list(map(Stored.from_json, json.loads(self.packed)))


@dataclass
class Contents:
    format: str
    entries: list[Entry] = field(default_factory=list)
    chats: list[PackedChat] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    preferences: Choices = field(default_factory=Choices)
    projects: dict[str, "Contents"] = field(default_factory=dict)
    """What the file puts in each project, by its name."""

    @classmethod
    def joined(cls, parts: Sequence["Contents"]) -> "Contents":
        lists = ("entries", "chats", "skipped", "warnings")
        every: dict[str, Any] = {
            name: [item for part in parts for item in getattr(part, name)] for name in lists
        }
        joined = cls(" and ".join(part.format for part in parts), **every)
        for name in dict.fromkeys(name for part in parts for name in part.projects):
            joined.projects[name] = cls.joined(
                [p.projects[name] for p in parts if name in p.projects]
            )
        return joined

    @property
    def is_empty(self) -> bool:
        return not (self.entries or self.chats or self.skipped or self.projects)


def checked_rows(found: Rows, day_first: bool | None) -> Contents:
    """Each row as a memory, or as the reason why it cannot be one."""
    if day_first is None:
        day_first = day_comes_first(
            (row.where, day)
            for row in found.rows
            for day in (row.created, row.updated, row.expires or "")
        )
    contents = Contents(found.format, skipped=list(found.skipped), warnings=found.all_warnings())
    for row in found.rows:
        try:
            entry, part = _entry(row, day_first), contents
            if row.project:
                name = checked(row.project, "project's name", MAX_NAME)
                part = contents.projects.setdefault(name, Contents(found.format))
            part.entries.append(entry)
        except InputError as error:
            contents.skipped.append(Skipped.safely(row.where, str(error), row.fact))
    return contents


def _entry(row: Row, day_first: bool) -> Entry:
    if not row.fact.strip():
        raise InputError("Its fact is empty.")
    fact = acceptable(as_seen(row.fact))
    created, updated = read_date(row.created, day_first), read_date(row.updated, day_first)
    at = updated or created or clock.now()
    pinned, expires = (row.pinned or "").lower() in _YES, _expiry(row.expires or "", day_first)
    memory = Memory("", fact, created or at, at, Source("import"), pinned=pinned, expires=expires)
    states = tuple(name for name in ("pinned", "expires") if getattr(row, name) is not None)
    return Entry(row.where, memory, bool(created or updated), states)


def _expiry(text: str, day_first: bool) -> date | None:
    with suppress(InputError):
        return expiry(text)  # as our own CSV has it, where it may be a moment
    moment = read_date(text, day_first)
    return clock.local_day(moment) if moment else None
