"""What an import would do, or did."""

from dataclasses import dataclass, field, replace
from datetime import datetime

from memory_tools.base import clock
from memory_tools.base.credentials import credential_in
from memory_tools.base.limits import storable
from memory_tools.base.receipt import counted

REVIVES = (
    "Forgetting leaves no trace, so an import can bring back what you have forgotten or deleted."
)


@dataclass(frozen=True)
class ImportedFact:
    fact: str
    at: datetime | None
    """The date that the file gives it. With none, it gets the time of the import."""
    where: str = ""

    def __str__(self) -> str:
        return f"[{clock.local_day(self.at)}] {self.fact}" if self.at else self.fact


@dataclass(frozen=True)
class ImportedChat:
    id: str
    title: str
    at: datetime = field(compare=False)
    messages: int = field(compare=False)
    """How many of its messages are new."""

    def __str__(self) -> str:
        return f"[{clock.local_day(self.at)}] {self.title} ({counted(self.messages, 'message')})"


@dataclass(frozen=True)
class ImportedPreferences:
    text: str

    def __str__(self) -> str:
        return f"Preferences: {self.text}"


Choice = ImportedFact | ImportedChat | ImportedPreferences
"""A line of a preview, which can be left out."""


@dataclass(frozen=True)
class Skipped:
    where: str
    """Such as "Line 7"."""
    reason: str
    text: str = ""

    @classmethod
    def safely(cls, where: str, reason: str, text: str) -> "Skipped":
        """With the start of the text, unless that may be a secret."""
        return cls(where, reason, "" if credential_in(text[:2_000]) else storable(text[:200]))

    def __str__(self) -> str:
        return f"{self.where}: {self.reason}" + (f" “{self.text}”" if self.text else "")


@dataclass
class ImportReport:
    format: str
    """What the file was taken for, in words."""
    added: list[ImportedFact] = field(default_factory=list)
    updated: list[ImportedFact] = field(default_factory=list)
    """Memories of which an export holds a newer wording."""
    known: list[ImportedFact] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    chats_added: int = 0
    """Whole, or the part of them that was missing."""
    chats_known: int = 0
    warnings: list[str] = field(default_factory=list)
    settings: list[ImportedPreferences] = field(default_factory=list)
    """The preferences and standing instructions that it brings."""
    chats: list[ImportedChat] = field(default_factory=list)
    """Those that `chats_added` counts, the newest first."""
    id: str | None = field(default=None, compare=False)
    """Once it has changed something: the id to undo it by."""

    def __add__(self, other: "ImportReport") -> "ImportReport":
        names = vars(self).keys() - {"format", "id"}
        return replace(self, **{name: getattr(self, name) + getattr(other, name) for name in names})

    @property
    def preferences(self) -> bool:
        return bool(self.settings)

    @property
    def choices(self) -> list[Choice]:
        return [*self.added, *self.updated, *self.chats, *self.settings]

    @property
    def cautions(self) -> list[str]:
        """All that a preview should point out: the warnings, and what holds for any import."""
        return list(dict.fromkeys(self.warnings + [REVIVES] * self.changes_anything))

    @property
    def changes_anything(self) -> bool:
        return bool(self.choices)

    def summary(self, *, done: bool) -> str:
        add, update, skip = ("added", "updated", "skipped") if done else _TO_DO
        parts = [f"{counted(len(self.added), 'memory', 'memories')} {add}"]
        if self.updated:
            parts.append(f"{len(self.updated):,} {update}")
        parts += [f"{len(self.known):,} already known", f"{len(self.skipped):,} {skip}"]
        text = ", ".join(parts) + "."
        if self.chats_added or self.chats_known:
            chats = f"{counted(self.chats_added, 'chat')} {add}, {self.chats_known:,} already here"
            has_facts = self.added or self.updated or self.known
            text = f"{text} {chats}." if has_facts else f"{chats}, {parts[-1]}."
        return text + (f" Preferences and instructions {add}." if self.preferences else "")


_TO_DO = ("to add", "to update", "to skip")
