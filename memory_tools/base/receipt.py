"""What an erasure removed. It holds none of the text, so it can stay in the chat."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Receipt:
    memories: tuple[str, ...] = ()
    """The ids of the memories that are gone."""
    mentions: int = 0
    """How many sentences were cut out of chats."""
    chats: int = 0
    """How many chats they were in."""
    chats_deleted: int = 0
    host_threads: tuple[str, ...] = ()
    """The threads of your own agent whose old checkpoints may still hold the text."""
    kept: tuple[str, ...] = ()
    """The keys of other programs' records, among the user's memories, that were left alone."""

    @classmethod
    def from_record(cls, value: dict[str, Any]) -> "Receipt":
        parts: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in value.items()
        }
        return cls(**parts)

    def __str__(self) -> str:
        parts = [counted(len(self.memories), "memory", "memories")]
        if self.mentions:
            parts.append(f"{counted(self.mentions, 'mention')} in {counted(self.chats, 'chat')}")
        if self.chats_deleted:
            parts.append(counted(self.chats_deleted, "chat"))
        kept = f", but not {counted(len(self.kept), 'record')} of other programs"
        return " and ".join(parts) + (kept if self.kept else "")


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
