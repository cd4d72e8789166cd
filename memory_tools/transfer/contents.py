"""What a file holds, in one shape whatever its format."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date

from langchain_core.messages import AnyMessage

from memory_tools.base import clock
from memory_tools.base.credentials import credential_in
from memory_tools.base.errors import InputError
from memory_tools.chats.record import Thread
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

    def for_report(self) -> ImportedFact:
        return ImportedFact(self.memory.fact, self.memory.updated_at if self.dated else None)


@dataclass(frozen=True)
class Chat:
    thread: Thread
    messages: list[AnyMessage]
    pending_forget: dict[str, str]
    off_record_since: str | None = None


@dataclass
class Contents:
    format: str
    entries: list[Entry] = field(default_factory=list)
    chats: list[Chat] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    preferences: Choices = field(default_factory=Choices)


def checked_rows(found: Rows, day_first: bool | None) -> Contents:
    """Each row as a memory, or as the reason why it cannot be one."""
    if day_first is None:
        day_first = day_comes_first(
            (row.where, day)
            for row in found.rows
            for day in (row.created, row.updated, row.expires)
        )
    contents = Contents(found.format, skipped=list(found.skipped), warnings=found.warnings)
    for row in found.rows:
        try:
            contents.entries.append(_entry(row, day_first))
        except InputError as error:
            contents.skipped.append(Skipped(row.where, str(error), row.fact))
    contents.skipped = list(map(_fit_to_show, contents.skipped))
    return contents


def _entry(row: Row, day_first: bool) -> Entry:
    if not row.fact.strip():
        raise InputError("Its fact is empty.")
    fact = acceptable(as_seen(row.fact))
    created, updated = read_date(row.created, day_first), read_date(row.updated, day_first)
    at = updated or created or clock.now()
    pinned, expires = row.pinned.lower() in _YES, _expiry(row.expires, day_first)
    memory = Memory("", fact, created or at, at, Source("import"), pinned=pinned, expires=expires)
    return Entry(row.where, memory, dated=bool(created or updated))


def _expiry(text: str, day_first: bool) -> date | None:
    with suppress(InputError):
        return expiry(text)  # as our own CSV has it, where it may be a moment
    moment = read_date(text, day_first)
    return clock.local_day(moment) if moment else None


def _fit_to_show(skipped: Skipped) -> Skipped:
    text = skipped.text[:200].encode(errors="replace").decode()
    return replace(skipped, text="" if credential_in(skipped.text[:2_000]) else text)
