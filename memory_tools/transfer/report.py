"""What an import would do, or did."""

from dataclasses import dataclass, field
from datetime import datetime

from memory_tools.base import clock
from memory_tools.base.receipt import counted


@dataclass(frozen=True)
class ImportedFact:
    fact: str
    at: datetime | None
    """The date that the file gives it. With none, it gets the time of the import."""

    def __str__(self) -> str:
        return f"[{clock.local_day(self.at)}] {self.fact}" if self.at else self.fact


@dataclass(frozen=True)
class Skipped:
    where: str
    """Such as "Line 7"."""
    reason: str
    text: str = ""
    """Left out if it may be a secret."""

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
    preferences: bool = False
    """Whether it brings the user's preferences and standing instructions."""

    @property
    def changes_anything(self) -> bool:
        return bool(self.added or self.updated or self.chats_added or self.preferences)

    def summary(self, *, done: bool) -> str:
        add, update, skip = ("added", "updated", "skipped") if done else _TO_DO
        parts = [f"{counted(len(self.added), 'memory', 'memories')} {add}"]
        if self.updated:
            parts.append(f"{len(self.updated):,} {update}")
        parts += [f"{len(self.known):,} already known", f"{len(self.skipped):,} {skip}"]
        text = ", ".join(parts) + "."
        if self.chats_added or self.chats_known:
            text += (
                f" {counted(self.chats_added, 'chat')} {add}, {self.chats_known:,} already here."
            )
        return text + (f" Preferences and instructions {add}." if self.preferences else "")


_TO_DO = ("to add", "to update", "to skip")
