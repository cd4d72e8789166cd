"""What a file holds, in one shape whatever its format."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

from memory_tools.base import clock
from memory_tools.base.credentials import refuse_credentials
from memory_tools.base.errors import InputError
from memory_tools.base.limits import MAX_FACT, MAX_MESSAGE, MAX_NAME, checked
from memory_tools.base.receipt import counted
from memory_tools.chats.message import Stored
from memory_tools.chats.record import ThreadRecord
from memory_tools.memories.memory import Memory, Source, acceptable, expiry
from memory_tools.memories.preferences import Choices
from memory_tools.transfer.dates import day_comes_first, read_date
from memory_tools.transfer.report import ImportedFact, Skipped
from memory_tools.transfer.rows import Row, Rows, is_about_the_list, some_of

_YES = re.compile("yes|y|true|1|x|vrai|oui|да|истина|s[ií]|verdadero|ja|wahr", re.I)
_NO = re.compile("|no|n|false|0|none|faux|non|нет|ложь|falso|nein|falsch", re.I)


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
    headings: dict[str, bool] = field(default_factory=dict)
    """Each that a fact stands under, and whether the fact keeps it."""
    columns: list[str] = field(default_factory=list)
    """A table's."""

    @property
    def is_empty(self) -> bool:
        return not (self.entries or self.chats or self.skipped or self.projects)


def checked_rows(found: Rows, day_first: bool | None, headings: Mapping[str, bool]) -> Contents:
    """Each row as a memory, or as the reason why it cannot be one."""
    if day_first is None:
        dates = ((r.where, day) for r in found.rows for day in (r.created, r.updated, r.expires))
        day_first = day_comes_first((where, day) for where, day in dates if day)
    contents = Contents(found.format, skipped=found.skipped, warnings=found.warnings)
    contents.columns = found.columns
    chosen = found.headings | {_bare(heading): kept for heading, kept in headings.items()}
    for heading in dict.fromkeys(_bare(above) for row in found.rows for above in row.under):
        contents.headings[heading] = chosen.get(heading, not is_about_the_list(heading))
    for row in found.rows:
        try:
            kept = [heading for heading in map(_bare, row.under) if contents.headings[heading]]
            entry, part = _entry(row, kept, day_first, found.are_ours), contents
            if row.project:
                name = checked(row.project, "project's name", MAX_NAME)
                part = contents.projects.setdefault(name, Contents(found.format))
            part.entries.append(entry)
        except InputError as error:
            contents.skipped.append(Skipped.safely(row.where, str(error), row.fact))
    pins = {row.pinned or "": None for row in found.rows}
    if odd := [pin for pin in pins if not (_YES.fullmatch(pin) or _NO.fullmatch(pin))]:
        contents.warnings.append(f'Nothing is pinned for {some_of(odd)}. Write "yes" to pin.')
    if found.inferred:
        guesses = counted(found.inferred, "fact")
        contents.warnings.append(f"The assistant had only inferred {guesses} of these. Check them.")
    return contents


def _bare(heading: str) -> str:
    return heading.rstrip(".:： ") or heading


def _entry(row: Row, headings: list[str], day_first: bool, is_ours: bool) -> Entry:
    fact = checked(row.fact, "fact", MAX_MESSAGE if is_ours else MAX_FACT)
    refuse_credentials(fact)  # a row may have been added by hand
    fact = fact if is_ours else acceptable(": ".join([*headings, fact.replace("\xa0", " ")]))
    created, updated = read_date(row.created, day_first), read_date(row.updated, day_first)
    at = updated or created or clock.now()
    pinned, expires = bool(_YES.fullmatch(row.pinned or "")), _expiry(row.expires or "", day_first)
    memory = Memory("", fact, created or at, at, Source("import"), pinned=pinned, expires=expires)
    states = tuple(name for name in ("pinned", "expires") if getattr(row, name) is not None)
    return Entry(row.where, memory, bool(created or updated), states)


def _expiry(text: str, day_first: bool) -> date | None:
    with suppress(InputError):
        return expiry(text)  # as our own CSV has it, where it may be a moment
    moment = read_date(text, day_first)
    return clock.local_day(moment) if moment else None
