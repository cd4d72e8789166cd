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

    @classmethod
    def from_record(cls, value: dict[str, Any]) -> "Receipt":
        return cls(
            tuple(value["memories"]), value["mentions"], value["chats"], value["chats_deleted"]
        )

    def __str__(self) -> str:
        parts = [counted(len(self.memories), "memory", "memories")]
        if self.mentions:
            parts.append(f"{counted(self.mentions, 'mention')} in {counted(self.chats, 'chat')}")
        if self.chats_deleted:
            parts.append(counted(self.chats_deleted, "chat"))
        return " and ".join(parts)


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
