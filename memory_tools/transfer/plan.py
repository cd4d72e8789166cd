"""Sorts what a file holds into the new, the newer, the known and the skipped."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from memory_tools.chats.record import ThreadRecord
from memory_tools.memories.memory import Memory, fingerprint
from memory_tools.transfer.contents import Contents, Entry, PackedChat
from memory_tools.transfer.report import (
    REVIVES,
    Choice,
    ImportedChat,
    ImportedPreferences,
    ImportReport,
    Skipped,
)
from memory_tools.transfer.rows import some_of

_LEFT_OUT = "You left it out."


@dataclass(frozen=True)
class NewMessages:
    """Those of a chat that the user lacks."""

    chat: PackedChat
    count: int
    ours: ThreadRecord | None = None
    """The user's own copy, if they have one."""

    @property
    def numbers(self) -> range:
        """Those that they will get."""
        start = self.ours.length if self.ours else 0
        return range(start, start + self.count)

    def for_report(self) -> ImportedChat:
        thread = self.chat.thread
        return ImportedChat(thread.id, thread.title, thread.updated_at, self.count)


@dataclass
class ImportPlan:
    contents: Contents
    chats: list[NewMessages] = field(default_factory=list)
    chats_known: list[str] = field(default_factory=list)
    new: list[Entry] = field(default_factory=list)
    newer: list[Entry] = field(default_factory=list)
    known: list[Entry] = field(default_factory=list)
    known_ids: list[str] = field(default_factory=list)
    """Those of the user's memories that the `known` entries repeat."""
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    preferences: dict[str, Any] = field(default_factory=dict)
    """Those of the file's that the user has not set."""

    @property
    def entries(self) -> list[Entry]:
        """Those to write."""
        return self.new + self.newer

    def leave_out(self, choices: Collection[Choice]) -> None:
        facts = [entry for entry in self.entries if entry.for_report() in choices]
        chats = [new.chat.thread for new in self.chats if new.for_report() in choices]
        self.skipped += [Skipped(entry.where, _LEFT_OUT, entry.memory.fact) for entry in facts]
        self.skipped += [Skipped("A chat", _LEFT_OUT, thread.title) for thread in chats]
        self.new = [entry for entry in self.new if entry.for_report() not in choices]
        self.newer = [entry for entry in self.newer if entry.for_report() not in choices]
        self.chats = [new for new in self.chats if new.for_report() not in choices]
        self.preferences = {} if set(self._settings()) & set(choices) else self.preferences

    def _settings(self) -> list[ImportedPreferences]:
        said = (
            f"{name.replace('_', ' ')} {f'“{value}”' if value else 'off'}"
            for name, value in self.preferences.items()
        )
        return [ImportedPreferences(", ".join(said))] if self.preferences else []

    def report(self) -> ImportReport:
        return ImportReport(
            self.contents.format,
            added=[entry.for_report() for entry in self.new],
            updated=[entry.for_report() for entry in self.newer],
            known=[entry.for_report() for entry in self.known],
            skipped=sorted(self.contents.skipped + self.skipped, key=_in_file_order),
            chats_added=len(self.chats),
            chats_known=len(self.chats_known),
            warnings=self.contents.warnings + self.warnings + [REVIVES] * bool(self.chats),
            settings=self._settings(),
            chats=[new.for_report() for new in self.chats],
        )


def plan_import(contents: Contents, stored: list[Memory]) -> ImportPlan:
    plan, first_seen = ImportPlan(contents), dict[str, str]()
    # Our own export brings memories that we may have under the same id; other files, only words.
    by_identity = {(memory.id, memory.created_at): memory for memory in stored}
    by_old_wording = {fingerprint(old.fact): memory for memory in stored for old in memory.history}
    superseded = {
        ours.id
        for entry in contents.entries
        if (ours := by_identity.get((entry.memory.id, entry.memory.created_at)))
        and entry.memory.updated_at > ours.updated_at
    }
    staying = {fingerprint(m.fact): m for m in stored if m.id not in superseded}
    differing = []

    for entry in contents.entries:
        memory, words = entry.memory, fingerprint(entry.memory.fact)
        ours = (
            by_identity.get((memory.id, memory.created_at))
            if memory.id
            else by_old_wording.get(words)
        )
        if words in first_seen:
            reason = f"It repeats {first_seen[words].lower()}."
            plan.skipped.append(Skipped(entry.where, reason, memory.fact))
        elif words in staying:
            plan.known.append(entry)
            plan.known_ids.append(staying[words].id)
            if any(getattr(memory, it) != getattr(staying[words], it) for it in entry.states):
                differing.append(memory.fact)
        elif memory.id in superseded:
            plan.newer.append(entry)
        elif ours:
            reason = f"It has since been changed to “{ours.fact}”."
            plan.skipped.append(Skipped(entry.where, reason, memory.fact))
        else:
            plan.new.append(entry)
        first_seen.setdefault(words, entry.where)
    if differing:
        plan.warnings.append(
            "What you already know keeps its pin and last day, though the file gives others for "
            f"{some_of(differing)}. Change those among your memories."
        )
    return plan


def _in_file_order(skipped: Skipped) -> tuple[int, str]:
    return len(skipped.where), skipped.where  # so that "Line 9" comes before "Line 10"
